"""Turns the text of --//:cuda_archs into conditions that `select` can use."""

load("@host_gpus//:host.bzl", "LOCAL_GPUS", "TORCH_CUDA_ARCH_LIST")
load(":archs.bzl", "DEFAULT_ARCHS", "parse_arch_list")
load(":flags.bzl", "FlagInfo")

ArchsInfo = provider("The architectures to build.", fields = {"archs": "Architecture to whether PTX rides along."})

def _selected_archs_impl(ctx):
    if not ctx.attr._cuda[FlagInfo].value:
        return ArchsInfo(archs = {})
    flag = ctx.attr._cuda_archs[FlagInfo].value
    archs, error = parse_arch_list(flag or TORCH_CUDA_ARCH_LIST.strip() or DEFAULT_ARCHS, LOCAL_GPUS)
    if error:
        fail("\n%s: %s" % ("--//:cuda_archs" if flag else "TORCH_CUDA_ARCH_LIST", error))
    return ArchsInfo(archs = archs)

selected_archs = rule(
    implementation = _selected_archs_impl,
    attrs = {"_cuda": attr.label(default = "//:cuda"), "_cuda_archs": attr.label(default = "//:cuda_archs")},
)

def _arch_property_impl(ctx):
    archs = ctx.attr._archs[ArchsInfo].archs
    holds = archs.get(ctx.attr.arch, False) if ctx.attr.ptx else ctx.attr.arch in archs
    return config_common.FeatureFlagInfo(value = str(holds))

_arch_property = rule(
    implementation = _arch_property_impl,
    attrs = {"arch": attr.string(), "ptx": attr.bool(), "_archs": attr.label(default = ":archs")},
)

def arch_condition(name, arch, ptx):
    """A condition that holds when the architecture, or its PTX, is asked for."""
    _arch_property(name = name + "_value", arch = arch, ptx = ptx)
    native.config_setting(name = name, flag_values = {name + "_value": "True"})
