"""How the launcher speaks: one line, and no traceback."""

import sys
from typing import NoReturn


def note(message: str) -> None:
    print(f"tools/bazel: {message}", file=sys.stderr)


def stop(message: str) -> NoReturn:
    sys.exit(f"tools/bazel: {message}")
