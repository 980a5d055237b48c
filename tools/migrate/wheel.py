"""Turns the files and metadata of a survey into a kernel_wheel."""

from pathlib import Path
from typing import Any

from packaging.version import InvalidVersion, Version

from ..wheel_packer.version_file import version_in
from .extensions import Context
from .model import Call
from .tree import cover

_VERSION_FILES = {"__about__.py", "__init__.py", "__version__.py", "_version.py", "version.py"}
_TOP_VERSION_FILES = ["VERSION", "VERSION.txt", "version.txt"]

# PyPI's limit for a file, unless a project asks for more.
_MAX_MEGABYTES = 100

# The keys of [project] that kernel_wheel has an attribute of its own for.
_ATTRIBUTES = {
    "name": "distribution",
    "description": "summary",
    "dependencies": "requires",
    "optional-dependencies": "extras",
}

# For a key that pyproject.toml calls dynamic, and that setup.py then does not give.
_NOTHING: dict[str, Any] = {"description": "", "license": {"text": "UNKNOWN"}, "readme": "", "requires-python": ">=3"}
_NOTHING |= {key: [] for key in ("authors", "classifiers", "dependencies", "keywords", "maintainers")}
_NOTHING |= {key: {} for key in ("entry-points", "gui-scripts", "optional-dependencies", "scripts", "urls")}


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace") if path.is_file() else ""


def _holds_version(path: Path, version: str) -> bool:
    try:
        return Version(version_in(_text(path)) or "") == Version(version)
    except InvalidVersion:
        return False


def _version(version: str, context: Context) -> dict[str, str]:
    """The file that the version comes from, so that the project goes on keeping it in one place."""
    candidates = [file for file in context.survey.modules if Path(file).name in _VERSION_FILES]
    for wanted in dict.fromkeys([version, Version(version).public]):
        if wanted != version:
            advice = "With git-version = true in [tool.kernel-grid], pip appends the git revision"
            context.notes.add(f"The version {version} is cut to {wanted}. {advice}.")
        for file in _TOP_VERSION_FILES + sorted(candidates, key=lambda file: file.count("/")):
            if _holds_version(context.root / file, wanted):
                return {"version_file": file}
    if not any(version in _text(context.root / name) for name in ("setup.py", "setup.cfg")):
        context.notes.add("setup.py computes the version, or gives none. From now on, keep it in BUILD.bazel.")
    return {"version": Version(version).public}


def _readme(text: str, context: Context) -> dict[str, str]:
    documents = [
        f for f in context.files if f.count("/") <= 1 and f.lower().endswith((".md", ".rst", ".txt", "readme"))
    ]
    for file in documents:
        if text and _text(context.root / file).strip() == text.strip():
            return {"readme": file}
    nearest = next((file for file in documents if file.upper().startswith("README")), None)
    context.notes.add(f"No file holds exactly the long description. The wheel gets {nearest or 'none'}.")
    return {"readme": nearest} if nearest else {}


def _metadata(table: dict[str, Any] | None, context: Context) -> dict[str, Any]:
    """`table` is the [project] of pyproject.toml. Only what that leaves open is written down."""
    project = dict(context.survey.project)
    attributes: dict[str, Any] = {}
    if table is not None:
        attributes["pyproject"] = "pyproject.toml"
        project = {key: value for key, value in project.items() if key in table.get("dynamic", [])}
        readme = table.get("readme", "")
        readme = readme if isinstance(readme, str) else readme.get("file", "")
        # kernel_wheel finds a README beside the BUILD file by itself.
        attributes |= {"readme": str(readme)} if readme and not readme.startswith("README") else {}
        project = {key: _NOTHING[key] for key in table.get("dynamic", []) if key in _NOTHING} | project
    attributes |= {name: project.pop(key) for key, name in _ATTRIBUTES.items() if project.get(key)}
    attributes |= _version(project.pop("version"), context) if "version" in project else {}
    attributes |= _readme(project.pop("readme"), context) if "readme" in project else {}
    attributes |= {"license": project.pop("license")["text"]} if "license" in project else {}
    return attributes | {"license_files": context.survey.license_files, "metadata": project}


def _package_dir(context: Context) -> dict[str, str]:
    """Without the entries that only repeat what the one for "" says, as setuptools' own search leaves them."""
    folders = context.survey.package_dir
    top = Path(folders.get("", "."))
    kept = {name: folder for name, folder in folders.items() if name and Path(folder) != top / name.replace(".", "/")}
    return {"": str(top)} | kept if kept or top != Path(".") else {}


def wheel_target(extensions: list[str], table: dict[str, Any] | None, context: Context) -> Call:
    survey = context.survey
    # An earlier build in place may have left its modules among the data.
    built = tuple(f"/{extension.name.rpartition('.')[2]}." for extension in survey.extensions)
    data = [file for file in survey.data if not (file.endswith(".so") and any(name in file for name in built))]
    context.used |= {*survey.modules, *data, *survey.extra_files}
    attributes = {
        "name": "wheel",
        "srcs": cover(survey.modules, context.files),
        "data": cover(data, context.files),
        "package_dir": _package_dir(context),
        "extra_files": survey.extra_files,
        "extensions": [f":{name}" for name in extensions],
    }
    return Call("kernel_wheel", attributes | _metadata(table, context) | {"max_megabytes": _MAX_MEGABYTES})
