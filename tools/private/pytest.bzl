"""pytest_test: pytest in a fresh virtual environment that holds the built wheels."""

load("//third_party/pypi:pins.bzl", "PYPI_PACKAGES")
load("//tools/config:python.bzl", "PythonInfo")
load(":files.bzl", "command_script")

visibility("//tools/...")

def _pytest_test_impl(ctx):
    words = [ctx.attr._python[PythonInfo].executable, "-I", ctx.file._runner, "--config", ctx.file._config]
    for option, files in (("--site", ctx.files.sites), ("--wheel", ctx.files.wheels)):
        for file in files:
            words += [option, file]
    tests = [file for file in ctx.files.srcs if file.basename not in ("__init__.py", "conftest.py")]
    runfiles = ctx.runfiles(ctx.files.srcs + ctx.files.data)
    runfiles = runfiles.merge_all([target[DefaultInfo].default_runfiles for target in ctx.attr.data])
    targets = ctx.attr.data + ctx.attr.wheels
    return [
        command_script(ctx, words + ["--"] + tests, runfiles),
        RunEnvironmentInfo({key: ctx.expand_location(value, targets) for key, value in ctx.attr.env.items()}),
    ]

_pytest_test = rule(
    implementation = _pytest_test_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "env": attr.string_dict(),
        "sites": attr.label_list(allow_files = True),
        "srcs": attr.label_list(allow_files = [".py"], allow_empty = False),
        "wheels": attr.label_list(allow_files = [".whl"]),
        "_config": attr.label(default = "//:pyproject.toml", allow_single_file = True),
        "_python": attr.label(default = "@pythons//:info"),
        "_runner": attr.label(default = "//tools/testing:run_pytest.py", allow_single_file = True),
    },
    test = True,
)

def pytest_test(name, srcs, wheels = [], packages = [], tags = [], **kwargs):
    """Runs pytest on the Python of --//:python_version.

    Args:
        name: The test's name.
        srcs: The test files.
        wheels: Wheels to install.
        packages: Names from third_party/pypi/pins.bzl, or "@name" for a package that the calling module pins.
        tags: As for any test.
        **kwargs: `data`, `env`, and the attributes of any test.
    """
    for package in packages:
        if package not in PYPI_PACKAGES and not package.startswith("@"):
            fail("\npytest_test %s: '%s' is not pinned. Choose from %s, or pin it in MODULE.bazel and name it '@%s'." %
                 (name, package, ", ".join(PYPI_PACKAGES), package))

    # The first folder that has a package wins, so the calling module's pins come before ours.
    own = [package + "//:site" for package in packages if package.startswith("@")]
    ours = {package: None for package in ["pytest"] + packages if not package.startswith("@")}

    # Paddle has no wheel for aarch64.
    if "paddle" in packages:
        kwargs["target_compatible_with"] = kwargs.get("target_compatible_with", []) + select({
            Label("@platforms//cpu:aarch64"): [Label("@platforms//:incompatible")],
            "//conditions:default": [],
        })
    _pytest_test(
        name = name,
        srcs = srcs,
        sites = own + [Label("@pypi//%s:site" % package) for package in ours],
        # The packages are in the user's cache, and the interpreter on the host.
        tags = tags + ["no-remote-exec"],
        wheels = wheels,
        **kwargs
    )
