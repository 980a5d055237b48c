"""Packs a wheel, and lets it through the gate."""

load("//tools/config:archs.bzl", "ARCHS", "dotted")
load("//tools/config:cuda_version.bzl", "CudaVersionInfo")
load("//tools/config:flags.bzl", "FlagInfo")
load(":files.bzl", "join_path")
load(":providers.bzl", "ExtensionInfo", "KernelsInfo", "built")
load(":wheel_contents.bzl", "module_path", "wheel_files", "wheel_tag")
load(":wheel_metadata.bzl", "MetadataInfo")

visibility("private")

def _write_json(ctx, suffix, value):
    file = ctx.actions.declare_file(ctx.label.name + suffix)
    ctx.actions.write(file, json.encode(value))
    return file

def _file_name(metadata, tag):
    """The wheel's name, or None if only the packer can tell it, by reading a file or by normalising the version."""
    project = metadata["defaults"] | metadata["project"]
    if metadata["pyproject"] or metadata["version_file"] or not project["version"].replace(".", "").isalnum():
        return None
    version = "+".join([part for part in (project["version"], ".".join(metadata["local_version"])) if part])
    return "%s-%s-%s.whl" % (project["name"].lower().replace("-", "_").replace(".", "_"), version, tag)

def _release(ctx, ungated, name_file, file_name, verdicts):
    """Copies the wheel once the verdicts are in, so that one over budget never appears in the target's folder.

    Bazel empties that folder each time, so it never holds an older wheel. A wheel whose name is known also gets a file
    of its own, which other rules can take as such.
    """
    folder = ctx.actions.declare_directory(ctx.label.name)
    files = [ctx.actions.declare_file("%s.file/%s" % (ctx.label.name, file_name))] if file_name else []
    ctx.actions.run_shell(
        command = 'cp "$1" "$3/$(cat "$2")"' + (' && cp "$1" "$4"' if files else ""),
        arguments = [file.path for file in [ungated, name_file, folder] + files],
        inputs = [ungated, name_file] + verdicts,
        outputs = [folder] + files,
        mnemonic = "GatedWheel",
        # From a cache Bazel would fetch only the target's default output, and leave the folder empty.
        execution_requirements = {"no-cache": ""},
    )
    return files[0] if files else folder

def _declared(ctx, spec, extensions):
    """What the wheel's test should find."""
    return _write_json(ctx, ".declared.json", spec | {
        "data": [file.path for file in ctx.files.data + ctx.files.extra_files],
        "max_megabytes": ctx.attr.max_megabytes,
        "modules": [
            {
                "cubins": [arch for unit in built(target[KernelsInfo].units) if not unit.plain for arch in unit.archs],
                "entry_point": "PyInit_" + extension.module.rpartition(".")[2],
                "exports": extension.exports,
                "link_flags": extension.link_flags,
                "path": module_path(ctx, extension),
                "plain_archs": [arch for unit in built(target[KernelsInfo].units) if unit.plain for arch, _ in unit.archs],
                "preload": [pair for library in extension.outside for pair in library.preload],
            }
            for target, extension in zip(ctx.attr.extensions, extensions)
        ],
    })

def _gated_wheel_impl(ctx):
    extensions = [target[ExtensionInfo] for target in ctx.attr.extensions]
    units = depset(transitive = [target[KernelsInfo].units for target in ctx.attr.extensions])
    archs = {arch: ptx for extension in extensions for arch, ptx in extension.archs.items()}
    linked_notices = [file for extension in extensions for library in extension.outside for file in library.notices]
    notices = depset((ctx.files._notices if extensions else []) + linked_notices + ctx.files.notices).to_list()
    files = wheel_files(ctx)
    metadata = ctx.attr.metadata[MetadataInfo]
    toolkit = ctx.attr._cuda_version[CudaVersionInfo].local_version if archs else ""
    spec = {
        "cuda_archs": [dotted(arch, archs[arch]) for arch in ARCHS if arch in archs],
        "files": {path: file.path for path, file in files.items()},
        "metadata": metadata.spec | {"local_version": ([toolkit] if toolkit else []) + metadata.spec["local_version"]},
        "notices": [file.path for file in notices],
        "package": join_path(ctx.attr.package.replace(".", "/")),
        "package_dir": ctx.attr.package_dir,
        "tag": wheel_tag(ctx),
    }
    spec_file = _write_json(ctx, ".spec.json", spec)
    ungated = ctx.actions.declare_file(ctx.label.name + ".ungated.zip")
    name_file = ctx.actions.declare_file(ctx.label.name + ".name.txt")
    ctx.actions.run(
        executable = ctx.executable._packer,
        arguments = [spec_file.path, "--wheel", ungated.path, "--name-to", name_file.path],
        inputs = [spec_file] + files.values() + notices + metadata.inputs,
        outputs = [ungated, name_file],
        mnemonic = "PyWheel",
        progress_message = "Packing %{label}",
    )
    verdicts = [unit.verdict for unit in built(units)] if ctx.attr._spill_gate[FlagInfo].value else []
    wheel = _release(ctx, ungated, name_file, _file_name(spec["metadata"], spec["tag"]), verdicts)
    return [
        DefaultInfo(files = depset([wheel]), runfiles = ctx.runfiles([wheel])),
        KernelsInfo(units = units),
        OutputGroupInfo(declared = [_declared(ctx, spec, extensions)], spec = [spec_file], ungated = [ungated]),
    ]

gated_wheel = rule(
    implementation = _gated_wheel_impl,
    attrs = {
        "data": attr.label_list(allow_files = True),
        "extensions": attr.label_list(providers = [ExtensionInfo]),
        "extra_files": attr.label_keyed_string_dict(allow_files = True),
        "max_megabytes": attr.string(doc = "A number. Rules have no attribute for one with a fraction."),
        "metadata": attr.label(providers = [MetadataInfo]),
        "notices": attr.label_list(allow_files = True),
        "package": attr.string(),
        "package_dir": attr.string_dict(),
        "platform": attr.string(),
        "runtime": attr.label_list(allow_files = True),
        "srcs": attr.label_list(allow_files = True),
        "_cuda_version": attr.label(default = "//tools/config:cuda_version"),
        "_notices": attr.label(default = "//third_party:NOTICES.txt", allow_files = True),
        "_packer": attr.label(default = "//tools/wheel_packer", executable = True, cfg = "exec"),
        "_python": attr.label(default = "@pythons//:info"),
        "_spill_gate": attr.label(default = "//:spill_gate"),
    },
)
