"""The widths and k at which every variant is tested, and GPUs to plan for."""

from deep_select._variants import Device

# Kernels and planner change course at powers of two, and at sizes of shared memory, which lie between them.
SHORT_WIDTHS = [1, 2, 7, 9, 31, 33, 128, 255, 257, 512, 1023, 1024, 1025, 2047, 2049, 3000, 4095, 4096, 4097, 8191]
LONG_WIDTHS = [8192, 8193, 12_289, 16_384, 16_385, 24_000, 32_767, 32_769, 50_257, 65_536, 65_537, 100_000]
HUGE_WIDTHS = [129_280, 131_073, 262_143, 400_000, 524_289, 1_048_576, 1_048_583]
WIDTHS = SHORT_WIDTHS + LONG_WIDTHS + HUGE_WIDTHS

_KS = [1, 2, 4, 5, 31, 32, 33, 50, 64, 65, 127, 129, 256, 257, 511, 512, 513, 1023, 1024, 1025, 2047, 2048, 2049]
_KS += [3000, 4095, 4096, 4097, 8193]


def ks_for(width):
    """A quarter of the boundaries of k, which changes from width to width, and the k around a short width."""
    ks = [k for k in _KS[WIDTHS.index(width) % 4 :: 4] if k < width] + [min(512, width // 2)]
    if width <= 8193:
        ks += [width - 1, width, width + 3]
    return sorted({k for k in ks if k > 0})


KB = 1024
GPUS = [
    Device(80, 108, 163 * KB, 164 * KB, "A100"),
    Device(86, 28, 99 * KB, 100 * KB, "RTX 3060"),
    Device(89, 142, 99 * KB, 100 * KB, "L40S"),
    Device(90, 132, 227 * KB, 228 * KB, "H100"),
    Device(100, 148, 227 * KB, 228 * KB, "B200"),
    Device(103, 148, 227 * KB, 228 * KB, "B300"),
    Device(120, 170, 99 * KB, 100 * KB, "RTX 5090"),
]
