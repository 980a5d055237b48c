"""Checks a grid and expands it into one instance for each row and architecture. Pure functions.

The checks return a message, or None, so that tests can see them.
"""

load("//tools/config:archs.bzl", "ARCHS", "FEATURES", "capability", "dotted", "parse_arch", "shared_memory_limit")
load(":budget.bzl", "budget_error")

visibility(["//tests/...", "//tools/..."])

# The options of a row and their types. Those in the first dict may also differ by architecture.
_TUNABLE = {"budget": "dict", "copts": "list", "kernels": "list", "ptxasopts": "list", "shared_memory": "int"}
_OPTIONS = _TUNABLE | {"archs": "list", "name": "string", "needs": "list", "tunings": "dict"}

# An instance's name is part of file names, which may have 255 bytes.
_LONGEST_NAME = 160

def is_identifier(text):
    return type(text) == "string" and text.replace("_", "x").isalnum() and not text[0].isdigit()

def _first(errors):
    return ([error for error in errors if error] + [None])[0]

def _param_error(name, kind):
    if not is_identifier(name) or name in _OPTIONS or name == "arch":
        return "a parameter cannot be called '%s'" % name
    if type(kind) == "dict" and kind and all([is_identifier(key) for key in kind]):
        return None
    if type(kind) == "string" and (kind in ("int", "bool") or "::" in kind):
        return None
    return "the kind of '%s' is %r, but must be \"int\", \"bool\", a qualified enum or a dict of types" % (name, kind)

def _value_error(key, value, params, options):
    if key not in params and key not in options:
        return "'%s' is neither a parameter (%s) nor an option (%s)" % (key, ", ".join(params), ", ".join(sorted(options)))
    kind = params.get(key) or options[key]
    if type(kind) == "dict":
        valid, wanted = type(value) == "string" and value in kind, "one of " + ", ".join(kind)
    elif "::" in kind:
        valid, wanted = is_identifier(value), "an enumerator of " + kind
    else:
        valid, wanted = type(value) == kind, "of type " + kind
    if not valid:
        return "'%s' is %r, but must be %s" % (key, value, wanted)
    return budget_error(value) if key == "budget" else None

def _row_error(row, params):
    if type(row) != "dict":
        return "a row must be a dict"
    error = _first([_value_error(key, value, params, _OPTIONS) for key, value in row.items()])
    if error:
        return error
    tunings = row.get("tunings", {})
    if any([type(tuning) != "dict" for tuning in tunings.values()]):
        return "'tunings' must map architectures to dicts"
    return _first(
        ["'%s' has no value" % key for key in params if key not in row] +
        ["'%s' is no need; choose from %s" % (need, ", ".join(FEATURES)) for need in row.get("needs", []) if need not in FEATURES] +
        [parse_arch(str(spelling))[1] for spelling in row.get("archs", []) + tunings.keys()] +
        [_value_error(key, value, params, _TUNABLE) for tuning in tunings.values() for key, value in tuning.items()],
    )

def _word(key, value):
    if type(value) == "bool":
        return key if value else "no_" + key
    return (key + str(value)).replace("-", "minus") if type(value) == "int" else value

def _row_name(row, params):
    return row.get("name") or "_".join([_word(key, row[key]) for key in params]) or "default"

def _row_instances(row, name, params, kernels, oldest):
    """Returns (instances, error)."""
    if not is_identifier("_" + name) or len(name) > _LONGEST_NAME:
        return None, "'%s' cannot name it: give it a 'name' of at most %d letters, digits and _" % (name, _LONGEST_NAME)
    listed = [parse_arch(str(spelling))[0] for spelling in row.get("archs", [])]
    tunings = {parse_arch(str(spelling))[0]: tuning for spelling, tuning in row.get("tunings", {}).items()}
    instances = {}
    for arch in listed if "archs" in row else ARCHS:
        tuned = row | tunings.get(arch, {})
        has_features = capability(arch) >= capability(oldest) and all([arch in FEATURES[need] for need in row.get("needs", [])])
        if has_features and tuned.get("shared_memory", 0) <= shared_memory_limit(arch):
            instances[arch] = struct(
                arch = arch,
                budget = tuned.get("budget", {}),
                copts = tuned.get("copts", []),
                kernels = tuned.get("kernels", kernels),
                ptxasopts = tuned.get("ptxasopts", []),
                row = name,
                shared_memory = tuned.get("shared_memory", 0),
                values = {key: tuned[key] for key in params},
            )
    return instances.values(), _first(
        ["it names %s, which its 'archs', 'needs' or 'shared_memory', or the grid's min_arch, rule out" % dotted(arch) for arch in listed + tunings.keys() if arch not in instances] +
        ["no architecture can hold it" if not instances else None] +
        ["'kernels' must name its kernels" for instance in instances.values() if not instance.kernels],
    )

def expand(params, rows, kernels, min_arch = None):
    """Expands a grid.

    Args:
        params: As for kernel_grid.
        rows: As for kernel_grid.
        kernels: As for kernel_grid.
        min_arch: As for kernel_grid.

    Returns:
        (a list of instances for each row, None), or (None, a message that names the faulty row).
    """
    oldest, error = parse_arch(str(min_arch or ARCHS[0]))
    if error:
        return None, "min_arch: " + error
    error = _first([_param_error(name, kind) for name, kind in params.items()]) or (None if rows else "it has no rows")
    if error:
        return None, error
    expanded = {}
    for index, row in enumerate(rows):
        error = _row_error(row, params)
        if not error:
            name = _row_name(row, params)
            if name in expanded:
                error = "row %d is called '%s' too" % (expanded.keys().index(name), name)
            else:
                expanded[name], error = _row_instances(row, name, params, kernels, oldest)
        if error:
            return None, "row %d, %r: %s" % (index, row, error)
    return expanded.values(), None
