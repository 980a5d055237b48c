"""Block FP8 quantizers. A block's codes times its scale give back its values. None of them has a gradient.

With power-of-two scaling a scale is rounded up to a power of two. UE8M0 implies that, and stores only the exponent
bytes, those of four consecutive blocks in one int32.
"""

from collections.abc import Sequence

from ._library import library
from ._runtime import Tensor

_swiglu_quantize = library.operator("swiglu_quantize")
_quantize_rows = library.operator("quantize_rows")
_transpose_split_quantize = library.operator("transpose_split_quantize", overwrites_history=True)
_stack_quantize = library.operator("stack_quantize")


def quantize_fp8(x: Tensor, using_pow2_scaling: bool = False, use_ue8m0: bool = False) -> tuple[Tensor, Tensor]:
    """Quantize the rows of ``x`` in 1 x 128 blocks, of which the last may be short.

    Args:
        x: Float, ``[R, H]``.
        using_pow2_scaling: Makes every scale a power of two.
        use_ue8m0: Packs the scales. H must be a multiple of 512.

    Returns:
        Codes and scales, as ``fuse_weighted_swiglu_fp8_quant`` gives them.
    """
    codes, scales = _quantize_rows.detached(x, using_pow2_scaling, use_ue8m0)
    return codes, scales.T if use_ue8m0 else scales


def fuse_weighted_swiglu_fp8_quant(
    x: Tensor, prob: Tensor | None = None, using_pow2_scaling: bool = False, use_ue8m0: bool = False
) -> tuple[Tensor, Tensor]:
    """Quantize ``silu(a) * b * prob[row]`` straight from float32, in 1 x 128 blocks, of which the last may be short.

    Args:
        x: bfloat16 or float16, ``[R, 2H]``: the gates ``a``, then the values ``b``.
        prob: Float, with R elements.
        using_pow2_scaling: Makes every scale a power of two.
        use_ue8m0: Packs the scales. H must be a multiple of 512.

    Returns:
        FP8 codes ``[R, H]``, and float32 scales ``[R, ceil(H / 128)]``. UE8M0 scales are a column-major int32
        ``[R rounded up to 4, H / 512]``; DeepGEMM takes ``scales[:R]``.
    """
    codes, scales = _swiglu_quantize.detached(x, prob, using_pow2_scaling, use_ue8m0)
    return codes, scales.T if use_ue8m0 else scales


def fuse_transpose_split_fp8_quant(
    x: Tensor,
    input_scales: Tensor | None,
    outs: Sequence[Tensor],
    scales: Sequence[Tensor],
    tokens_per_expert: Sequence[int],
    pow_2_scales: bool = False,
    use_ue8m0: bool = False,
) -> None:
    """Split ``x`` by expert, transpose each piece, and quantize it by 128 tokens into ``outs`` and ``scales``.

    Args:
        x: bfloat16, float16 or FP8, ``[M, H]``. FP8 is first decoded and rounded to bfloat16.
        input_scales: For FP8, float32 ``[M, ceil(H / 128)]``; otherwise None.
        outs: For each expert, contiguous and 16-byte aligned FP8 ``[H, n]``.
        scales: For each expert, contiguous float32 ``[n / 128, H]``, or int32 ``[ceil(n / 512), H]`` for UE8M0.
        tokens_per_expert: Each expert's ``n``, a multiple of 128. They add up to M.
        pow_2_scales: Makes every scale a power of two.
        use_ue8m0: Packs the scales.
    """
    _transpose_split_quantize.detached(x, input_scales, outs, scales, tokens_per_expert, pow_2_scales, use_ue8m0)


def fuse_stack_fp8_quant(
    X: Sequence[Tensor],
    using_pow2_scaling: bool = False,
    using_ue8m0_scale: bool = False,
    output_scale_transpose: bool = False,
) -> tuple[Tensor, Tensor]:
    """Stack matrices along their rows, to ``[R, C]``, and quantize them in 128 x 128 blocks.

    Args:
        X: bfloat16 or float16 matrices of one shape, whose sizes are multiples of 128.
        using_pow2_scaling: Makes every scale a power of two.
        using_ue8m0_scale: Packs the scales, and repeats each for its 128 rows. C must be a multiple of 512.
        output_scale_transpose: Returns the scales transposed and contiguous.

    Returns:
        FP8 codes ``[R, C]``, and float32 scales ``[R / 128, C / 128]`` or UE8M0 scales ``[R, C / 512]``.
    """
    return _stack_quantize.detached(X, False, using_pow2_scaling, using_ue8m0_scale, output_scale_transpose)


def fuse_stack_transpose_fp8_quant(
    X: Sequence[Tensor],
    using_pow2_scaling: bool = False,
    using_ue8m0_scale: bool = False,
    output_scale_transpose: bool = False,
) -> tuple[Tensor, Tensor]:
    """``fuse_stack_fp8_quant`` of the transposed matrices, without making them."""
    return _stack_quantize.detached(X, True, using_pow2_scaling, using_ue8m0_scale, output_scale_transpose)
