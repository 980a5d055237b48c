"""Finds the operators of a family, so that a new one needs no entry outside its own folder."""

load("@rules_cc//cc:cc_library.bzl", "cc_library")

visibility("//kernels/...")

def operator_family(name, visibility, shared = []):
    """A library of all operators in the folders below this package, and a header `<name>.h` that declares them.

    Each folder must have an `op.h`, in a library that is named after the folder and visible here.

    Args:
        name: Of the library and the header.
        visibility: Of the library.
        shared: The folders that hold shared code and no operator.
    """
    folders = ["%s/%s" % (native.package_name(), each) for each in native.subpackages(include = ["*"], exclude = shared)]
    native.genrule(
        name = name + "_header",
        outs = [name + ".h"],
        cmd = "printf '#include \"%%s/op.h\"\\n' %s > $@" % " ".join(folders),
        visibility = ["//visibility:private"],
    )
    cc_library(
        name = name,
        hdrs = [name + ".h"],
        visibility = visibility,
        deps = ["//" + folder for folder in folders],
    )
