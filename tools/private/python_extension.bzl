"""python_extension: one native module that exports nothing but its entry point."""

load("@rules_cc//cc:cc_binary.bzl", "cc_binary")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("//tools/config:python.bzl", "PythonInfo")
load("//tools/config:selected_archs.bzl", "ArchsInfo", "served_archs")
load("//tools/config:toolchains.bzl", "our_toolchains")
load(":files.bzl", "text_file")
load(":headers.bzl", "headers")
load(":providers.bzl", "ExtensionInfo", "KernelsInfo", "OutsideInfo", "built", "linked_aspect", "linked_outside", "linked_units")

visibility("//tools/...")

_OLDEST_ABI3 = "3.10"

def minor_version(python):
    """12 for "3.12"."""
    return int(python.partition(".")[2])

def _served_archs(ctx, units):
    """The architectures that the module has code for, each with whether PTX rides along."""
    plain = {arch: ptx for unit in built(units) if unit.plain for arch, ptx in unit.archs}
    in_grids = {arch: None for unit in built(units) if not unit.plain for arch in unit.archs}
    selected = ctx.attr._archs[ArchsInfo]
    if not units:
        return {}
    if not plain:
        return served_archs(ctx.label, selected, in_grids)

    # Sources that name their own architectures do not follow the selection, so nothing is refused here.
    chosen = served_archs(ctx.label, selected, selected.archs)
    return {arch: ptx for arch, ptx in chosen.items() if arch in in_grids} | plain

def _extension_impl(ctx):
    python = ctx.attr._python[PythonInfo].version
    if ctx.attr.abi3 and minor_version(python) < minor_version(ctx.attr.abi3):
        fail("\n%s uses the limited API of Python %s, so it cannot be built for Python %s." % (ctx.label, ctx.attr.abi3, python))
    units = linked_units(ctx.attr.library[0])
    linked = ctx.attr.interface[0][CcInfo].linking_context.linker_inputs.to_list()
    return [
        DefaultInfo(files = depset([ctx.file.library])),
        ExtensionInfo(
            abi3 = ctx.attr.abi3,
            archs = _served_archs(ctx, units),
            exports = ctx.attr.exports,
            is_placed = bool(ctx.attr.module),
            library = ctx.file.library,
            link_flags = ctx.attr.linkopts + [flag for library in linked for flag in library.user_link_flags],
            module = ctx.attr.module or ctx.label.name,
            outside = linked_outside([ctx.attr.library[0]]),
            suffix = ctx.attr.suffix,
        ),
        KernelsInfo(units = units),
    ]

_extension = rule(
    implementation = _extension_impl,
    attrs = {
        "abi3": attr.string(),
        "exports": attr.string_list(),
        "interface": attr.label(providers = [CcInfo], cfg = our_toolchains),
        "library": attr.label(allow_single_file = True, aspects = [linked_aspect], cfg = our_toolchains),
        "linkopts": attr.string_list(),
        "module": attr.string(),
        "suffix": attr.string(),
        "_archs": attr.label(default = "//tools/config:archs"),
        "_python": attr.label(default = "@pythons//:info"),
    },
)

def _pybind11_impl(ctx):
    # Two copies of pybind11 cannot share types, so a framework's own copy replaces ours.
    if any([library.has_pybind11 for library in linked_outside([ctx.attr.interface])]):
        return [CcInfo()]
    notices = [file for library in linked_outside([ctx.attr._pybind11]) for file in library.notices]
    return [ctx.attr._pybind11[CcInfo], OutsideInfo(has_pybind11 = True, notices = tuple(notices), preload = ())]

_pybind11 = rule(
    implementation = _pybind11_impl,
    attrs = {
        "interface": attr.label(aspects = [linked_aspect]),
        "_pybind11": attr.label(default = "//third_party:pybind11", aspects = [linked_aspect]),
    },
)

def _abi3(name, limited_api):
    if not limited_api:
        return ""
    if limited_api == True:
        return _OLDEST_ABI3
    if type(limited_api) != "string" or not limited_api.startswith("3.") or not limited_api[2:].isdigit():
        fail('\npython_extension %s: limited_api is %r, but must be True, False or a version such as "3.12".' % (name, limited_api))
    return limited_api

def python_extension(
        name,
        srcs = [],
        deps = [],
        copts = [],
        limited_api = False,
        module = None,
        hdrs = [],
        includes = [],
        defines = [],
        linkopts = [],
        exports = [],
        suffix = None,
        **kwargs):
    """Links a binding and the device code below it into one module.

    Args:
        name: The module's name. In a wheel with a `package`, the module goes into that package.
        srcs: The binding's C and C++ sources.
        deps: C++ libraries, grids and cuda_sources.
        copts: Flags for `srcs`.
        limited_api: Use CPython's limited API, and not pybind11. True for that of 3.10, or a version such as "3.12".
        module: The module's full dotted name, in place of `name`.
        hdrs: Whatever `srcs` include, of any kind.
        includes: Folders to search for headers, from the BUILD file's folder.
        defines: Macros for `srcs`, as NAME or NAME=VALUE.
        linkopts: Flags for the link.
        exports: Patterns of more symbols to export, for a library that ctypes loads.
        suffix: The end of the file's name, such as ".so". By default it names the Python that can load the module.
        **kwargs: As for any target.
    """
    abi3 = _abi3(name, limited_api)
    private = kwargs | {"tags": ["manual"], "visibility": ["//visibility:private"]}
    script, interface = name + ".exports", name + ".headers"
    symbols = ["PyInit_" + (module or name).rpartition(".")[2]] + exports
    text_file(name = script, path = name + ".lds", text = "{ global: %s; local: *; };\n" % "; ".join(symbols), **private)
    headers(name = interface, hdrs = hdrs, includes = includes, defines = defines, deps = deps, **private)
    api = [Label("//third_party:python_headers")]
    if not abi3:
        _pybind11(name = name + ".pybind11", interface = interface, **private)
        api.append(name + ".pybind11")

    has_c = type(srcs) == "list" and any([str(src).endswith(".c") for src in srcs])
    cc_binary(
        name = name + ".so",
        srcs = srcs,
        additional_linker_inputs = [script],
        copts = ([] if has_c else ["-std=c++20"]) + ["-fvisibility=" + ("default" if exports else "hidden")] + copts,
        linkopts = ["-Wl,--version-script=$(location %s)" % script] + select({
            Label("//tools/config:debug"): [],
            "//conditions:default": ["-Wl,--strip-all"],
        }) + linkopts,
        linkshared = True,
        local_defines = ["Py_LIMITED_API=0x03%s0000" % ("0%X" % minor_version(abi3))[-2:]] if abi3 else [],
        deps = [interface] + api,
        **private
    )
    _extension(
        name = name,
        abi3 = abi3,
        exports = exports,
        interface = interface,
        library = name + ".so",
        linkopts = linkopts,
        module = module,
        suffix = suffix,
        **kwargs
    )
