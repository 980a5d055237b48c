"""What the rules tell each other."""

visibility("private")

KernelsInfo = provider("The device code in a grid, an extension or a wheel.", fields = {
    "grids": "A depset of structs: `expectations` (a JSON file), `inspections`, `archs`, and `verdict` (the gate's output).",
})

ExtensionInfo = provider("A native module.", fields = ["library", "limited_api", "module"])

_FoundInfo = provider("The aspect's own provider: it may not return one that its target has.", fields = ["grids"])

_EDGES = ["deps", "implementation_deps", "srcs"]

def _kernels_aspect_impl(target, ctx):
    if KernelsInfo in target:
        return _FoundInfo(grids = target[KernelsInfo].grids)
    below = [
        dep[_FoundInfo].grids
        for name in _EDGES
        for dep in getattr(ctx.rule.attr, name, None) or []
        if _FoundInfo in dep
    ]
    return _FoundInfo(grids = depset(transitive = below))

kernels_aspect = aspect(implementation = _kernels_aspect_impl, attr_aspects = _EDGES)

def built(grids):
    """Those of a depset of grids that have a row for the selected architectures. The others have only `archs`."""
    return [grid for grid in grids.to_list() if grid.archs]

def linked_grids(target):
    """The grids that a target links, given an attribute with kernels_aspect."""
    return target[_FoundInfo].grids
