import contextlib
import itertools

from ._native import entry


def entries():
    found = []
    with contextlib.suppress(IndexError):
        for index in itertools.count():
            found.append(entry(index))
    return found
