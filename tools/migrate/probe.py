"""Runs the setup.py of the current folder as far as the build, and writes what that would build as JSON.

Usage: probe.py OUTPUT TOOLKIT_FOLDER CUDA_VERSION. It runs as a script, in a copy of the project. The JSON has the
fields of model.Survey, with absolute paths.
"""

import contextlib
import hashlib
import json
import os
import runpy
import sys
import sysconfig
from pathlib import Path
from typing import Any

import setuptools
import stand_ins
from setuptools.command.build_ext import build_ext

_FRAMEWORKS = ("paddle.", "pybind11.", "setuptools.", "torch.", "Cython.", "wheel.")
# The commands that are followed, or that have no part in making a wheel.
_IDLE_COMMANDS = {"build_ext", "clean", "test", "upload"}


def _absolute(paths: Any) -> list[str]:
    return [os.path.abspath(path) for path in paths or []]


def _people(names: str | None, addresses: str | None) -> list[dict[str, str]]:
    emails = [address.strip() for address in (addresses or "").split(",") if address.strip()]
    listed = [name.strip() for name in (names or "").split(",")] if len(emails) > 1 else [names or ""]
    if len(listed) == len(emails) and all(listed):
        return [{"name": name, "email": email} for name, email in zip(listed, emails, strict=True)]
    return ([{"name": names}] if names else []) + [{"email": email} for email in emails]


def _requirements(distribution: Any) -> dict[str, list[str]]:
    """By extra, with "" for those that are always needed. A key of extras_require may hold a marker after a colon."""
    found = {"": [str(requirement) for requirement in distribution.install_requires or []]}
    for key, requirements in (distribution.extras_require or {}).items():
        extra, _, marker = key.partition(":")
        found.setdefault(extra, []).extend(f"{r}; {marker}" if marker else str(r) for r in requirements)
    return found


def _project(distribution: Any) -> dict[str, Any]:
    about, requirements = distribution.metadata, _requirements(distribution)
    groups = {
        group: {name.strip(): target.strip() for name, _, target in (line.partition("=") for line in lines)}
        for group, lines in _entry_point_lines(distribution.entry_points).items()
    }
    license_text = getattr(about, "license_expression", None) or about.license
    urls = {"Homepage": about.url, "Download": about.download_url} | dict(about.project_urls or {})
    project = {
        "name": distribution.get_name(),
        "version": distribution.get_version(),
        "description": " ".join((about.description or "").split()),
        "readme": about.long_description,
        "license": {"text": license_text} if license_text else None,
        "authors": _people(about.author, about.author_email),
        "maintainers": _people(about.maintainer, about.maintainer_email),
        "keywords": about.keywords,
        "classifiers": about.classifiers,
        "urls": {label: url for label, url in urls.items() if url},
        "requires-python": str(distribution.python_requires or ""),
        "dependencies": requirements.pop(""),
        "optional-dependencies": requirements,
        "scripts": groups.pop("console_scripts", None),
        "gui-scripts": groups.pop("gui_scripts", None),
        "entry-points": groups,
    }
    return {key: value for key, value in project.items() if value}


def _entry_point_lines(entry_points: Any) -> dict[str, list[str]]:
    """setup() takes the text of an INI file, or for each group a text or a list."""
    if isinstance(entry_points, str):
        sections = (section.partition("]") for section in ("\n" + entry_points).replace(" ", "").split("\n[")[1:])
        entry_points = {group: body for group, _, body in sections}
    listed = {g: lines.splitlines() if isinstance(lines, str) else lines for g, lines in (entry_points or {}).items()}
    return {group: [line for line in lines if "=" in line] for group, lines in listed.items()}


def _files(distribution: Any) -> dict[str, Any]:
    command = distribution.get_command_obj("build_py")
    command.ensure_finalized()
    modules = _absolute(file for _, _, file in command.find_all_modules())
    data = _absolute(os.path.join(folder, name) for _, folder, _, names in command.data_files for name in names)
    extra_files = {script: f".data/scripts/{os.path.basename(script)}" for script in _absolute(distribution.scripts)}
    for entry in distribution.data_files or []:
        folder, files = ("", [entry]) if isinstance(entry, str) else entry
        extra_files |= {f: os.path.normpath(f".data/data/{folder}/{os.path.basename(f)}") for f in _absolute(files)}
    return {
        "modules": [file for file in modules if os.path.isfile(file)],
        "data": sorted(set(data) - set(modules)),
        "package_dir": {name: os.path.abspath(folder) for name, folder in (distribution.package_dir or {}).items()},
        "extra_files": extra_files,
        "license_files": _absolute(distribution.metadata.license_files),
    }


