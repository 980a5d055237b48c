"""Gathers what a wheel's metadata is made from. Its own output is the PKG-INFO of a source distribution."""

load("//tools/config:flags.bzl", "FlagInfo")
load(":files.bzl", "join_path")

visibility("private")

MetadataInfo = provider("The sources of a wheel's metadata.", fields = {
    "inputs": "The files that `spec` names.",
    "spec": "A dict, as tools/wheel_packer/metadata.py reads it.",
})

def _local_version(ctx):
    given = ctx.attr._local_version[FlagInfo].value
    parts = given.lower().replace("-", ".").replace("_", ".").split(".") if given else []
    if not all([part.isalnum() for part in parts]):
        fail("\n--//:local_version is '%s', but must be letters and digits, joined by dots (PEP 440)." % given)
    return [str(int(part, 10)) if part.isdigit() else part for part in parts]

def _wheel_metadata_impl(ctx):
    named = {"pyproject": ctx.file.pyproject, "readme": ctx.file.readme, "version_file": ctx.file.version_file}
    licenses = {name: target.files.to_list()[0] for target, name in ctx.attr.licenses.items()}
    spec = {key: file.path if file else None for key, file in named.items()} | {
        "defaults": json.decode(ctx.attr.defaults),
        "folder": join_path(ctx.label.workspace_root, ctx.label.package),
        "licenses": {name: file.path for name, file in licenses.items()},
        "local_version": _local_version(ctx),
        "project": json.decode(ctx.attr.project),
    }
    inputs = [file for file in named.values() if file] + licenses.values() + ctx.files.documents

    spec_file = ctx.actions.declare_file(ctx.label.name + ".json")
    ctx.actions.write(spec_file, json.encode({"metadata": spec}))
    output = ctx.actions.declare_file(ctx.label.name + ".PKG-INFO")
    ctx.actions.run(
        executable = ctx.executable._packer,
        arguments = [spec_file.path, "--pkg-info", output.path],
        inputs = inputs + [spec_file],
        outputs = [output],
        mnemonic = "WheelMetadata",
    )
    return [DefaultInfo(files = depset([output])), MetadataInfo(inputs = inputs, spec = spec)]

wheel_metadata = rule(
    implementation = _wheel_metadata_impl,
    attrs = {
        "defaults": attr.string(doc = "JSON: keys of [project] for where nothing else gives them."),
        "documents": attr.label_list(allow_files = True, doc = "Files that pyproject.toml may name."),
        "licenses": attr.label_keyed_string_dict(allow_files = True, doc = "Text to its name in the wheel."),
        "project": attr.string(doc = "JSON: keys of [project] that replace those of pyproject.toml."),
        "pyproject": attr.label(allow_single_file = True),
        "readme": attr.label(allow_single_file = True),
        "version_file": attr.label(allow_single_file = True),
        "_local_version": attr.label(default = "//:local_version"),
        "_packer": attr.label(default = "//tools/wheel_packer", executable = True, cfg = "exec"),
    },
)
