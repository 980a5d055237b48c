"""What the rules tell each other."""

visibility(["//third_party/...", "//tools/..."])

KernelsInfo = provider("The device code in a grid, in plain sources, in an extension or in a wheel.", fields = {
    "units": """A depset of structs, one for each kernel_grid or cuda_sources: `archs`, `expectations` (a JSON file),
    `inspections`, `accepted` (files of accepted spills), `plain` (it is no grid) and `verdict` (the gate's output).""",
})

OutsideInfo = provider("What a library from outside the repository means for a wheel that uses it.", fields = {
    "has_pybind11": "Whether its headers hold a copy of pybind11, which a module that links it must use.",
    "notices": "Licence texts that the wheel must carry.",
    "preload": "Pairs of a Python package to import before the module can load, and the folder that holds it.",
})

ExtensionInfo = provider("A native module.", fields = {
    "abi3": 'The oldest Python that can load it, such as "3.10", or "" if it serves one version only.',
    "archs": "Architecture to whether PTX rides along, for those that it serves.",
    "exports": "Patterns of the symbols that it exports, beside its entry point.",
    "is_placed": "Whether `module` is the full name. Otherwise the module goes into the wheel's `package`.",
    "library": "The file.",
    "link_flags": "Its own and those of its dependencies. They name the outside libraries that it may need.",
    "module": "Its name.",
    "outside": "The OutsideInfo of everything that it depends on, as a list.",
    "suffix": "The end of its file name, or nothing for Python's usual one.",
})

_FoundInfo = provider("The aspect's own provider: it may not return one that its target has.", fields = ["outside", "units"])

_EDGES = ["deps", "implementation_deps", "srcs"]

def _linked_aspect_impl(target, ctx):
    below = [dep[_FoundInfo] for name in _EDGES for dep in getattr(ctx.rule.attr, name, None) or [] if _FoundInfo in dep]
    return _FoundInfo(
        outside = depset([target[OutsideInfo]] if OutsideInfo in target else [], transitive = [found.outside for found in below]),
        units = target[KernelsInfo].units if KernelsInfo in target else depset(transitive = [found.units for found in below]),
    )

linked_aspect = aspect(implementation = _linked_aspect_impl, attr_aspects = _EDGES)

def built(units):
    """Those of a depset of units that have code for the selected architectures. The others have only `archs`."""
    return [unit for unit in units.to_list() if unit.archs]

def linked_units(target):
    """The depset of units that a target links, given an attribute with linked_aspect."""
    return target[_FoundInfo].units

def linked_outside(targets):
    """The OutsideInfo of all that some targets depend on, given an attribute with linked_aspect."""
    return depset(transitive = [target[_FoundInfo].outside for target in targets]).to_list()
