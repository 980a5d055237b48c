"""Works out where each file goes in a wheel, and the wheel's tag."""

load("//tools/config:python.bzl", "PythonInfo")
load(":files.bzl", "join_path", "path_from_package")
load(":providers.bzl", "ExtensionInfo")
load(":python_extension.bzl", "minor_version")

visibility("private")

def _path_in_wheel(ctx, file):
    path = path_from_package(ctx, file)
    if path == None:
        fail("\n%s is in srcs or data, but not below the BUILD file. extra_files takes files from anywhere." % file.short_path)

    # As in setuptools, the longest folder that holds the file decides.
    for package, folder in sorted(ctx.attr.package_dir.items(), key = lambda item: -len(item[1])):
        prefix = join_path(folder) + "/" if join_path(folder) else ""
        if path.startswith(prefix):
            return join_path(package.replace(".", "/"), path.removeprefix(prefix))
    if ctx.attr.package_dir:
        fail("\n%s is in srcs or data, but in no folder of package_dir." % file.short_path)
    return path

def module_path(ctx, extension):
    """The path in the wheel of a module, given its ExtensionInfo."""
    name = extension.module if extension.is_placed else ctx.attr.package + "." + extension.module
    suffix = extension.suffix or (".abi3.so" if extension.abi3 else ctx.attr._python[PythonInfo].suffix)
    return join_path(name.replace(".", "/")) + suffix

def wheel_files(ctx):
    """Lays out the wheel.

    Args:
        ctx: The context of the wheel's rule.

    Returns:
        Path in the wheel to File.
    """
    placed = [(_path_in_wheel(ctx, file), file) for file in ctx.files.srcs + ctx.files.data]
    for target, path in ctx.attr.extra_files.items():
        if len(target.files.to_list()) != 1:
            fail("\n%s is in extra_files, so it must be one file." % target.label)
        placed.append((path, target.files.to_list()[0]))
    placed += [(module_path(ctx, target[ExtensionInfo]), target[ExtensionInfo].library) for target in ctx.attr.extensions]
    files = {}
    for path, file in placed:
        if files.setdefault(path, file) != file:
            fail("\n%s and %s would both be %s in the wheel." % (files[path].short_path, file.short_path, path))

    # The runtime replaces a copy of itself among the sources, such as an editable install leaves there.
    return files | {join_path(ctx.attr.package.replace(".", "/"), "_runtime", file.basename): file for file in ctx.files.runtime}

def wheel_tag(ctx):
    """The wheel's tag. It is abi3 if every module is, from the newest Python that one of them needs.

    Args:
        ctx: The context of the wheel's rule.

    Returns:
        Such as "cp310-abi3-linux_x86_64".
    """
    floors = [target[ExtensionInfo].abi3 for target in ctx.attr.extensions]
    if not floors:
        return "py3-none-any"
    if all(floors):
        return "cp3%d-abi3-%s" % (max([minor_version(floor) for floor in floors]), ctx.attr.platform)
    return "cp3{0}-cp3{0}-{1}".format(minor_version(ctx.attr._python[PythonInfo].version), ctx.attr.platform)
