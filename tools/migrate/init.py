"""Decides which files to write, and writes them."""

import os
import re
import textwrap
from pathlib import Path
from typing import Any

from ..launcher.paths import ROOT
from .extensions import Context, targets
from .generated import generated, listed
from .model import Call, Glob, InitError, Notes
from .pyproject import Pyproject
from .starlark import build_file
from .survey import surveyed
from .tree import is_environment, project_files
from .wheel import wheel_target

_MODULE = """\
# `kernel-grid bazel` and pip take this module from the installed kernel-grid.
bazel_dep(name = "deep_select", version = "{version}")
"""

_BAZELRC = """\
{archs}
# The optimising JIT costs a short-lived server more time than it saves.
startup --host_jvm_args=-XX:TieredStopAtLevel=1

common --noenable_workspace --lockfile_mode=off
build --compilation_mode=opt --@deep_select//:provide_cc_toolchain
test --test_output=errors

# Every checkout and every pip install shares this cache. The user's PATH stays out of its keys.
build --disk_cache=~/.cache/deep_select/disk --experimental_disk_cache_gc_max_size=20G
build --incompatible_strict_action_env --experimental_guard_against_concurrent_changes

# Do not count on a cache to keep an output, since it drops old ones when it is full.
build --remote_download_outputs=all

# These two record source paths, which must outlive the compile and so cannot be a sandbox's.
build:debug --compilation_mode=dbg --@deep_select//:spill_gate=false --strategy=CudaCompile=local
build:profile --@deep_select//:line_info --strategy=CudaCompile=local

# `kernel-grid bazel` adds --remote_cache=$BAZEL_REMOTE_CACHE and the git revision.
build:ci --remote_timeout=30 --remote_local_fallback

try-import %workspace%/user.bazelrc
"""

_NEXT_STEPS = """
Next:
  kernel-grid bazel test //...         build the wheel into bazel-bin/wheel/, and check it
  kernel-grid accept-spills            if the gate finds spills that you want to live with
  pip install --no-build-isolation .   or with -e
Add /bazel-* and /user.bazelrc to .gitignore."""

# Bazel cannot read sources from a top folder of this name. The attributes that hold such paths go through a link.
_RESERVED, _LINK = "external", "external_link"
_PATHS = {"hdrs", "includes", "pxds", "src", "srcs"}

# The labels of the pinned Cythons, each with its version. The first is the default.
_CYTHONS = {"": "3.2.9", "cython_0_29": "0.29.37"}


def _cython(pyproject: Pyproject, notes: Notes) -> str:
    wanted = pyproject.requirement("cython")
    label = next((label for label, version in _CYTHONS.items() if not wanted or version in wanted.specifier), None)
    if label is None:
        notes.add(f"The project asks for {wanted}, but gets Cython {_CYTHONS['']}. MODULE.bazel can pin another.")
    return label or ""


def _lift_archs(calls: list[Call]) -> list[str]:
    """If all CUDA sources have the same architectures, those move to .bazelrc, where a flag can replace them."""
    cuda = [call for call in calls if call.rule == "cuda_sources"]
    if len({tuple(call.attributes["archs"]) for call in cuda}) != 1:
        return []
    return [call.attributes.pop("archs") for call in cuda][0]  # noqa: RUF015


def _through_link(value: Any) -> Any:
    """Rewrites the paths below the folder that Bazel keeps for itself."""
    if isinstance(value, Glob):
        return Glob(_through_link(value.patterns), _through_link(value.files))
    if isinstance(value, list):
        return [_through_link(item) for item in value]
    return re.sub(rf"^{_RESERVED}(?=/|$)", _LINK, value) if isinstance(value, str) else value


def _avoid_reserved_folder(calls: list[Call], notes: Notes) -> dict[str, str]:
    """Returns the link and its target, if the targets now need it."""
    before = [dict(call.attributes) for call in calls]
    for call in calls:
        call.attributes |= {key: _through_link(call.attributes[key]) for key in _PATHS & call.attributes.keys()}
    if before == [call.attributes for call in calls]:
        return {}
    notes.add(f"Bazel keeps the name {_RESERVED}/ for itself, so the build reads that folder through the link {_LINK}.")
    return {_LINK: _RESERVED}


