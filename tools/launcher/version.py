"""Which versions of Bazel will do."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from .errors import stop
from .paths import ROOT

Version = tuple[int, ...]

# MODULE.bazel states the same range.
_OLDEST, _FIRST_UNSUPPORTED = (7, 7, 1), (10,)
# The bundled rules rest on the native C++ and Python rules of Bazel 7.
_FIRST_WITHOUT_NATIVE_RULES = (8,)


def parse(text: str) -> Version:
    """The leading numbers: (9, 0, 0) for "9.0.0rc1", (9,) for "9.x", and () for "latest"."""
    numbers = re.match(r"\d+(\.\d+)*", text)
    return tuple(map(int, numbers[0].split("."))) if numbers else ()


def spell(version: Version) -> str:
    return ".".join(map(str, version))


@dataclass(frozen=True)
class Wanted:
    preferred: Version  # It is installed if no acceptable one is found.
    pin: Version  # What a version must begin with.
    below: Version

    def accepts(self, version: Version) -> bool:
        return version[: len(self.pin)] == self.pin and _OLDEST <= version < self.below


def wanted(workspace: Path, bundled: bool) -> Wanted:
    """A version that the user or their module pins, or else any that the rules support."""
    preferred = _OLDEST if bundled else parse(_read(ROOT / ".bazelversion"))
    below = _FIRST_WITHOUT_NATIVE_RULES if bundled else _FIRST_UNSUPPORTED
    source, text = "USE_BAZEL_VERSION", os.environ.get("USE_BAZEL_VERSION", "")
    file = workspace / ".bazelversion"
    if not text and file.is_file() and file.resolve() != ROOT / ".bazelversion":
        source, text = str(file), _read(file)
    pin = parse(text)
    if pin and not _OLDEST[: len(pin)] <= pin < _FIRST_UNSUPPORTED:
        stop(f"{source} asks for Bazel {text}, but these rules need {spell(_OLDEST)} or a later 7, 8 or 9. Change it.")
    if pin >= below:
        stop(
            f"{source} asks for Bazel {text}, but the bundled rules need Bazel 7. "
            f"Set BAZEL_RULES=upstream, or USE_BAZEL_VERSION={spell(_OLDEST)}."
        )
    return Wanted(next((known for known in (preferred, _OLDEST) if known[: len(pin)] == pin), pin), pin, below)


def _read(file: Path) -> str:
    return file.read_text(errors="replace").strip().partition("\n")[0]
