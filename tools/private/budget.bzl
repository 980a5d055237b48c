"""A row's budget: the stack and the spills that the gate allows each of its kernels. Pure functions."""

visibility(["//tests/...", "//tools/..."])

_FIGURES = ("spills", "stack")

def _figures_error(figures, keys):
    for key, value in figures.items():
        if key not in _FIGURES or type(value) != "int" or value < 0:
            return "%s; this has %s = %r" % (keys, key, value)
    return None

def _is_release(text):
    parts = text.split(".") if type(text) == "string" else []
    return len(parts) == 2 and all([part.isdigit() and str(int(part, 10)) == part for part in parts])

def budget_error(budget):
    """Checks a budget.

    Args:
        budget: The dict that a row gives.

    Returns:
        A message, or None.
    """
    toolkits = budget.get("toolkits", {})
    if type(toolkits) != "dict" or any([type(figures) != "dict" for figures in toolkits.values()]):
        return "a budget's 'toolkits' must map releases of CUDA to dicts"
    for release, figures in toolkits.items():
        if not _is_release(release):
            return "%r in a budget's 'toolkits' is not a release of CUDA, such as \"12.9\"" % (release,)
        error = _figures_error(figures, "a toolkit's budget has 'stack' and 'spills', which are counts")
        if error:
            return error
    figures = {key: value for key, value in budget.items() if key not in ("reason", "toolkits")}
    error = _figures_error(figures, "a budget has 'stack' and 'spills', which are counts, 'reason' and 'toolkits'")
    return error or (None if budget.get("reason") else "a budget needs a 'reason'")

def allowed(budget, version):
    """The "spills" and "stack" of a budget, for the toolkit whose version is (major, minor)."""
    figures = budget | budget.get("toolkits", {}).get("%d.%d" % version, {})
    return {key: figures.get(key, 0) for key in _FIGURES}
