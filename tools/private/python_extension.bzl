"""python_extension: one native module that exports nothing but its entry point."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("//tools/config:archs.bzl", "dotted")
load("//tools/config:selected_archs.bzl", "ArchsInfo")
load(":files.bzl", "text_file")
load(":providers.bzl", "ExtensionInfo", "KernelsInfo", "kernels_aspect", "linked_grids")

visibility("//tools/...")

def _extension_impl(ctx):
    grids = linked_grids(ctx.attr.library)
    served = {arch: None for grid in grids.to_list() for arch in grid.archs}
    for arch in ctx.attr._archs[ArchsInfo].archs:
        if arch not in served:
            fail("\n%s would hold no kernel for %s, which was asked for: no row of its grids can be built for it." %
                 (ctx.label, dotted(arch)))
    return [
        DefaultInfo(files = depset([ctx.file.library])),
        ExtensionInfo(library = ctx.file.library, limited_api = ctx.attr.limited_api, module = ctx.label.name),
        KernelsInfo(grids = grids),
    ]

_extension = rule(
    implementation = _extension_impl,
    attrs = {
        "library": attr.label(allow_single_file = True, aspects = [kernels_aspect]),
        "limited_api": attr.bool(),
        "_archs": attr.label(default = "//tools/config:archs"),
    },
)

def python_extension(name, srcs, deps = [], copts = [], limited_api = False, **kwargs):
    """Links a binding and the grids below it into one module.

    Args:
        name: The module's name.
        srcs: The binding's C++ sources.
        deps: C++ libraries and grids.
        copts: Flags for `srcs`.
        limited_api: Use CPython's limited API of 3.10, and not pybind11.
        **kwargs: As for any target.
    """
    private = kwargs | {"tags": ["manual"], "visibility": ["//visibility:private"]}
    exports = name + ".exports"
    text_file(name = exports, path = name + ".lds", text = "{ global: PyInit_%s; local: *; };\n" % name, **private)
    api = Label("//third_party:python_headers" if limited_api else "//third_party:pybind11")
    cc_binary(
        name = name + ".so",
        srcs = srcs,
        additional_linker_inputs = [exports],
        copts = ["-std=c++20", "-fvisibility=hidden"] + copts,
        linkopts = ["-Wl,--version-script=$(location %s)" % exports] + select({
            Label("//tools/config:debug"): [],
            "//conditions:default": ["-Wl,--strip-all"],
        }),
        linkshared = True,
        local_defines = ["Py_LIMITED_API=0x030A0000"] if limited_api else [],
        deps = deps + [name + ".api"],
        **private
    )

    # In a library of its own, so that `deps` may name the same library.
    cc_library(name = name + ".api", deps = [api], **private)
    _extension(name = name, library = name + ".so", limited_api = limited_api, **kwargs)
