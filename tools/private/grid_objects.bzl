"""Collects the objects of a grid's selected instances, writes their table, and declares their gate."""

load("//tools/config:selected_archs.bzl", "ArchsInfo")
load(":codegen.bzl", "instance_name", "instance_namespace", "table_source")
load(":providers.bzl", "KernelsInfo")

visibility("private")

_RUNTIME = str(Label("@rules_cuda//cuda:runtime"))

def _pinned_runtime_impl(_settings, _attr):
    return {_RUNTIME: str(Label("//third_party:cudart"))}

# rules_cuda would take the runtime of an installed toolkit. Our .bazelrc sets the same value, which makes this free,
# but a module that depends on ours does not read that file.
_pinned_runtime = transition(implementation = _pinned_runtime_impl, inputs = [], outputs = [_RUNTIME])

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

def _grid_objects_impl(ctx):
    spec = struct(params = dict(json.decode(ctx.attr.params)), **ctx.attr.names)
    archs = ctx.attr._archs[ArchsInfo].archs
    libraries = {library.label.name: library for library in ctx.attr.libraries}
    instances = [struct(**json.decode(instance)) for instance in ctx.attr.instances]
    instances = [instance for instance in instances if instance.arch in archs]
    libraries = [libraries["%s.%s" % (spec.name, instance_name(instance))] for instance in instances]

    table = ctx.actions.declare_file(spec.name + ".table.cc")
    ctx.actions.write(table, table_source(spec, instances, archs))
    files = depset([table], transitive = [library[OutputGroupInfo].pic_objects for library in libraries])
    if not instances:
        return [DefaultInfo(files = files), KernelsInfo(grids = depset([struct(archs = ())]))]

    expectations = ctx.actions.declare_file(spec.name + ".expect.json")
    ctx.actions.write(expectations, json.encode([
        {
            "arch": "sm_" + instance.arch,
            "kernels": instance.kernels,
            "name": "%s.%s" % (spec.name, instance.row),
            "namespace": instance_namespace(spec, instance),
            "ptx": archs[instance.arch],
            "spills": instance.budget.get("spills", 0),
            "stack": instance.budget.get("stack", 0),
        }
        for instance in instances
    ]))
    inspections = [_inspect(ctx, library) for library in libraries]
    verdict = ctx.actions.declare_file(spec.name + ".gate.txt")
    _run_checker(ctx, ["--expect", expectations, "--report-to", verdict], inspections, verdict, "SpillGate", "Gating " + spec.name)
    grid = struct(
        archs = tuple([instance.arch for instance in instances]),
        expectations = expectations,
        inspections = tuple(inspections),
        verdict = verdict,
    )
    return [DefaultInfo(files = files), KernelsInfo(grids = depset([grid]))]

grid_objects = rule(
    implementation = _grid_objects_impl,
    attrs = {
        "checker": attr.label(executable = True, cfg = "exec"),
        "instances": attr.string_list(doc = "JSON, in the table's order, for every architecture."),
        "libraries": attr.label_list(cfg = _pinned_runtime, doc = "The cuda_library of each selected instance."),
        "names": attr.string_dict(doc = "The strings of the grid's spec."),
        "params": attr.string(doc = "JSON, as a list of pairs, because a JSON dict would be sorted."),
        "_archs": attr.label(default = "//tools/config:archs"),
    },
)
