"""The git revision, as a PEP 440 local version."""

import subprocess
from pathlib import Path

# An sdist has no .git, and carries the revision in this file.
REVISION_FILE = "REVISION"


def local_version(root: Path) -> str:
    """Such as "g1a2b3c4d" or "g1a2b3c4d.dirty"; empty where nothing tells."""
    if (root / REVISION_FILE).exists():
        return (root / REVISION_FILE).read_text().strip()
    if not (root / ".git").exists():
        return ""
    command = ["git", "describe", "--always", "--abbrev=8", "--exclude=*", "--dirty=.dirty"]
    try:
        return "g" + subprocess.run(command, cwd=root, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return ""
