"""The shapes and refusals of the FP8 products and of the layer. Meta tensors show them without a GPU."""

import pytest
import torch

from grouped_gemm import backend, moe, ops
from tests.python.grouped_gemm.fp8_inputs import FP8

BF16 = torch.bfloat16


def meta(*shape, dtype=torch.float32):
    return torch.empty(shape, dtype=dtype, device="meta")


LAYER = {
    "x": meta(5, 256, dtype=BF16),
    "ids": meta(5, 2, dtype=torch.int64),
    "probs": meta(5, 2),
    "w_up": meta(3, 768, 256, dtype=BF16),
    "w_down": meta(3, 256, 384, dtype=BF16),
}
FP8_LAYER = LAYER | {
    "w_up": LAYER["w_up"].to(FP8),
    "w_down": LAYER["w_down"].to(FP8),
    "up_scales": meta(3, 6, 2),
    "down_scales": meta(3, 2, 3),
}
PRODUCT = {
    "a": meta(5, 256, dtype=FP8),
    "a_scales": meta(5, 2),
    "b": meta(3, 384, 256, dtype=FP8),
    "b_scales": meta(3, 3, 2),
    "batch_sizes": meta(3, dtype=torch.int32),
}
WGRAD = {
    "a": [meta(384, n, dtype=FP8) for n in (256, 0)],
    "a_scales": [meta(2, 384), meta(0, 384)],
    "b": [meta(128, n, dtype=FP8) for n in (256, 0)],
    "b_scales": [meta(2, 128), meta(0, 128)],
}
ACCUMULATION = {
    "a": meta(5, 16, dtype=BF16),
    "b": meta(5, 8, dtype=BF16),
    "batch_sizes": meta(3, dtype=torch.int32),
    "trans_a": True,
    "c": meta(3, 16, 8),
    "accumulate": True,
}


@pytest.mark.parametrize(
    ("function", "arguments", "shape", "dtype"),
    [
        (moe, LAYER, (5, 256), BF16),
        (moe, FP8_LAYER, (5, 256), BF16),
        (ops.gmm_fp8, PRODUCT, (5, 384), BF16),
        (ops.gmm_fp8, PRODUCT | {"out_dtype": torch.float32}, (5, 384), torch.float32),
        (ops.gmm_fp8_wgrad, WGRAD, (2, 384, 128), BF16),
        (ops.gmm_fp8_wgrad, WGRAD | {"out": meta(2, 384, 128), "accumulate": True}, (2, 384, 128), torch.float32),
        (backend.gmm, ACCUMULATION, (3, 16, 8), torch.float32),
    ],
)
def test_results(function, arguments, shape, dtype):
    result = function(**arguments)
    assert (result.shape, result.dtype) == (shape, dtype)


@pytest.mark.parametrize(
    ("layer", "names"), [(LAYER, ["x", "probs", "w_up", "w_down"]), (FP8_LAYER, ["x", "probs"]), (LAYER, ["w_down"])]
)
def test_gradients_are_like_their_arguments(layer, names):
    leaves = {name: layer[name].detach().requires_grad_() for name in names}
    moe(**layer | leaves).sum().backward()
    assert all((leaf.grad.shape, leaf.grad.dtype) == (leaf.shape, leaf.dtype) for leaf in leaves.values())


@pytest.mark.parametrize(
    ("function", "arguments", "error", "message"),
    [
        (moe, LAYER | {"x": meta(5, 256)}, TypeError, "x must"),
        (moe, LAYER | {"x": meta(1, 5, 256, dtype=BF16)}, ValueError, "x must"),
        (moe, LAYER | {"ids": meta(5, 2)}, TypeError, "ids must"),
        (moe, LAYER | {"ids": meta(4, 2, dtype=torch.int32)}, ValueError, "ids must"),
        (moe, LAYER | {"ids": meta(5, 129, dtype=torch.int32)}, ValueError, "ids .*128"),
        (moe, LAYER | {"probs": meta(5, 3)}, ValueError, "probs must"),
        (moe, LAYER | {"probs": None}, TypeError, "probs must"),
        (moe, LAYER | {"w_up": FP8_LAYER["w_up"]}, TypeError, "w_up must .* come with scales"),
        (moe, LAYER | {"w_up": meta(3, 384, 256, dtype=BF16)}, ValueError, r"w_up must .*\[3, 768, 256\]"),
        (moe, LAYER | {"w_down": meta(3, 384, 256, dtype=BF16).mT}, ValueError, "w_down must be contiguous"),
        (
            moe,
            LAYER | {"w_up": meta(3, 24, 256, dtype=BF16), "w_down": meta(3, 256, 12, dtype=BF16)},
            ValueError,
            "multiples of 8",
        ),
        (moe, {name: torch.empty_like(given, device="cpu") for name, given in LAYER.items()}, ValueError, "x must"),
        (moe, FP8_LAYER | {"down_scales": None}, ValueError, "given together"),
        (moe, FP8_LAYER | {"up_scales": meta(3, 2, 6)}, ValueError, "up_scales must"),
        (moe, FP8_LAYER | {"w_down": LAYER["w_down"]}, TypeError, "w_down must"),
        (moe, FP8_LAYER | {"up_scales": meta(3, 6, 2).requires_grad_()}, ValueError, "up_scales must not require"),
        (ops.gmm_fp8, PRODUCT | {"a": meta(5, 256, dtype=torch.float8_e5m2)}, TypeError, "a must"),
        (ops.gmm_fp8, PRODUCT | {"a": meta(5, 200, dtype=FP8)}, ValueError, "multiple of 128"),
        (ops.gmm_fp8, PRODUCT | {"a_scales": meta(2, 5)}, ValueError, "a_scales must"),
        (ops.gmm_fp8, PRODUCT | {"b_scales": meta(3, 3, 2, dtype=torch.int32)}, TypeError, "b_scales must"),
        (ops.gmm_fp8, PRODUCT | {"batch_sizes": meta(4, dtype=torch.int32)}, ValueError, "b must"),
        (ops.gmm_fp8, PRODUCT | {"out_dtype": FP8}, TypeError, "out_dtype must"),
        (ops.gmm_fp8_wgrad, WGRAD | {"b": WGRAD["b"][:1]}, ValueError, "a tensor for each"),
        (ops.gmm_fp8_wgrad, WGRAD | {"a_scales": WGRAD["b_scales"]}, ValueError, "a_scales must"),
        (
            ops.gmm_fp8_wgrad,
            WGRAD | {"b": WGRAD["b"][::-1], "b_scales": WGRAD["b_scales"][::-1]},
            ValueError,
            "same number of tokens",
        ),
        (ops.gmm_fp8_wgrad, WGRAD | {"accumulate": True}, ValueError, "accumulate needs out"),
        (ops.gmm_fp8_wgrad, WGRAD | {"out": meta(2, 128, 384)}, ValueError, "out must"),
        (backend.gmm, ACCUMULATION | {"c": None}, ValueError, "accumulate needs"),
        (backend.gmm, ACCUMULATION | {"trans_a": False}, ValueError, "accumulate needs"),
        (backend.gmm, ACCUMULATION | {"c": meta(3, 16, 8, dtype=BF16)}, TypeError, "c must"),
    ],
)
def test_refusals(function, arguments, error, message):
    with pytest.raises(error, match=message):
        function(**arguments)
