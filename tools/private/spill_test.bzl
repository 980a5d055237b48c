"""spill_test and kernel_report: the checker, run on a grid, plain sources or a wheel."""

load(":files.bzl", "command_script", "with_cuda")
load(":providers.bzl", "built", "linked_aspect", "linked_units")

visibility("//tools/...")

CHECKER = with_cuda(Label("//tools/spill_check"), None)

_SKIP = [Label("@platforms//:incompatible")]

def _command(ctx, units, files, *options):
    checker = ctx.attr.checker[DefaultInfo]
    words = [checker.files_to_run.executable] + list(options)
    for unit in units:
        words += ["--expect", unit.expectations]
    for file in depset([file for unit in units for file in unit.accepted]).to_list():
        words += ["--accepted", file]
    return command_script(ctx, words + files, checker.default_runfiles)

def _inspections(units):
    return [file for unit in units for file in unit.inspections]

def _spill_test_impl(ctx):
    target = ctx.attr.target
    if not linked_units(target) and not ctx.attr.allow_empty:
        fail("\n%s holds no kernel_grid and no cuda_sources, so there is nothing to gate." % target.label)
    units = built(linked_units(target))
    if not units:
        return command_script(ctx, ["echo", "No kernel is built for the selected architectures."], ctx.runfiles())
    is_wheel = OutputGroupInfo in target and hasattr(target[OutputGroupInfo], "ungated")
    return _command(ctx, units, target[OutputGroupInfo].ungated.to_list() if is_wheel else _inspections(units))

_spill_test = rule(
    implementation = _spill_test_impl,
    attrs = {"allow_empty": attr.bool(), "checker": attr.label(), "target": attr.label(aspects = [linked_aspect])},
    test = True,
)

def spill_test(name, target, **kwargs):
    """Fails unless the target holds the expected kernels, each within its budget.

    Args:
        name: The test's name.
        target: A kernel_grid, a cuda_sources or a kernel_wheel.
        **kwargs: As for any test.
    """
    _spill_test(
        name = name,
        checker = CHECKER,
        target = target,
        # Debug code keeps its variables on the stack.
        target_compatible_with = select({
            Label("//:cpu_only"): _SKIP,
            Label("//tools/config:debug"): _SKIP,
            "//conditions:default": [],
        }),
        **({"size": "medium", "timeout": "long"} | kwargs)
    )

def wheel_spill_test(name, target, **kwargs):
    """The spill_test that every wheel gets. A wheel may have no device code."""
    spill_test(name = name, target = target, allow_empty = True, **kwargs)

def _kernel_report_impl(ctx):
    units = built(depset(transitive = [linked_units(target) for target in ctx.attr.targets]))
    if not units:
        return command_script(ctx, ["echo", "No kernel is built for the selected architectures."], ctx.runfiles())
    return _command(ctx, units, _inspections(units), "--report-only")

_kernel_report = rule(
    implementation = _kernel_report_impl,
    attrs = {"checker": attr.label(), "targets": attr.label_list(aspects = [linked_aspect])},
    executable = True,
)

def kernel_report(name, targets, **kwargs):
    """For `bazel run`: prints registers, shared memory, stack and code size for each kernel and architecture.

    Args:
        name: The target's name.
        targets: Grids, plain sources, extensions or wheels.
        **kwargs: As for any target.
    """
    _kernel_report(name = name, checker = CHECKER, targets = targets, **kwargs)
