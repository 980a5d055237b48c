"""Facts about GPU architectures, and the spellings of their names. Pure functions.

Inside the rules an architecture is named as in nvcc's sm_90a: "90a".
"""

DEFAULT_ARCHS = "8.0+PTX 9.0a 10.0a 10.3a"

# The most shared memory that a block can have, in KiB, by compute capability.
_SHARED_KIB = {75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 110: 227, 120: 99, 121: 99}

ARCHS = [
    "%d%s" % (number, suffix)
    for number in _SHARED_KIB
    for suffix in [""] + (["f"] if number >= 100 else []) + (["a"] if number >= 90 else [])
]

# As in TORCH_CUDA_ARCH_LIST.
_GENERATIONS = {
    "ada": ["8.9+ptx"],
    "ampere": ["8.0", "8.6+ptx"],
    "blackwell": ["10.0", "10.3", "12.0", "12.1+ptx"],
    "hopper": ["9.0+ptx"],
    "turing": ["7.5+ptx"],
}

_OLD_GENERATIONS = ["kepler", "kepler+tesla", "maxwell", "maxwell+tegra", "pascal", "volta"]

# The GPUs whose best rows need their `a` target, each with the later GPUs that can run its plain target's machine code.
_WITH_OWN_ROWS = {"90": [], "100": ["103"], "103": []}

def capability(arch):
    return int(arch.rstrip("af"))

def suffix(arch):
    return arch.lstrip("0123456789")

def dotted(arch, ptx = False):
    """The name that users write: "9.0a", "8.0+PTX"."""
    return "%d.%d%s%s" % (capability(arch) // 10, capability(arch) % 10, suffix(arch), "+PTX" if ptx else "")

def shared_memory_limit(arch):
    return _SHARED_KIB[capability(arch)] * 1024

def _since(first):
    return [arch for arch in ARCHS if capability(arch) >= first]

# What a row may need, and the architectures that have it.
FEATURES = {
    "bf16": _since(80),
    "clusters": _since(90),
    "cp_async": _since(80),
    "fp8": _since(89),
    "mma_m16n8k16": _since(80),
    "tcgen05": ["100f", "100a", "103f", "103a", "110f", "110a"],
    "tma": _since(90),
    "warp_reduce": _since(80),
    "wgmma": ["90a"],
}

def _digits_and_suffix(spelling):
    """Such as "90a", or None for what cannot name an architecture of any CUDA."""
    bare = spelling.lower().removeprefix("sm_").removeprefix("sm").removeprefix("compute_")
    major, dot, minor = bare.partition(".")
    arch = major + minor
    digits = arch.rstrip("af")
    well_formed = digits.isdigit() and len(digits) >= 2 and (not dot or len(minor.rstrip("af")) == 1)
    return arch if well_formed else None

def parse_arch(spelling):
    """Returns (architecture, None) or (None, why not)."""
    arch = _digits_and_suffix(spelling)
    if arch in ARCHS:
        return arch, None
    reason = "is not a CUDA architecture"
    if arch and capability(arch) < 75:
        reason = "is too old for the pinned nvcc, which builds 7.5 and later"
    elif arch and capability(arch) == 101:
        reason = "is unknown to the pinned nvcc, which calls that GPU 11.0"
    elif arch and capability(arch) == 88:
        reason = "is not supported"
    return None, "'%s' %s. Choose from %s." % (spelling, reason, ", ".join([dotted(known) for known in ARCHS]))

def _expand(word, local_gpus):
    if word.lower() == "native":
        return [gpu + "a" if gpu.replace(".", "") + "a" in ARCHS else gpu for gpu in local_gpus]
    return _GENERATIONS.get(word.lower(), [word])

def _words(text):
    for separator in (";", ",", "\t", "\n"):
        text = text.replace(separator, " ")
    return [word for word in text.split(" ") if word]

def _in_order(archs):
    return {arch: archs[arch] for arch in ARCHS if arch in archs}

def parse_arch_list(text, local_gpus = []):
    """Returns ({architecture: whether PTX rides along}, None), in the order of ARCHS, or (None, why not)."""
    words = _words(text)
    if not words:
        return None, "names no architecture. (--config=cpu builds without any.)"
    found = {}
    for word in words:
        wants_ptx = word.lower().endswith("+ptx")
        spellings = _expand(word[:-4] if wants_ptx else word, local_gpus)
        if not spellings:
            return None, "'native' needs a local GPU, and nvidia-smi found none."
        for spelling in spellings:
            arch, error = parse_arch(spelling.removesuffix("+ptx"))
            if error:
                return None, error
            ptx = wants_ptx or spelling.endswith("+ptx") or spelling.lower().startswith("compute_")
            found[arch] = found.get(arch, False) or ptx
    return _in_order(found), None

def _is_unbuildable(word):
    """Whether a word names real GPUs, but none that these rules can build for."""
    bare = word.lower().removesuffix("+ptx")
    return bare in _OLD_GENERATIONS or _digits_and_suffix(bare) not in ARCHS + [None]

def parse_ambient_list(text, local_gpus = []):
    """Reads TORCH_CUDA_ARCH_LIST, which a container sets for every project and not for ours.

    Args:
        text: The variable's value.
        local_gpus: As for parse_arch_list.

    Returns:
        (the architectures as from parse_arch_list, the words that were left out, None), or (None, None, why not).
    """
    left_out = [word for word in _words(text) if _is_unbuildable(word)]
    archs, error = parse_arch_list(" ".join([word for word in _words(text) if word not in left_out]) or text, local_gpus)
    if error:
        return None, None, error
    found = dict(archs)
    for arch, later_gpus in _WITH_OWN_ROWS.items():
        if arch in archs:
            found.setdefault(arch + "a", False)

            # The plain target stays where it serves more GPUs than the exact one does.
            if not archs[arch] and all([gpu in archs or gpu + "a" in archs for gpu in later_gpus]):
                found.pop(arch)
    return _in_order(found), left_out, None
