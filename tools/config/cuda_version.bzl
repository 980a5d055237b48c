"""The CUDA toolkit that --//:cuda_version chooses."""

load("//third_party:pins.bzl", "CUDA_REPOSITORIES", "DEFAULT_CUDA")
load(":flags.bzl", "FlagInfo")

CudaVersionInfo = provider("The version of a toolkit.", fields = {
    "local_version": 'What a wheel says of it after "+", such as "cu129". Empty for the default toolkit.',
    "version": "(major, minor).",
})

def _info(version, is_default):
    return CudaVersionInfo(local_version = "" if is_default else "cu%d%d" % tuple(version), version = tuple(version))

def _toolkit_version_impl(ctx):
    return _info(ctx.attr.version, False)

toolkit_version = rule(implementation = _toolkit_version_impl, attrs = {"version": attr.int_list()})

def _checked_cuda_version_impl(ctx):
    choice = ctx.attr._flag[FlagInfo].value
    if choice not in CUDA_REPOSITORIES:
        fail("\n--//:cuda_version is '%s', but must be one of %s." % (choice, ", ".join(CUDA_REPOSITORIES)))

    # A build for the CPU looks for no toolkit, and its wheel names none.
    return config_common.FeatureFlagInfo(value = choice if ctx.attr._cuda[FlagInfo].value else DEFAULT_CUDA)

checked_cuda_version = rule(
    implementation = _checked_cuda_version_impl,
    attrs = {"_cuda": attr.label(default = "//:cuda"), "_flag": attr.label(default = "//:cuda_version")},
)

def _cuda_version_impl(ctx):
    choice = ctx.attr._choice[config_common.FeatureFlagInfo].value
    if ctx.attr.local:
        info = ctx.attr.local[CudaVersionInfo]
    else:
        info = _info([int(part) for part in choice.split(".")], choice == DEFAULT_CUDA)
    return [info, config_common.FeatureFlagInfo(value = str(info.version[0]))]

# As a condition, its value is the major version.
cuda_version = rule(
    implementation = _cuda_version_impl,
    attrs = {
        "local": attr.label(doc = "The host's toolkit, if chosen. A pinned one need not be fetched to learn its version."),
        "_choice": attr.label(default = ":cuda_choice"),
    },
)
