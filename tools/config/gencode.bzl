"""How a cuda_library is told its architectures.

rules_cuda 0.3.0 does not know 11.0, and takes no -gencode among its flags. nvcc reads that one's from a file instead.
"""

load(":archs.bzl", "ARCHS", "capability")

_THROUGH_FILE = [arch for arch in ARCHS if capability(arch) == 110]

GENCODE_FILES = {
    "%s_%s.inc" % (code, arch): "-gencode=arch=compute_{0},code={1}_{0}\n".format(arch, code)
    for arch in _THROUGH_FILE
    for code in ("compute", "sm")
}

def _attributes(archs):
    codes = {arch: ["sm_" + arch] + (["compute_" + arch] if ptx else []) for arch, ptx in archs.items()}
    files = [code for arch in archs if arch in _THROUGH_FILE for code in codes[arch]]
    return {
        "archs": ["compute_%s:%s" % (arch, ",".join(codes[arch])) for arch in archs if arch not in _THROUGH_FILE],
        "copts": ["--options-file=%s/%s.inc" % (Label("@cuda_gencode").workspace_root, code) for code in files],
    }

def _deps(archs):
    return [Label("@cuda_gencode//:files")] if any([arch in _THROUGH_FILE for arch in archs]) else []

def _condition(name):
    return Label("//tools/config:" + name)

def fixed_gencode(archs):
    """The `archs`, `copts` and `deps` that compile for a dict from architecture to whether PTX rides along."""
    return struct(deps = _deps(archs), **_attributes(archs))

def one_gencode(arch):
    """As fixed_gencode, for one architecture, with its PTX if the build asks for that."""
    with_ptx, without = _attributes({arch: True}), _attributes({arch: False})
    return struct(deps = _deps([arch]), **{
        key: select({_condition("compute_" + arch): with_ptx[key], "//conditions:default": without[key]}) if with_ptx[key] else []
        for key in with_ptx
    })

def selected_gencode():
    """As fixed_gencode, for all the architectures that the build asks for.

    Returns:
        A struct of three lists.
    """
    found = {"archs": [], "copts": []}
    for arch in ARCHS:
        with_ptx, without = _attributes({arch: True}), _attributes({arch: False})
        key = "copts" if arch in _THROUGH_FILE else "archs"

        # The first condition implies the second, so Bazel prefers it where both hold.
        found[key] += select({
            _condition("compute_" + arch): with_ptx[key],
            _condition("sm_" + arch): without[key],
            "//conditions:default": [],
        })
    deps = select({_condition("sm_" + arch): _deps([arch]) for arch in _THROUGH_FILE} | {"//conditions:default": []})
    return struct(deps = deps, **found)
