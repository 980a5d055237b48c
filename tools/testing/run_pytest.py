"""For pytest_test: makes a virtual environment from wheels and pinned packages, and runs pytest in it."""

import argparse
import os
import tempfile
import venv
import zipfile
from pathlib import Path

NAMESPACE_PACKAGES = ("cuda", "google", "nvidia")


def link_entries(source: Path, destination: Path) -> None:
    """Links what a folder holds into site-packages. Namespace packages merge; otherwise the first one wins."""
    for entry in source.iterdir():
        target = destination / entry.name
        if entry.name in NAMESPACE_PACKAGES:
            target.mkdir(exist_ok=True)
            link_entries(entry, target)
        elif not target.exists():
            target.symlink_to(entry)


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", required=True)
    parser.add_argument("--site", type=Path, action="append", default=[], help="a file whose first line is a folder")
    parser.add_argument("--wheel", type=Path, action="append", default=[])
    parser.add_argument("pytest_arguments", nargs="+")
    options = parser.parse_args()

    scratch = Path(tempfile.mkdtemp(dir=os.environ.get("TEST_TMPDIR")))
    venv.create(scratch / "venv", symlinks=True)
    (site_packages,) = scratch.glob("venv/lib/python*/site-packages")
    for wheel in options.wheel:
        # A wheel whose name depends on a file's contents is the only file of a folder.
        with zipfile.ZipFile(next(wheel.glob("*.whl")) if wheel.is_dir() else wheel) as archive:
            archive.extractall(site_packages)
    for site in options.site:
        link_entries(Path(site.read_text().splitlines()[0]), site_packages)

    python = str(scratch / "venv/bin/python")
    command = [python, "-m", "pytest", "-c", options.config, "--rootdir=.", "--confcutdir=.", "-pno:cacheprovider"]
    command.append(f"--basetemp={scratch / 'tmp'}")
    if report := os.environ.get("XML_OUTPUT_FILE"):
        command.append(f"--junitxml={report}")
    if selection := os.environ.get("TESTBRIDGE_TEST_ONLY"):  # --test_filter
        command += ["-k", selection]
    os.environ.update(HOME=str(scratch), HYPOTHESIS_STORAGE_DIRECTORY=str(scratch / "hypothesis"))
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"
    os.execv(python, command + options.pytest_arguments)


if __name__ == "__main__":
    main()