def _bazelrc(archs: list[str], context: Context) -> str:
    if archs:
        lines = ["# The architectures that setup.py names.", f"build --@deep_select//:cuda_archs={','.join(archs)}"]
    else:
        lines = ["# TORCH_CUDA_ARCH_LIST chooses the architectures, or else the default does. To fix them:"]
        lines.append("# build --@deep_select//:cuda_archs=9.0a")
    if version := context.survey.cuda_version:
        lines += [
            "",
            "# The installed framework is built for this major version.",
            f"build --@deep_select//:cuda_version={version}",
        ]
    packages = {os.path.dirname(file) for file in context.files if os.path.basename(file) in ("BUILD", "BUILD.bazel")}
    if packages := packages - {""}:
        lines += ["", "# These folders have BUILD files of their own, which would hide their files from ours."]
        lines.append(f"common --deleted_packages={','.join(sorted(packages))}")
    return _BAZELRC.format(archs="\n".join(lines) + "\n")


def _add_paddle_loaders(context: Context) -> dict[str, bytes]:
    """Paddle's build generates a Python module for each library of operators. Here it becomes a file of the project."""
    loaders = {}
    for extension in context.survey.extensions:
        if extension.framework == "paddle":
            path = os.path.normpath(f"{context.survey.package_dir.get('', '.')}/{extension.name.replace('.', '/')}.py")
            loaders[path] = Path(__file__).with_name("paddle_loader.py").read_bytes()
            context.survey.modules.append(path)
    return loaders


def _plan(root: Path, pyproject: Pyproject, notes: Notes) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files to write, and the links to make."""
    with surveyed(root) as (survey, copy):
        for note in survey.notes:
            notes.add(note)
        context = Context(root, copy, project_files(copy), survey, notes, _cython(pyproject, notes))
        by_extension = [calls for extension in survey.extensions if (calls := targets(extension, context))]
        if not (by_extension or survey.modules):
            raise InitError("\n".join(["setup.py lists no Python file, and no extension that can be built.", *notes]))
        loaders = _add_paddle_loaders(context)
        calls = [call for group in by_extension for call in group]
        archs, links = _lift_archs(calls), _avoid_reserved_folder(calls, notes) | survey.links
        if survey.links:
            notes.add(f"The build reads what lies above this folder through the links {', '.join(survey.links)}.")
        calls.append(wheel_target([group[-1].attributes["name"] for group in by_extension], pyproject.project, context))
        made, copies = generated(context)

    version = re.findall(r'version = "(.+?)"', (ROOT / "MODULE.bazel").read_text())[0]
    texts = {
        "MODULE.bazel": _MODULE.format(version=version),
        "BUILD.bazel": build_file(calls),
        ".bazelrc": _bazelrc(archs, context),
    }
    # An environment may hold kernel-grid itself, whose BUILD files `//...` would find.
    environments = sorted(folder.name for folder in root.iterdir() if is_environment(folder))
    if environments and not (root / ".bazelignore").exists():
        texts[".bazelignore"] = "".join(f"{name}\n" for name in environments)
    texts["pyproject.toml"] = pyproject.with_backend(context.labels, notes)
    return {name: text.encode() for name, text in texts.items()} | loaders | made, links | copies


def _is_link(path: Path, target: str) -> bool:
    return path.is_symlink() and os.readlink(path) == target


def init(root: Path, force: bool = False, dry_run: bool = False) -> None:
    root, notes = root.resolve(), Notes()
    pyproject = Pyproject(root / "pyproject.toml")
    uses_setuptools = pyproject.project is not None and pyproject.backend.startswith(("setuptools", "kernel_grid"))
    if not ((root / "setup.py").exists() or (root / "setup.cfg").exists() or uses_setuptools):
        raise InitError(f"{root} has no setup.py. Run this in the folder of a project that builds with setuptools.")

    files, links = _plan(root, pyproject, notes)
    links = {name: target for name, target in links.items() if not _is_link(root / name, target)}
    if in_the_way := [name for name in links if os.path.lexists(root / name)]:
        raise InitError(f"The build needs a link in the place of {', '.join(in_the_way)}. Move that away first.")
    files = {
        name: data for name, data in files.items() if not (root / name).is_file() or (root / name).read_bytes() != data
    }
    # BUILD.bazel would hide a file named BUILD.
    taken = [name for name in [*files, "BUILD"] if name != "pyproject.toml" and (root / name).is_file()]
    if taken and files and not (force or dry_run):
        raise InitError(
            f"{', '.join(taken)} already there, so nothing was written. --force overwrites; --dry-run prints."
        )
    for name, data in files.items():
        if dry_run:
            print(f"==== {name}\n{data.decode(errors='replace')}")
        else:
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(data)
    if not dry_run:
        for name, target in links.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).symlink_to(target)
        print(f"Wrote {listed([*files, *links])}." if files or links else "The files are up to date.")
    if notes:
        print("\nNot carried over, or to check:")
        for note in notes:
            print(textwrap.fill(note, 110, initial_indent="  - ", subsequent_indent="    ", break_on_hyphens=False))
    if not dry_run:
        print(_NEXT_STEPS)
