"""cuda_sources: plain .cu files, with one compile for each, behind the spill gate."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cuda//cuda:defs.bzl", "cuda_library")
load("//tools/config:archs.bzl", "parse_arch_list")
load("//tools/config:gencode.bzl", "fixed_gencode", "selected_gencode")
load("//tools/config:selected_archs.bzl", "ArchsInfo")
load("//tools/config:toolchains.bzl", "our_toolchains")
load(":files.bzl", "join_path", "with_cuda")
load(":gate.bzl", "COMPILE_TAGS", "gated_unit", "mode_copts")
load(":headers.bzl", "headers")
load(":providers.bzl", "KernelsInfo")
load(":spill_test.bzl", "CHECKER", "spill_test")

visibility("//tools/...")

# `kernel-grid accept-spills` writes this file beside the BUILD file.
_ACCEPTED_SPILLS = "accepted_spills.json"

# The options that hand the next word to another program.
_PASSING_ON = ["--compiler-options", "--ptxas-options", "-Xcicc", "-Xcompiler", "-Xptxas"]

def _cuda_objects_impl(ctx):
    if not ctx.attr.libraries:
        return [KernelsInfo(units = depset([struct(archs = ())])), OutputGroupInfo(gate_inputs = [])]
    archs = json.decode(ctx.attr.archs) or ctx.attr._archs[ArchsInfo].archs
    name = ctx.label.name.removesuffix(".objects")
    expected = [{"name": name, "plain": True}]
    unit = gated_unit(ctx, name, ctx.attr.libraries, archs.items(), expected, ctx.files.accepted, plain = True)
    return [
        DefaultInfo(files = depset(transitive = [library[OutputGroupInfo].pic_objects for library in ctx.attr.libraries])),
        KernelsInfo(units = depset([unit])),
        OutputGroupInfo(gate_inputs = [unit.expectations] + list(unit.inspections)),
    ]

# `kernel-grid accept-spills` finds these targets by the name of this rule.
plain_cuda_objects = rule(
    implementation = _cuda_objects_impl,
    attrs = {
        "accepted": attr.label_list(allow_files = True),
        "archs": attr.string(doc = "JSON: architecture to whether PTX rides along. Empty for the selected ones."),
        "checker": attr.label(executable = True, cfg = "exec"),
        "libraries": attr.label_list(cfg = our_toolchains, doc = "The cuda_library of each source."),
        "_archs": attr.label(default = "//tools/config:archs"),
    },
)

def _sets(copts, options):
    """Whether a flag for nvcc itself starts with one of the options. A select cannot be looked into."""
    flags = copts if type(copts) == "list" else []
    return any([flag.startswith(options) and previous not in _PASSING_ON for flag, previous in zip(flags, [""] + flags)])

def cuda_sources(
        name,
        srcs,
        hdrs = [],
        includes = [],
        defines = [],
        copts = [],
        ptxasopts = [],
        archs = [],
        deps = [],
        tags = [],
        testonly = None,
        visibility = None):
    """Compiles each .cu file once, for all architectures together.

    Args:
        name: A C++ library with the objects. `<name>_spill_test` gates it.
        srcs: The .cu files, as a plain list.
        hdrs: Whatever they include, of any kind. Targets that depend on this one see these too.
        includes: Folders to search for headers, from the BUILD file's folder. Dependents get them too.
        defines: Macros, as NAME or NAME=VALUE. Dependents get them too.
        copts: nvcc flags.
        ptxasopts: ptxas flags.
        archs: Compile for exactly these architectures, whatever the build selects.
        deps: C++ libraries.
        tags: For the library and its test.
        testonly: As for any target.
        visibility: Of the library.
    """
    own_archs, error = parse_arch_list(" ".join(archs)) if archs else ({}, None)
    if type(srcs) != "list" or not srcs:
        error = "srcs must be a list of .cu files, and not empty"
    if error:
        fail("\ncuda_sources %s: %s" % (native.package_relative_label(name), error))

    common = {"testonly": testonly, "visibility": ["//visibility:private"]}
    interface = name + ".headers"
    headers(name = interface, hdrs = hdrs, includes = includes, defines = defines, deps = deps, tags = ["manual"], **common)
    gencode = fixed_gencode(own_archs) if own_archs else selected_gencode()
    standard = [] if _sets(copts, ("-std", "--std")) else ["-std=c++20"]

    # nvcc warns of a second -O, so a level in `copts` replaces that of the build mode.
    features = ["-fastbuild", "-opt"] if _sets(copts, ("-O", "--optimize")) else []
    libraries = []
    for src in srcs:
        label = native.package_relative_label(src)
        path = join_path(label.package if label.package != native.package_name() else "", label.name)
        libraries.append("%s.%s" % (name, path.replace("/", ".")))

        # nvcc would put a hash of the source's absolute path into the names of internal symbols.
        origin = "-Xcudafe=--orig_src_path_name=" + join_path(native.package_name(), libraries[-1]).replace(" ", "_")
        cuda_library(
            name = libraries[-1],
            srcs = [src],
            archs = gencode.archs,
            copts = ["--objdir-as-tempdir", origin] + mode_copts() + gencode.copts + standard + copts,
            features = features,
            ptxasopts = ptxasopts,
            deps = [interface] + gencode.deps,
            tags = COMPILE_TAGS,
            **common
        )
    plain_cuda_objects(
        name = name + ".objects",
        accepted = native.glob([_ACCEPTED_SPILLS], allow_empty = True),
        archs = json.encode(own_archs),
        checker = CHECKER,
        libraries = with_cuda(libraries),
        tags = ["manual"],
        **common
    )
    cc_library(
        name = name,
        srcs = [name + ".objects"],
        # An object may hold nothing but registrations, such as those of TORCH_LIBRARY, which no other object refers to.
        alwayslink = True,
        linkstatic = True,
        deps = [interface, Label("//third_party:cudart")],
        tags = tags,
        testonly = testonly,
        visibility = visibility,
    )
    spill_test(name = name + "_spill_test", target = name, tags = tags)
