"""Facts about GPU architectures, and the spellings of their names. Pure functions.

Inside the rules an architecture is named as in nvcc's sm_90a: "90a".
"""

DEFAULT_ARCHS = "8.0+PTX 9.0a 10.0a 10.3a"

# The most shared memory that a block can have, in KiB, by compute capability.
_SHARED_KIB = {75: 64, 80: 163, 86: 99, 87: 163, 89: 99, 90: 227, 100: 227, 103: 227, 120: 99, 121: 99}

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
    "tcgen05": ["100f", "100a", "103f", "103a"],
    "tma": _since(90),
    "wgmma": ["90a"],
}

def parse_arch(spelling):
    """Returns (architecture, None) or (None, why not)."""
    bare = spelling.lower().removeprefix("sm_").removeprefix("sm").removeprefix("compute_")
    major, dot, minor = bare.partition(".")
    arch = major + minor
    digits = arch.rstrip("af")
    well_formed = digits.isdigit() and len(digits) >= 2 and (not dot or len(minor.rstrip("af")) == 1)
    if well_formed and arch in ARCHS:
        return arch, None
    reason = "is not a CUDA architecture"
    if well_formed and int(digits) < 75:
        reason = "is too old for the pinned nvcc, which builds 7.5 and later"
    elif well_formed and int(digits) == 101:
        reason = "is unknown to the pinned nvcc, which calls that GPU 11.0"
    elif well_formed and int(digits) in (88, 110):
        reason = "cannot be built with the pinned rules_cuda"
    return None, "'%s' %s. Choose from %s." % (spelling, reason, ", ".join([dotted(known) for known in ARCHS]))

def _expand(word, local_gpus):
    if word.lower() == "native":
        return [gpu + "a" if gpu.replace(".", "") + "a" in ARCHS else gpu for gpu in local_gpus]
    return _GENERATIONS.get(word.lower(), [word])

def parse_arch_list(text, local_gpus = []):
    """Returns ({architecture: whether PTX rides along}, None), in the order of ARCHS, or (None, why not)."""
    for separator in (";", ",", "\t", "\n"):
        text = text.replace(separator, " ")
    words = [word for word in text.split(" ") if word]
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
    return {arch: found[arch] for arch in ARCHS if arch in found}, None
