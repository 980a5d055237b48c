"""spill_test and kernel_report: the checker, run on a grid or a wheel."""

load(":files.bzl", "command_script", "with_cuda")
load(":providers.bzl", "built", "kernels_aspect", "linked_grids")

visibility("//tools/...")

CHECKER = with_cuda(Label("//tools/spill_check"), None)

_SKIP = [Label("@platforms//:incompatible")]

def _command(ctx, grids, files, *options):
    checker = ctx.attr.checker[DefaultInfo]
    words = [checker.files_to_run.executable] + list(options)
    for grid in grids:
        words += ["--expect", grid.expectations]
    return command_script(ctx, words + files, checker.default_runfiles)

def _inspections(grids):
    return [file for grid in grids for file in grid.inspections]

def _spill_test_impl(ctx):
    if not linked_grids(ctx.attr.target):
        fail("\n%s holds no kernel_grid, so there is nothing to gate." % ctx.attr.target.label)
    grids = built(linked_grids(ctx.attr.target))
    if not grids:
        return command_script(ctx, ["echo", "No row is built for the selected architectures."], ctx.runfiles())
    wheels = [file for file in ctx.files.target if file.extension == "whl"]
    return _command(ctx, grids, wheels or _inspections(grids))

_spill_test = rule(
    implementation = _spill_test_impl,
    attrs = {"checker": attr.label(), "target": attr.label(aspects = [kernels_aspect])},
    test = True,
)

def spill_test(name, target, **kwargs):
    """Fails unless a grid or wheel holds exactly the expected kernels, each within its budget.

    Args:
        name: The test's name.
        target: A kernel_grid or a kernel_wheel.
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

def _kernel_report_impl(ctx):
    grids = built(depset(transitive = [linked_grids(target) for target in ctx.attr.targets]))
    if not grids:
        return command_script(ctx, ["echo", "No kernel is built for the selected architectures."], ctx.runfiles())
    return _command(ctx, grids, _inspections(grids), "--report-only")

_kernel_report = rule(
    implementation = _kernel_report_impl,
    attrs = {"checker": attr.label(), "targets": attr.label_list(aspects = [kernels_aspect])},
    executable = True,
)

def kernel_report(name, targets, **kwargs):
    """For `bazel run`: prints registers, shared memory, stack and code size for each kernel and architecture.

    Args:
        name: The target's name.
        targets: Grids, extensions or wheels.
        **kwargs: As for any target.
    """
    _kernel_report(name = name, checker = CHECKER, targets = targets, **kwargs)
