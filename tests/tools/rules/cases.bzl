"""Calls of the rules' pure functions. test_cases.py compares each result with the value beside it."""

load("//tools:defs.bzl", "grid")
load("//tools/config:archs.bzl", "dotted", "parse_ambient_list", "parse_arch_list")
load("//tools/private:budget.bzl", "allowed")
load("//tools/private:instances.bzl", "expand")

def _equal(title, got, want):
    return {"equal": want, "got": got, "title": title}

def _contains(title, got, want):
    return {"contains": want, "got": got, "title": title}

def _archs(text, want, gpus = []):
    archs, error = parse_arch_list(text, gpus)
    return _equal("archs " + text, error or " ".join([dotted(arch, ptx) for arch, ptx in archs.items()]), want)

def _ambient(text, want, left_out = []):
    archs, left, _ = parse_ambient_list(text)
    return _equal("ambient " + text, [" ".join([dotted(arch, ptx) for arch, ptx in archs.items()]), left], [want, left_out])

def _bad_archs(text, want):
    return _contains("bad archs " + text, parse_arch_list(text)[1], want)

_PARAMS = {"T": {"f32": "float"}, "mode": "a::Mode", "n": "int", "fast": "bool"}
_ROW = {"T": "f32", "fast": False, "mode": "kUp", "n": -2}

def _instances(**options):
    return expand(_PARAMS, [_ROW | options], ["k"])[0][0]

def _built_for(want, **options):
    return _equal("built for %r" % options, " ".join([instance.arch for instance in _instances(**options)]), want)

def _bad_row(want, **options):
    return _contains("bad row %r" % options, expand(_PARAMS, [_ROW | options], ["k"])[1], want)

_BUDGET = {"reason": "r", "spills": 3, "stack": 8, "toolkits": {"12.9": {"spills": 9}, "13.10": {"spills": 0, "stack": 0}}}

