"""A grid of 80 rows that is expanded but never compiled."""

load("//tools:defs.bzl", "grid", "kernel_grid")
load("//tools/private:files.bzl", "text_file")

def large_grid(name):
    """Declares the grid, and `<name>.libraries`, a JSON list of the cuda_library targets that it made."""
    shared = {"dtype": ["kHalf", "kFloat"], "k": [512, 1024, 2048, 4096], "sorted": [False, True]}
    portable = grid.product(grid.zip(threads = [128, 256, 512, 1024], blocks = [1, 1, 1, 1]), **shared)
    clustered = grid.product(threads = [512], blocks = [4, 8], **shared)
    kernel_grid(
        name = name,
        namespace = "tests",
        params = {"dtype": "tests::DType", "k": "int", "threads": "int", "blocks": "int", "sorted": "bool"},
        rows = grid.exclude(grid.exclude(portable, threads = 128, sorted = True), threads = 1024, sorted = True) +
               grid.update(clustered, archs = ["9.0a", "10.0a"], tunings = {"10.0a": {"ptxasopts": ["-maxrregcount=64"]}}),
        args = "tests::Args",
        args_header = "args.h",
        launcher = "tests::launch",
        launcher_header = "launch.cuh",
        kernels = ["kernel"],
        ptxasopts = ["-O2"],
        tags = ["manual"],
    )
    text_file(name = name + ".libraries", path = "libraries.json", text = json.encode({
        rule["name"]: {"ptxasopts": rule["ptxasopts"], "source": native.existing_rule(rule["name"] + "_source")["text"]}
        for rule in native.existing_rules().values()
        if rule["kind"] == "cuda_library"
    }))
