"""Turns the text of --//:cuda_archs into conditions that `select` can use."""

load("@host_gpus//:host.bzl", "LOCAL_GPUS", "TORCH_CUDA_ARCH_LIST")
load(":archs.bzl", "DEFAULT_ARCHS", "capability", "dotted", "parse_ambient_list", "parse_arch_list")
load(":cuda_version.bzl", "CudaVersionInfo")
load(":flags.bzl", "FlagInfo")

ArchsInfo = provider("The architectures to build.", fields = {
    "ambient": "Whether they come from TORCH_CUDA_ARCH_LIST. What cannot be served is then left out, and not refused.",
    "archs": "Architecture to whether PTX rides along.",
    "left_out": "The names in TORCH_CUDA_ARCH_LIST that the toolkit cannot build.",
})

# CUDA 12 calls this GPU 10.1.
_SINCE_CUDA_13 = 110

def _selected_archs_impl(ctx):
    if not ctx.attr._cuda[FlagInfo].value:
        return ArchsInfo(ambient = False, archs = {}, left_out = [])
    flag = ctx.attr._cuda_archs[FlagInfo].value
    ambient = not flag and bool(TORCH_CUDA_ARCH_LIST.strip())
    source = "TORCH_CUDA_ARCH_LIST" if ambient else "--//:cuda_archs"
    if ambient:
        archs, left_out, error = parse_ambient_list(TORCH_CUDA_ARCH_LIST, LOCAL_GPUS)
    else:
        (archs, error), left_out = parse_arch_list(flag or DEFAULT_ARCHS, LOCAL_GPUS), []
    if error:
        fail("\n%s: %s" % (source, error))

    version = ctx.attr._cuda_version[CudaVersionInfo].version
    too_new = [arch for arch in archs if capability(arch) == _SINCE_CUDA_13 and version[0] < 13]
    if too_new and (not ambient or len(too_new) == len(archs)):
        fail("\n%s: '%s' needs CUDA 13, but --//:cuda_version chose %d.%d." % ((source, dotted(too_new[0])) + version))
    return ArchsInfo(
        ambient = ambient,
        archs = {arch: ptx for arch, ptx in archs.items() if arch not in too_new},
        left_out = left_out + [dotted(arch) for arch in too_new],
    )

selected_archs = rule(
    implementation = _selected_archs_impl,
    attrs = {
        "_cuda": attr.label(default = "//:cuda"),
        "_cuda_archs": attr.label(default = "//:cuda_archs"),
        "_cuda_version": attr.label(default = ":cuda_version"),
    },
)

def served_archs(label, selected, served):
    """Those of the selected architectures that a module has kernels for. Refuses or names the others.

    Args:
        label: The module's.
        selected: ArchsInfo.
        served: The architectures for which some kernel of the module is built.

    Returns:
        Architecture to whether PTX rides along.
    """
    kept = {arch: ptx for arch, ptx in selected.archs.items() if arch in served}
    missing = [dotted(arch) for arch in selected.archs if arch not in served]
    if missing and not (selected.ambient and kept):
        fail("\n%s would hold no kernel for %s, which was asked for: no row of its grids can be built for it." %
             (label, missing[0]))
    if missing or selected.left_out:
        # buildifier: disable=print
        print("%s leaves out %s of TORCH_CUDA_ARCH_LIST, which it cannot serve, and is built for %s." % (
            label,
            " ".join(selected.left_out + missing),
            " ".join([dotted(arch, ptx) for arch, ptx in kept.items()]),
        ))
    return kept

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
    implied = {"sm_%s_value" % arch: "True"} if ptx else {}
    native.config_setting(name = name, flag_values = {name + "_value": "True"} | implied)
