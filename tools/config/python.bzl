"""The Python that a wheel is built for."""

load(":flags.bzl", "FlagInfo")

PythonInfo = provider("One interpreter of the host.", fields = {
    "executable": "Its absolute path.",
    "suffix": "The end of a native module's file name.",
    "version": 'Such as "3.12".',
})

def _python_info_impl(ctx):
    return PythonInfo(executable = ctx.attr.executable, suffix = ctx.attr.suffix, version = ctx.attr.version)

python_info = rule(
    implementation = _python_info_impl,
    attrs = {name: attr.string(mandatory = True) for name in ("executable", "suffix", "version")},
)

def _checked_python_version_impl(ctx):
    version = ctx.attr._flag[FlagInfo].value
    if version not in ctx.attr.known:
        fail("\n--//:python_version is '%s', but must be one of %s." % (version, ", ".join(ctx.attr.known)))
    return config_common.FeatureFlagInfo(value = version)

checked_python_version = rule(
    implementation = _checked_python_version_impl,
    attrs = {"known": attr.string_list(), "_flag": attr.label(default = "//:python_version")},
)
