"""python_tool: a program of the rules, run by the host's python3.

A py_binary would run on the Python toolchain of the module that depends on ours, which may be too old or be missing.
"""

load(":python.bzl", "PythonInfo")

visibility("//tools/...")

# An action's tool has its runfiles beside it. A tool that another program runs lies within that one's runfiles.
_SCRIPT = """\
#!/bin/sh
runfiles=$0.runfiles
[ -d "$runfiles" ] || runfiles=$(dirname "$0")/{up}
exec '{python}' -I -B -c '
import os, runpy, sys
runfiles = os.path.abspath(sys.argv.pop(1))
sys.path[:0] = [os.path.join(runfiles, folder) for folder in {imports}]
runpy.run_path(os.path.join(runfiles, "{main}"), run_name="__main__")
' "$runfiles" "$@"
"""

def _in_runfiles(ctx, file):
    return file.short_path.removeprefix("../") if file.short_path.startswith("../") else ctx.workspace_name + "/" + file.short_path

def _python_tool_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name)
    main = _in_runfiles(ctx, ctx.file.main)
    package_parent = [main.rsplit("/", 2)[0]] if ctx.file.main.basename == "__main__.py" else []
    ctx.actions.write(script, is_executable = True, content = _SCRIPT.format(
        imports = json.encode(package_parent + [library.label.repo_name for library in ctx.attr.libraries]),
        main = main,
        python = ctx.attr._python[PythonInfo].executable,
        up = "/".join([".."] * _in_runfiles(ctx, script).count("/")),
    ))
    return DefaultInfo(executable = script, runfiles = ctx.runfiles(ctx.files.main + ctx.files.srcs + ctx.files.libraries + ctx.files.data))

python_tool = rule(
    implementation = _python_tool_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "libraries": attr.label_list(doc = "Python packages, each at the top of its repository."),
        "main": attr.label(allow_single_file = [".py"], doc = "If it is __main__.py, its folder can be imported by name."),
        "srcs": attr.label_list(allow_files = [".py"]),
        "_python": attr.label(default = "@pythons//host:info"),
    },
    executable = True,
)
