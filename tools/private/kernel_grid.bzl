"""kernel_grid: one cuda_library for each row and architecture, and the table that lists them."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")
load("@rules_cuda//cuda:defs.bzl", "cuda_library")
load("//tools/config:archs.bzl", "ARCHS")
load("//tools/config:gencode.bzl", "one_gencode")
load(":codegen.bzl", "instance_name", "instance_source", "table_header")
load(":files.bzl", "text_file", "when", "with_cuda")
load(":gate.bzl", "COMPILE_TAGS", "mode_copts")
load(":grid_objects.bzl", "grid_objects")
load(":instances.bzl", "expand", "is_identifier")
load(":spill_test.bzl", "CHECKER", "spill_test")

visibility("//tools/...")

_COPTS = ["-std=c++20", "--compress-mode=size", "-Xfatbin=-compress-all", "--objdir-as-tempdir"]

# The primitives that our kernels share use Ampere's warp reductions, so none of our wheels can serve an older GPU.
_OUR_MIN_ARCH = "8.0"

def _compile(name, spec, instance, copts, ptxasopts, deps, testonly):
    common = {"testonly": testonly, "visibility": ["//visibility:private"]}
    text_file(name = name + "_source", path = name + ".cu", text = instance_source(spec, instance), tags = ["manual"], **common)
    gencode = one_gencode(instance.arch)
    cuda_library(
        name = name,
        srcs = [name + "_source"],
        archs = gencode.archs,
        # nvcc puts a hash of the source's absolute path into the names of internal symbols, such as libcu++'s.
        copts = _COPTS + ["-Xcudafe=--orig_src_path_name=%s.cu" % name] + mode_copts() + gencode.copts + copts + instance.copts,
        host_copts = ["-fvisibility=hidden"],
        ptxasopts = ptxasopts + instance.ptxasopts,
        deps = deps + gencode.deps,
        tags = COMPILE_TAGS,
        **common
    )

def _selected_libraries(name, instances, condition):
    libraries = []
    for arch in ARCHS:
        labels = ["%s.%s" % (name, instance_name(instance)) for instance in instances if instance.arch == arch]
        if labels:
            libraries += when(condition + arch, labels)
    return libraries

def kernel_grid(
        name,
        namespace,
        params,
        rows,
        args,
        args_header,
        launcher,
        launcher_header,
        kernels = [],
        deps = [],
        host_deps = [],
        sweep_rows = [],
        copts = [],
        ptxasopts = [],
        cub_kernels = False,
        tags = [],
        testonly = None,
        visibility = None,
        min_arch = None):
    """Compiles a launcher template once for each row and architecture.

    Args:
        name: A C++ library with the table, whose header is `<name>.h`. `<name>_spill_test` gates it.
        namespace: The table is in `<namespace>::<name>`.
        params: Name to kind: "int", "bool", the qualified name of an enum, or a dict from short names to C++ types.
        rows: Dicts that give every parameter, and any row options.
        args: The qualified name of the launcher's argument struct.
        args_header: The plain C++ header that declares it, and the enums.
        launcher: The qualified name of `template <class Config> cudaError_t f(const Args&, cudaStream_t)`.
        launcher_header: The header that defines it.
        kernels: The unqualified names of the kernels that each row instantiates.
        deps: The libraries that hold `launcher_header`.
        host_deps: The libraries that hold `args_header`.
        sweep_rows: More rows, built only under --config=sweep.
        copts: nvcc flags for every row.
        ptxasopts: ptxas flags for every row.
        cub_kernels: Whether the launcher calls CUB's device-wide algorithms.
        tags: For the library and its test.
        testonly: As for any target.
        visibility: Of the library.
        min_arch: The oldest GPU that any row can be built for, such as "8.0", which is the default in our kernels/.
    """
    if not min_arch and native.module_name() == "deep_select" and native.package_name().startswith("kernels/"):
        min_arch = _OUR_MIN_ARCH
    expanded, error = expand(params, rows + sweep_rows, kernels, min_arch)
    if not all([is_identifier(part) for part in namespace.split("::") + [name]]):
        error = "'%s::%s' is not a C++ namespace" % (namespace, name)
    if error:
        fail("\nkernel_grid %s: %s" % (native.package_relative_label(name), error))
    shipped = [instance for row in expanded[:len(rows)] for instance in row]
    candidates = [instance for row in expanded[len(rows):] for instance in row]

    names = {
        "args": args.removeprefix("::"),
        "header": (native.package_name() + "/%s.h" % name).lstrip("/"),
        "name": name,
        "namespace": "%s::%s" % (namespace, name),
    }
    spec = struct(
        args_header = args_header,
        cub_kernels = cub_kernels,
        launcher = launcher.removeprefix("::"),
        launcher_header = launcher_header,
        params = params,
        **names
    )
    private = {"tags": ["manual"], "testonly": testonly, "visibility": ["//visibility:private"]}
    device_deps = {native.package_relative_label(dep): None for dep in deps + host_deps + [Label("//third_party:cudart")]}
    cc_library(name = name + ".device_deps", deps = device_deps.keys(), **private)
    for instance in shipped + candidates:
        instance_deps = [name + ".device_deps", Label("//kernels/common/grid:arch")]
        _compile("%s.%s" % (name, instance_name(instance)), spec, instance, copts, ptxasopts, instance_deps, testonly)

    grid_objects(
        name = name + ".objects",
        checker = CHECKER,
        instances = [json.encode(i) for i in shipped] + when("sweep", [json.encode(i) for i in candidates]),
        libraries = _selected_libraries(name, shipped, "sm_") + _selected_libraries(name, candidates, "sweep_sm_"),
        names = names,
        params = json.encode(params.items()),
        **private
    )
    text_file(name = name + ".header", path = name + ".h", text = table_header(spec), **private)
    cc_library(
        name = name,
        srcs = [name + ".objects"],
        hdrs = [name + ".header"],
        copts = ["-std=c++20"],
        deps = host_deps + [Label("//kernels/common/grid")],
        implementation_deps = with_cuda([name + ".device_deps"]),
        linkstatic = True,
        tags = tags,
        testonly = testonly,
        visibility = visibility,
    )
    spill_test(name = name + "_spill_test", target = name, tags = tags)
