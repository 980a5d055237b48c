"""What kernel_grid and cuda_sources share: how they compile, and the actions of the spill gate."""

load(":files.bzl", "when")

visibility("private")

# Declared as an execution requirement. Bazel 7 schedules only tests by it; see docs/caching.md.
_COMPILE_MEGABYTES = 2000

# Manual, so that `//...` builds the selected architectures only.
COMPILE_TAGS = ["manual", "resources:memory:%d" % _COMPILE_MEGABYTES]

def mode_copts():
    # An assertion takes stack, which the gate would refuse, so NDEBUG cannot be left to `-c opt`.
    return select({
        Label("//tools/config:debug"): ["-G"],
        "//conditions:default": ["-DNDEBUG"],
    }) + when("line_info", ["-lineinfo"])

# In a module that depends on ours, our flags are spelled with our name in front.
_FLAG_PREFIX = "--flag-prefix=" + ("@deep_select" if Label("//:spill_gate").repo_name else "")

def _run_checker(ctx, arguments, inputs, output, mnemonic, message):
    ctx.actions.run(
        executable = ctx.attr.checker[DefaultInfo].files_to_run,
        arguments = [ctx.actions.args().add_all(arguments).add_all(inputs)],
        inputs = inputs + [argument for argument in arguments if type(argument) == "File" and argument != output],
        outputs = [output],
        mnemonic = mnemonic,
        progress_message = message,
    )

def _inspect(ctx, library):
    """Disassembly is slow, so each object is read once, in an action of its own."""
    output = ctx.actions.declare_file(library.label.name + ".kernels.json")
    objects = library[OutputGroupInfo].pic_objects.to_list()
    _run_checker(ctx, ["--inspect-to", output], objects, output, "CudaInspect", "Inspecting " + library.label.name)
    return output

def gated_unit(ctx, name, libraries, archs, expected, accepted = [], plain = False):
    """Declares the actions that judge the objects of some cuda_library targets.

    Args:
        ctx: The context of a rule with the attribute `checker`.
        name: That of the kernel_grid or cuda_sources.
        libraries: The targets.
        archs: The architectures that they are compiled for.
        expected: What the checker should find, as a list of dicts.
        accepted: Files of accepted spills.
        plain: Whether these are plain sources.

    Returns:
        A unit for KernelsInfo.
    """
    expectations = ctx.actions.declare_file(name + ".expect.json")
    ctx.actions.write(expectations, json.encode(expected))
    inspections = [_inspect(ctx, library) for library in libraries]
    verdict = ctx.actions.declare_file(name + ".gate.txt")
    arguments = [_FLAG_PREFIX, "--expect", expectations, "--report-to", verdict]
    arguments += [word for file in accepted for word in ("--accepted", file)]
    _run_checker(ctx, arguments, inspections, verdict, "SpillGate", "Gating " + name)
    return struct(
        accepted = tuple(accepted),
        archs = tuple(archs),
        expectations = expectations,
        inspections = tuple(inspections),
        plain = plain,
        verdict = verdict,
    )
