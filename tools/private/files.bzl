"""Small rules and helpers that the macros share."""

visibility(["//tests/...", "//tools/..."])

def _text_file_impl(ctx):
    file = ctx.actions.declare_file(ctx.attr.path)
    ctx.actions.write(file, ctx.attr.text)
    return DefaultInfo(files = depset([file]))

text_file = rule(implementation = _text_file_impl, attrs = {"path": attr.string(), "text": attr.string()})

def _quote(word):
    return "'%s'" % word.replace("'", "'\\''")

def command_script(ctx, words, runfiles):
    """The DefaultInfo of an executable that runs a command in its runfiles, with its own arguments appended.

    Args:
        ctx: The rule's context.
        words: The command: strings and Files.
        runfiles: What it needs, beside the Files in `words`.

    Returns:
        DefaultInfo
    """
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    line = " ".join([_quote(word if type(word) == "string" else word.short_path) for word in words])
    ctx.actions.write(script, '#!/bin/sh\nexec %s "$@"\n' % line, is_executable = True)
    files = [word for word in words if type(word) == "File"]
    return DefaultInfo(executable = script, runfiles = runfiles.merge(ctx.runfiles(files)))

def when(condition, value):
    """`value`, a list, if a condition of //tools/config holds."""
    return select({Label("//tools/config:" + condition): value, "//conditions:default": []})

def with_cuda(value, otherwise = []):
    """`value`, unless the build is for the CPU only."""
    return select({Label("//:cuda_enabled"): value, "//conditions:default": otherwise})

def join_path(*parts):
    """Joins relative paths, without empty or "." components. The root is the empty string."""
    return "/".join([name for part in parts for name in part.split("/") if name not in ("", ".")])

def path_from_package(ctx, file):
    """A file's path from the folder of the rule's BUILD file, generated or not. None if it lies elsewhere."""
    folder = join_path(file.root.path, ctx.label.workspace_root, ctx.label.package)
    if file.owner.repo_name != ctx.label.repo_name or (folder and not file.path.startswith(folder + "/")):
        return None
    return file.path.removeprefix(folder + "/")
