"""Reads a project's version from one of its files, without running that."""

import re

_ASSIGNMENT = re.compile(r"""^__version__\s*(?::[^=\n]+)?=\s*(?:\w+\s*=\s*)*(["'])(.+?)\1\s*(?:#.*)?$""", re.MULTILINE)


def version_in(text: str) -> str | None:
    """The string that the text assigns to __version__, or the text itself if that is one word."""
    if assignments := _ASSIGNMENT.findall(text):
        return assignments[-1][1]
    return text.strip() if len(text.split()) == 1 else None
