"""A library of headers, search paths and macros, for code that was not written with Bazel in mind.

Unlike cc_library it takes files of any kind, allows "." as a search path, and passes each macro on as it is written.
"""

load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load(":files.bzl", "join_path")

visibility("private")

def _headers_impl(ctx):
    folders = []
    for include in ctx.attr.includes:
        if include.startswith("/"):
            fail("\n%s is in includes, which takes folders relative to the BUILD file." % include)
        source = join_path(ctx.label.workspace_root, ctx.label.package, include)
        folders += [source or ".", join_path(ctx.bin_dir.path, source)]
    own = CcInfo(compilation_context = cc_common.create_compilation_context(
        defines = depset(ctx.attr.defines),
        headers = depset(ctx.files.hdrs),
        includes = depset(folders),
        quote_includes = depset([ctx.label.workspace_root or ".", join_path(ctx.bin_dir.path, ctx.label.workspace_root)]),
    ))
    return [cc_common.merge_cc_infos(direct_cc_infos = [own], cc_infos = [dep[CcInfo] for dep in ctx.attr.deps])]

headers = rule(
    implementation = _headers_impl,
    attrs = {
        "defines": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "hdrs": attr.label_list(allow_files = True),
        "includes": attr.string_list(),
    },
)
