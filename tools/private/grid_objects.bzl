"""Collects the objects of a grid's selected instances, writes their table, and declares their gate."""

load("//tools/config:cuda_version.bzl", "CudaVersionInfo")
load("//tools/config:selected_archs.bzl", "ArchsInfo")
load("//tools/config:toolchains.bzl", "our_toolchains")
load(":budget.bzl", "allowed")
load(":codegen.bzl", "instance_name", "instance_namespace", "table_source")
load(":gate.bzl", "gated_unit")
load(":providers.bzl", "KernelsInfo")

visibility("private")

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
        return [DefaultInfo(files = files), KernelsInfo(units = depset([struct(archs = ())]))]

    expected = [
        {
            "arch": "sm_" + instance.arch,
            "kernels": instance.kernels,
            "name": "%s.%s" % (spec.name, instance.row),
            "namespace": instance_namespace(spec, instance),
            "ptx": archs[instance.arch],
        } | allowed(instance.budget, ctx.attr._cuda_version[CudaVersionInfo].version)
        for instance in instances
    ]
    unit = gated_unit(ctx, spec.name, libraries, [instance.arch for instance in instances], expected)
    return [DefaultInfo(files = files), KernelsInfo(units = depset([unit]))]

grid_objects = rule(
    implementation = _grid_objects_impl,
    attrs = {
        "checker": attr.label(executable = True, cfg = "exec"),
        "instances": attr.string_list(doc = "JSON, in the table's order, for every architecture."),
        "libraries": attr.label_list(cfg = our_toolchains, doc = "The cuda_library of each selected instance."),
        "names": attr.string_dict(doc = "The strings of the grid's spec."),
        "params": attr.string(doc = "JSON, as a list of pairs, because a JSON dict would be sorted."),
        "_archs": attr.label(default = "//tools/config:archs"),
        "_cuda_version": attr.label(default = "//tools/config:cuda_version"),
    },
)
