"""kernel_wheel: a gated wheel, its tests and its report."""

load(":files.bzl", "with_cuda")
load(":gated_wheel.bzl", "gated_wheel")
load(":pytest.bzl", "pytest_test")
load(":spill_test.bzl", "kernel_report", "wheel_spill_test")
load(":wheel_metadata.bzl", "wheel_metadata")

visibility("//tools/...")

_PLATFORMS = [system + cpu for system in ("linux_", "manylinux_2_28_") for cpu in ("aarch64", "x86_64")]

# For a wheel with a `package`, which gets a py.typed file.
_PACKAGE_DEFAULTS = {
    "classifiers": ["Operating System :: POSIX :: Linux", "Programming Language :: Python :: 3", "Typing :: Typed"],
    "requires-python": ">=3.10",
}

# The files that pyproject.toml usually names as its readme and its licences.
_DOCUMENTS = ["AUTHORS*", "COPYING*", "LICENCE*", "LICENSE*", "LICENSES/*", "NOTICE*", "README*"]

def _refuse(name, problem):
    fail("\nkernel_wheel %s %s." % (name, problem))

def kernel_wheel(
        name,
        package = None,
        srcs = [],
        extension = None,
        summary = None,
        version = None,
        readme = None,
        requires = [],
        extras = {},
        license = None,
        license_file = None,
        notices = [],
        max_megabytes = 10,
        tags = [],
        testonly = None,
        visibility = None,
        runtime = False,
        extensions = [],
        distribution = None,
        package_dir = {},
        data = [],
        extra_files = {},
        pyproject = None,
        metadata = {},
        version_file = None,
        license_files = []):
    """Packs Python packages and native modules, unless a kernel is over its budget.

    Args:
        name: The wheel. `<name>_test` and `<name>_spill_test` check it, and `<name>_report` lists its kernels.
        package: The main Python package. It gets py.typed, _build_info.py, and the modules that have no `module` name.
        srcs: Python files, under their paths from the BUILD file's folder.
        extension: One python_extension.
        summary: One line for the metadata.
        version: By default that of `version_file`, of `pyproject`, or of the calling Bazel module.
        readme: A Markdown, reStructuredText or plain text file for the metadata.
        requires: Requirements.
        extras: Name to optional requirements.
        license: An SPDX name. In this module, Apache-2.0 by default.
        license_file: Its text. In this module, //:LICENSE by default.
        notices: Licence texts, beside those of the libraries that the rules link in.
        max_megabytes: The size budget.
        tags: For the wheel and its tests.
        testonly: As for any target.
        visibility: Of the wheel.
        runtime: Pack the Python half of the operator runtime as `<package>/_runtime/`.
        extensions: Any number of python_extension and cython_extension targets.
        distribution: The name that pip knows. By default that of `pyproject`, or `package`.
        package_dir: As in setuptools, a package to the folder that holds it. {"": "src"} is a src/ layout.
        data: Other files, placed as `srcs` are.
        extra_files: File to its path in the wheel. A path that starts with ".data/" goes into the wheel's data folder.
        pyproject: A pyproject.toml, whose [project] table gives the metadata that the other attributes do not.
        metadata: Keys of a [project] table, such as "authors" or "scripts".
        version_file: A file that assigns the version to `__version__`, or holds nothing but the version.
        license_files: More licence texts of the project's own, under their paths from the BUILD file's folder.
    """
    if not (package or distribution or pyproject or "name" in metadata):
        _refuse(name, "needs a name: give `package`, `distribution` or `pyproject`")
    if not (version or version_file or pyproject or "version" in metadata or native.module_version()):
        _refuse(name, "needs a version: give one here or in MODULE.bazel")
    if runtime and not package:
        _refuse(name, "has `runtime`, so it needs a `package` to put that in")
    if native.module_name() == "deep_select" and not license:
        license, license_file = "Apache-2.0", Label("//:LICENSE")
    extensions = ([extension] if extension else []) + extensions

    given = {
        "dependencies": requires,
        "description": summary,
        "license": {"text": license} if license else None,
        "name": distribution,
        "optional-dependencies": extras,
        "version": version,
    }
    defaults = (_PACKAGE_DEFAULTS if package else {}) | {"name": package, "version": native.module_version()}
    private = {"tags": ["manual"], "testonly": testonly, "visibility": ["//visibility:private"]}
    wheel_metadata(
        name = name + ".metadata",
        defaults = json.encode({key: value for key, value in defaults.items() if value}),
        documents = native.glob(_DOCUMENTS, allow_empty = True) if pyproject else [],
        licenses = {file: native.package_relative_label(file).name for file in license_files} |
                   ({license_file: "LICENSE"} if license_file else {}),
        project = json.encode(metadata | {key: value for key, value in given.items() if value}),
        pyproject = pyproject,
        readme = readme,
        version_file = version_file,
        **private
    )
    gated_wheel(
        name = name,
        srcs = srcs,
        data = data,
        extensions = extensions,
        extra_files = extra_files,
        max_megabytes = str(max_megabytes),
        metadata = name + ".metadata",
        notices = notices,
        package = package,
        package_dir = package_dir,
        platform = select({Label("//tools/config:" + platform): platform for platform in _PLATFORMS}),
        runtime = [Label("//python/runtime:package")] if runtime else [],
        tags = tags,
        testonly = testonly,
        visibility = visibility,
    )

    native.filegroup(name = name + ".declared", srcs = [name], output_group = "declared", **private)
    cuobjdump = Label("@cuda_inspector//:cuobjdump")
    pytest_test(
        name = name + "_test",
        srcs = [Label("//tools/testing:wheel_checks.py")],
        data = [name + ".declared", Label("//tools/testing:load_module.py")] + with_cuda([cuobjdump]),
        env = {"DECLARED": "$(rootpath %s.declared)" % name, "WHEEL": "$(rootpath %s)" % name} |
              with_cuda({"CUOBJDUMP": "$(rootpath %s)" % cuobjdump}, {}),
        packages = ["pyelftools"],
        tags = tags,
        wheels = [name],
    )
    wheel_spill_test(name = name + "_spill_test", target = name, tags = tags)
    kernel_report(name = name + "_report", targets = extensions, tags = ["manual"], testonly = testonly, visibility = visibility)
