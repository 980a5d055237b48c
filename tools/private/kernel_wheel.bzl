"""kernel_wheel: a gated wheel, its tests and its report."""

load("@rules_python//python:packaging.bzl", "py_wheel_rule")
load(":files.bzl", "with_cuda")
load(":pytest.bzl", "pytest_test")
load(":spill_test.bzl", "kernel_report", "spill_test")
load(":wheel_contents.bzl", "gated_wheel", "wheel_contents")

visibility("//tools/...")

_PLATFORMS = [system + cpu for system in ("linux_", "manylinux_2_28_") for cpu in ("aarch64", "x86_64")]
_CLASSIFIERS = ["Operating System :: POSIX :: Linux", "Programming Language :: Python :: 3", "Typing :: Typed"]

def kernel_wheel(
        name,
        package,
        srcs,
        extension,
        summary,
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
        runtime = False):
    """Packs a Python package and its native module, unless a kernel is over its budget.

    Args:
        name: The wheel. `<name>_test` and `<name>_spill_test` check it, and `<name>_report` lists its kernels.
        package: The name of the distribution and of its Python package.
        srcs: The package's files, in the folder `package` beside the BUILD file.
        extension: A python_extension.
        summary: One line for the metadata.
        version: By default that of the calling Bazel module.
        readme: A Markdown file for the metadata.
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
    """
    version = version or native.module_version()
    if not version:
        fail("\nkernel_wheel %s needs a version: give one here or in MODULE.bazel." % name)
    if native.module_name() == "deep_select" and not license:
        license, license_file = "Apache-2.0", Label("//:LICENSE")

    private = {"tags": ["manual"], "testonly": testonly, "visibility": ["//visibility:private"]}
    platform = select({Label("//tools/config:" + platform): platform for platform in _PLATFORMS})
    contents = name + ".contents"
    licenses = {name + ".notices": "licenses/THIRD_PARTY_NOTICES"} | ({license_file: "licenses/LICENSE"} if license_file else {})
    wheel_contents(
        name = contents,
        srcs = srcs,
        declared = json.encode({
            "extras": extras,
            "licenses": licenses.values(),
            "max_megabytes": max_megabytes,
            "requires": requires,
        }),
        extension = extension,
        notices = [Label("//third_party:notices")] + notices,
        package = package,
        platform = platform,
        runtime = [Label("//python/runtime:package")] if runtime else [],
        version = version,
        **private
    )
    for group in ("declared", "notices"):
        native.filegroup(name = "%s.%s" % (name, group), srcs = [contents], output_group = group, **private)
    py_wheel_rule(
        name = name + ".ungated",
        abi = "$(ABI)",
        classifiers = _CLASSIFIERS,
        description_content_type = "text/markdown" if readme else "",
        description_file = readme,
        distribution = package,
        extra_distinfo_files = licenses,
        extra_requires = extras,
        license = license or "",
        platform = platform,
        python_requires = ">=3.10",
        python_tag = "$(PYTHON_TAG)",
        requires = requires,
        strip_path_prefixes = [("%s/%s/" % (native.package_name(), contents)).lstrip("/")],
        summary = summary,
        toolchains = [contents],
        version = "$(VERSION)",
        deps = [contents],
        **private
    )
    gated_wheel(name = name, extension = extension, wheel = name + ".ungated", tags = tags, testonly = testonly, visibility = visibility)

    cuobjdump = Label("@cuda_toolkit//:cuobjdump")
    pytest_test(
        name = name + "_test",
        srcs = [Label("//tools/testing:wheel_checks.py")],
        data = [name + ".declared"] + with_cuda([cuobjdump]),
        env = {"DECLARED": "$(rootpaths %s.declared)" % name, "WHEEL": "$(rootpath %s)" % name} |
              with_cuda({"CUOBJDUMP": "$(rootpath %s)" % cuobjdump}, {}),
        packages = ["pyelftools"],
        tags = tags,
        wheels = [name],
    )
    spill_test(name = name + "_spill_test", target = name, tags = tags)
    kernel_report(name = name + "_report", targets = [extension], tags = ["manual"], testonly = testonly, visibility = visibility)
