"""cython_extension: a .pyx file, translated by a pinned Cython and linked as a python_extension."""

load(":python_extension.bzl", "python_extension")

visibility("//tools/...")

_SUFFIXES = {"c": ".c", "c++": ".cc"}

def _translate_impl(ctx):
    cython = ctx.attr.cython[DefaultInfo].default_runfiles.files
    markers = [file for file in cython.to_list() if file.path.endswith("/Cython/__init__.py")]
    if not markers:
        fail("\n%s was given as `cython`, but does not hold the package Cython." % ctx.attr.cython.label)
    arguments = ctx.actions.args()
    arguments.add_all(["--site", markers[0].dirname.rpartition("/")[0], "--module", ctx.attr.module])
    arguments.add_all(["--source", ctx.file.src, "--output", ctx.outputs.out])
    arguments.add_all(ctx.files.pxds, before_each = "--declarations")
    folder = "/".join([ctx.label.workspace_root or ".", ctx.label.package])
    arguments.add_all(ctx.attr.includes, format_each = "--include=" + folder + "/%s")
    arguments.add("--").add_all(ctx.attr.flags)
    ctx.actions.run(
        executable = ctx.executable._runner,
        arguments = [arguments],
        inputs = depset([ctx.file.src] + ctx.files.pxds, transitive = [cython]),
        outputs = [ctx.outputs.out],
        mnemonic = "Cythonize",
        progress_message = "Translating " + ctx.file.src.short_path,
    )

_translate = rule(
    implementation = _translate_impl,
    attrs = {
        "cython": attr.label(cfg = "exec"),
        "flags": attr.string_list(),
        "includes": attr.string_list(),
        "module": attr.string(),
        "out": attr.output(),
        "pxds": attr.label_list(allow_files = True),
        "src": attr.label(allow_single_file = [".py", ".pyx"]),
        "_runner": attr.label(default = "//tools/cython:translate", executable = True, cfg = "exec"),
    },
)

def cython_extension(
        name,
        src,
        module = None,
        pxds = [],
        language = "c++",
        directives = {},
        cython = Label("//third_party:cython"),
        srcs = [],
        includes = [],
        copts = [],
        **kwargs):
    """Builds one Cython module.

    Args:
        name: The module's full dotted name.
        src: The .pyx file. It may have any name, and may be a `select`.
        module: The module's full dotted name, in place of `name`.
        pxds: The .pxd and .pxi files that it may use.
        language: "c++" or "c".
        directives: Cython's compiler directives, such as {"boundscheck": False}.
        cython: The Cython to run.
        srcs: C and C++ sources to link in.
        includes: Folders to search for headers and for `pxds`, from the BUILD file's folder.
        copts: Flags for the C or C++ compiler.
        **kwargs: The other attributes of python_extension.
    """
    if language not in _SUFFIXES:
        fail("\ncython_extension %s: language is %r, but must be 'c++' or 'c'." % (name, language))
    generated = name + ".cython" + _SUFFIXES[language]
    settings = {"language_level": 3} | directives
    _translate(
        name = name + ".cython",
        src = src,
        out = generated,
        cython = cython,
        flags = (["--cplus"] if language == "c++" else []) + ["--directive=%s=%s" % item for item in settings.items()],
        includes = includes,
        module = module or name,
        pxds = pxds,
        tags = ["manual"],
        testonly = kwargs.get("testonly"),
        visibility = ["//visibility:private"],
    )

    # The generated file lies elsewhere, but `cdef extern from "x.h"` means a header beside the .pyx file.
    beside = [native.package_relative_label(src).name.rpartition("/")[0] or "."] if type(src) == "string" else []
    python_extension(
        name = name,
        srcs = [generated] + srcs,
        # Cython's code counts on these, since Python's own compiler flags have them.
        copts = ["-fwrapv", "-fno-strict-aliasing"] + copts,
        includes = includes + beside,
        module = module or name,
        **kwargs
    )