def _extension(command: Any, extension: Any) -> dict[str, Any]:
    additions = getattr(extension, "kernel_grid_additions", {})
    arguments = extension.extra_compile_args or []
    by_compiler = arguments if isinstance(arguments, dict) else {"cxx": arguments, "nvcc": arguments}
    name = command.get_ext_fullname(extension.name)
    for key in by_compiler.keys() - {"cxx", "gcc", "nvcc"}:
        if by_compiler[key]:
            stand_ins.notes.append(f"{name}: the flags for '{key}' are not carried over.")

    def flags(given: list[Any], default_standard: str) -> list[str]:
        words = [os.fspath(word) for word in given] + [f"-U{macro}" for macro in extension.undef_macros]
        has_standard = any(word.startswith(("-std", "--std")) for word in words)
        return words if has_standard else [f"-std={additions.get('standard', default_standard)}", *words]

    macros = [*(command.define or []), *extension.define_macros]
    suffix = "." + os.path.basename(command.get_ext_filename(name)).partition(".")[2]
    link_flags = [f"-L{folder}" for folder in _absolute(extension.library_dirs)]
    link_flags += [f"-Wl,-rpath,{folder}" for folder in extension.runtime_library_dirs]
    link_flags += [f"-l{library}" for library in [*extension.libraries, *(command.libraries or [])]]
    return {
        "name": name,
        "suffix": "" if suffix in (sysconfig.get_config_var("EXT_SUFFIX"), ".abi3.so") else suffix,
        "framework": additions.get("framework", ""),
        "language": extension.language or "",
        "sources": _absolute(extension.sources),
        "include_dirs": _absolute([*extension.include_dirs, *(command.include_dirs or [])]),
        "defines": [macro if value is None else f"{macro}={value}" for macro, value in macros],
        # Without a framework, the compilers' own defaults apply.
        "cxx_flags": flags([*by_compiler.get("cxx", []), *by_compiler.get("gcc", [])], "gnu++17"),
        "nvcc_flags": flags([*additions.get("nvcc_flags", []), *by_compiler.get("nvcc", [])], "c++17"),
        "link_flags": link_flags + [os.fspath(word) for word in extension.extra_link_args or []],
        "objects": _absolute(extension.extra_objects),
        "limited_api": bool(getattr(extension, "py_limited_api", False)),
        "cython_directives": getattr(extension, "cython_directives", {}),
    }


def _extensions(distribution: Any) -> list[dict[str, Any]]:
    """Runs the project's build_ext, which may change each extension, up to where that would be compiled."""
    declared = distribution.ext_modules or []
    if not declared:
        return []
    stand_ins.sources.update(source for extension in declared for source in _absolute(extension.sources))
    reached: dict[str, dict[str, Any]] = {}

    def record(command: Any, extension: Any) -> None:
        reached[extension.name] = _extension(command, extension)

    for base in build_ext.__mro__:
        if "build_extension" in vars(base):
            base.build_extension = record  # type: ignore[attr-defined]
    try:
        command = distribution.get_command_obj("build_ext")
        command.ensure_finalized()
        command.run()
    except (Exception, SystemExit) as error:
        stand_ins.notes.append(f"The build_ext command could not be followed to its end: {error}.")
        command = build_ext(distribution)
        command.ensure_finalized()
    for extension in declared:
        if extension.name not in reached:
            stand_ins.notes.append(
                f"{extension.name} is built by the project's own code. Only its declaration is used."
            )
            record(command, extension)
    return [reached[extension.name] for extension in declared]


class _BuildReachedError(Exception):
    pass


def _enter_wheel_command(distribution: Any) -> str:
    """Runs bdist_wheel up to where it starts the build, and gives its Python tag for the limited API, if it has one.

    A project's own command may first set what its build_ext reads. Many try to download a finished wheel instead.
    """

    def stop(command: Any) -> None:
        raise _BuildReachedError

    given = distribution.command_options.get("bdist_wheel", {}).get("py_limited_api", ("", ""))[1]
    if "bdist_wheel" not in distribution.cmdclass:
        return given
    for base in distribution.cmdclass["bdist_wheel"].__mro__:
        if base.__name__ == "bdist_wheel" and base.__module__.startswith(("setuptools.", "wheel.")):
            base.run = stop
    command = distribution.get_command_obj("bdist_wheel")
    with contextlib.suppress(Exception, SystemExit), stand_ins.isolated():
        command.ensure_finalized()
        command.run()
    return getattr(command, "py_limited_api", "") or given


def _note_what_is_left(distribution: Any) -> None:
    for name, command in distribution.cmdclass.items():
        if name not in _IDLE_COMMANDS and not command.__module__.startswith(_FRAMEWORKS):
            stand_ins.notes.append(f"The project's own {name} command ({command.__name__}) is no part of the build.")
    for key in ("headers", "libraries"):
        if getattr(distribution, key, None):
            stand_ins.notes.append(f"The argument `{key}` of setup() is not carried over.")


def _digests(facts: dict[str, Any]) -> dict[str, str]:
    """The contents of the files as they are now, by hash, since setup.py may delete some of its own when it exits."""
    files = [*facts["modules"], *facts["data"], *(source for e in facts["extensions"] for source in e["sources"])]
    return {file: hashlib.sha256(Path(file).read_bytes()).hexdigest() for file in files if os.path.isfile(file)}


def main(output: Path, toolkit: Path, cuda_version: str) -> None:
    def describe(distribution: Any) -> None:
        if hasattr(distribution, "set_defaults"):
            distribution.set_defaults()  # This finds the packages, if setup.py does not list them.
        _note_what_is_left(distribution)
        tag = _enter_wheel_command(distribution)
        facts = _files(distribution) | {
            "project": _project(distribution),
            "extensions": _extensions(distribution),
            "abi3": f"3.{tag[3:]}" if tag else "",
            "notes": stand_ins.notes,
        }
        output.write_text(json.dumps(facts | {"digests": _digests(facts)}))

    stand_ins.show_toolkit(toolkit, cuda_version)
    stand_ins.show_frameworks(cuda_version)
    stand_ins.show_cython()
    stand_ins.forbid_compiling()
    setuptools.Distribution.__base__.run_commands = describe  # type: ignore[union-attr]
    setuptools.Distribution.fetch_build_eggs = lambda *_: []  # type: ignore[method-assign]
    sys.path[0], sys.argv = os.getcwd(), ["setup.py", "bdist_wheel"]
    if Path("setup.py").exists():
        runpy.run_path(os.path.abspath("setup.py"), run_name="__main__")
    else:
        setuptools.setup()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