CASES = [
    _archs("9.0", "9.0"),
    _archs("9.0a;10.0f+PTX", "9.0a 10.0f+PTX"),
    _archs(" 12.0 , 8.6  7.5;", "7.5 8.6 12.0"),
    _archs("sm_90a 90a 9.0A sm90a", "9.0a"),
    _archs("8.0+PTX 80", "8.0+PTX"),
    _archs("80 compute_80", "8.0+PTX"),
    _archs("Ampere", "8.0 8.6+PTX"),
    _archs("native", "8.9 9.0a", gpus = ["9.0", "8.9", "9.0"]),
    _archs("native+PTX", "8.6+PTX", gpus = ["8.6"]),
    _bad_archs("native", "nvidia-smi found none"),
    _bad_archs("9.0 7.0", "'7.0' is too old for the pinned nvcc"),
    _bad_archs("8.0a", "'8.0a' is not a CUDA architecture"),
    _bad_archs("9.0f", "'9.0f' is not a CUDA architecture"),
    _bad_archs("1.00", "'1.00' is not a CUDA architecture"),
    _bad_archs("9", "'9' is not a CUDA architecture"),
    _bad_archs("h100", "'h100' is not a CUDA architecture"),
    _bad_archs("+PTX", "is not a CUDA architecture"),
    _bad_archs("10.1", "calls that GPU 11.0"),
    _archs("11.0 sm_110a", "11.0 11.0a"),
    # NVIDIA's PyTorch containers, for x86-64 and for Grace.
    _ambient("7.5 8.0 8.6 9.0 10.0 12.0+PTX", "7.5 8.0 8.6 9.0a 10.0 10.0a 12.0+PTX"),
    _ambient("8.0 8.6 9.0 10.0 11.0 12.0+PTX", "8.0 8.6 9.0a 10.0 10.0a 11.0 12.0+PTX"),
    _ambient("10.0;10.3", "10.0a 10.3a"),
    _ambient("9.0+PTX", "9.0+PTX 9.0a"),
    _ambient("9.0 9.0a+PTX", "9.0a+PTX"),
    _ambient("5.2 7.0+PTX Volta 8.0 10.1", "8.0", left_out = ["5.2", "7.0+PTX", "Volta", "10.1"]),
    _contains("ambient, all too old", parse_ambient_list("6.0 7.0")[2], "'6.0' is too old"),
    _contains("ambient, misspelt", parse_ambient_list("8.0 nine")[2], "'nine' is not a CUDA architecture"),
    _equal("min_arch", [i.arch for i in expand(_PARAMS, [_ROW], ["k"], "8.0")[0][0]][:2], ["80", "86"]),
    _contains("bad min_arch", expand(_PARAMS, [_ROW], ["k"], "8")[1], "min_arch: '8' is not a CUDA architecture"),
    _bad_archs(" ; ", "names no architecture"),
    _equal("product", grid.product([{"a": 1}, {"a": 2}], b = [3, 4]), [{"a": a, "b": b} for a in (1, 2) for b in (3, 4)]),
    _equal("zip", grid.zip(a = [1, 2], b = [3, 4]), [{"a": 1, "b": 3}, {"a": 2, "b": 4}]),
    _equal("update", grid.update([{"a": 1, "b": 1}], b = 2), [{"a": 1, "b": 2}]),
    _equal("exclude", grid.exclude(grid.product(a = [1, 2], b = [3]), a = 1, b = 3), [{"a": 2, "b": 3}]),
    _equal("name", _instances()[0].row, "f32_kUp_nminus2_no_fast"),
    _equal("tuning", [i.values["n"] for i in _instances(archs = ["8.0", "sm_90a"], tunings = {"9.0a": {"n": 5}})], [-2, 5]),
    _built_for("90a", needs = ["clusters", "wgmma"]),
    _built_for("100f 100a 103f 103a 110f 110a", needs = ["tcgen05"]),
    _built_for("90 90a 100 100f 100a 103 103f 103a 110 110f 110a", needs = ["clusters"], shared_memory = 99 * 1024 + 1),
    _built_for("75", shared_memory = 1 << 20, tunings = {"7.5": {"shared_memory": 64 * 1024}}),
    _bad_row("'m' is neither a parameter", m = 1),
    _bad_row("'n' is \"2\", but must be of type int", n = "2"),
    _bad_row("'fast' is 1, but must be of type bool", fast = 1),
    _bad_row("'T' is \"f16\", but must be one of f32", T = "f16"),
    _bad_row("must be an enumerator of a::Mode", mode = "a::kUp"),
    _bad_row("'mma' is no need", needs = ["mma"]),
    _bad_row("'9.1' is not a CUDA architecture", archs = ["9.1"]),
    _bad_row("it names 8.0, which", archs = ["8.0"], needs = ["clusters"]),
    _bad_row("it names 10.0a, which", archs = ["9.0a"], tunings = {"10.0a": {"n": 1}}),
    _bad_row("'needs' is neither a parameter", tunings = {"9.0a": {"needs": []}}),
    _bad_row("no architecture can hold it", needs = ["wgmma", "tcgen05"]),
    _bad_row("a budget needs a 'reason'", budget = {"stack": 8}),
    _bad_row("this has stak = 8", budget = {"reason": "r", "stak": 8}),
    _bad_row("'toolkits' must map releases of CUDA to dicts", budget = _BUDGET | {"toolkits": ["12.9"]}),
    _bad_row("'toolkits' must map releases of CUDA to dicts", budget = _BUDGET | {"toolkits": {"12.9": 9}}),
    _bad_row("\"13\" in a budget's 'toolkits' is not a release", budget = _BUDGET | {"toolkits": {"13": {}}}),
    _bad_row("\"13.00\" in a budget's 'toolkits' is not a release", budget = _BUDGET | {"toolkits": {"13.00": {}}}),
    _bad_row("13 in a budget's 'toolkits' is not a release", budget = _BUDGET | {"toolkits": {13: {}}}),
    _bad_row("which are counts; this has spills = -1", budget = _BUDGET | {"toolkits": {"12.9": {"spills": -1}}}),
    _equal("no budget", allowed({}, (13, 0)), {"spills": 0, "stack": 0}),
    _equal("budget of an unlisted toolkit", allowed(_BUDGET, (13, 1)), {"spills": 3, "stack": 8}),
    _equal("budget that a toolkit raises", allowed(_instances(budget = _BUDGET)[0].budget, (12, 9)), {"spills": 9, "stack": 8}),
    _equal("budget that a toolkit lowers", allowed(_BUDGET, (13, 10)), {"spills": 0, "stack": 0}),
    _bad_row("'kernels' must name its kernels", kernels = []),
    _bad_row("'a.b' cannot name it", name = "a.b"),
    _equal("missing", expand({"n": "int"}, [{"n": 1}, {}], ["k"])[1], "row 1, {}: 'n' has no value"),
    _equal("twice", expand({"n": "int"}, [{"n": 1}] * 2, ["k"])[1], "row 1, {\"n\": 1}: row 0 is called 'n1' too"),
    _contains("no rows", expand({}, [], ["k"])[1], "it has no rows"),
    _contains("reserved", expand({"needs": "int"}, [{}], ["k"])[1], "a parameter cannot be called 'needs'"),
    _contains("kind", expand({"x": "float"}, [{}], ["k"])[1], "the kind of 'x' is \"float\""),
]
