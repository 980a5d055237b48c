"""The device is checked last, so CPU tensors reach every other check."""

import re

import pytest
import torch

from grouped_gemm import backend, ops
from tests.support.gpu import requires_gpu
from tests.support.process import check_script


def half(*shape):
    return torch.zeros(shape, dtype=torch.bfloat16)


def ints(*shape):
    return torch.zeros(shape, dtype=torch.int32)


GMM = backend.gmm, {"a": half(8, 16), "b": half(2, 16, 24), "batch_sizes": torch.tensor([3, 5])}
PERMUTE = ops.permute, {"input_act": half(4, 8), "indices": ints(4, 2)}
UNPERMUTE = ops.unpermute, {"input_act": half(8, 8), "row_id_map": ints(8), "probs": torch.zeros(4, 2)}
SINKHORN = ops.sinkhorn_kernel, {"cost": torch.zeros(4, 2)}
SQUARE = half(16, 16)

CASES = [
    (GMM, {}, ValueError, "a must be on a CUDA device, got a tensor on cpu"),
    (GMM, {"a": [[1.0]]}, TypeError, "a must be a torch tensor, got list"),
    (GMM, {"batch_sizes": [3, 5]}, TypeError, "batch_sizes must be a torch tensor, got list"),
    (GMM, {"c": 3}, TypeError, "c must be"),
    (GMM, {"a": torch.zeros(8, 16)}, TypeError, "a must be bfloat16 or float16, got float32"),
    (GMM, {"b": half(2, 16, 24).half()}, TypeError, "b must have the dtype of a (bfloat16), got float16"),
    (GMM, {"batch_sizes": torch.ones(2)}, TypeError, "batch_sizes must be int32 or int64, got float32"),
    (GMM, {"a": half(2, 4, 16)}, ValueError, "a must be 2-dimensional"),
    (GMM, {"b": half(16, 24)}, ValueError, "b must be 3-dimensional"),
    (GMM, {"batch_sizes": ints(2, 1)}, ValueError, "batch_sizes must be 1-dimensional"),
    (GMM, {"a": half(16, 8).T}, ValueError, "a must be contiguous"),
    (GMM, {"b": half(2, 24, 16).mT}, ValueError, "b must be contiguous"),
    (GMM, {"b": half(3, 16, 24)}, ValueError, "b must have shape [2, 16, 24] to match a of shape [8, 16] and 2"),
    (GMM, {"trans_b": True}, ValueError, "b must have shape [2, 16, 16]"),
    (GMM, {"trans_a": True, "b": half(7, 24)}, ValueError, "b must have shape [8, 24]"),
    (GMM, {"trans_a": True, "trans_b": True}, ValueError, "at most one of trans_a and trans_b"),
    (GMM, {"a": half(2**31, 0), "b": half(2, 0, 8)}, ValueError, "a must have no size above"),
    (GMM, {"batch_sizes": torch.tensor([3, -1])}, ValueError, "must not be negative, got -1 at index 1"),
    (GMM, {"batch_sizes": torch.tensor([3, 6])}, ValueError, "must sum to at most the 8 rows of a"),
    (GMM, {"batch_sizes": torch.tensor([1, 2**63 - 1])}, ValueError, "must sum to at most the 8 rows of a"),
    (GMM, {"c": half(8, 16)}, ValueError, "c must have shape [8, 24], got [8, 16]"),
    (GMM, {"c": torch.zeros(8, 24)}, TypeError, "c must have the dtype of a"),
    (GMM, {"c": half(24, 8).T}, ValueError, "c must be contiguous"),
    (GMM, {"a": SQUARE, "b": half(2, 16, 16), "c": SQUARE}, ValueError, "c must not overlap a"),
    (PERMUTE, {}, ValueError, "input_act must be on a CUDA device"),
    (PERMUTE, {"indices": None}, TypeError, "indices must be a torch tensor, got NoneType"),
    (
        PERMUTE,
        {"input_act": ints(4, 8)},
        TypeError,
        "input_act must be float32, float16, bfloat16, float8_e4m3fn or float8_e5m2, got int32",
    ),
    (PERMUTE, {"indices": torch.zeros(4, 2)}, TypeError, "indices must be int32, or integers"),
    (PERMUTE, {"input_act": half(4)}, ValueError, "input_act must be 2-dimensional"),
    (PERMUTE, {"indices": ints(5, 2)}, ValueError, "indices must have shape [T] or [T, K] with T = 4"),
    (PERMUTE, {"indices": ints()}, ValueError, "indices must have shape [T] or [T, K]"),
    (PERMUTE, {"indices": ints(4, 129)}, ValueError, "must be between 1 and 128, got 129"),
    (PERMUTE, {"indices": ints(4, 0)}, ValueError, "must be between 1 and 128, got 0"),
    (PERMUTE, {"num_out_tokens": 2**31}, ValueError, "num_out_tokens must be at most"),
    (PERMUTE, {"num_out_tokens": 2.5}, TypeError, "num_out_tokens must be"),
    (UNPERMUTE, {}, ValueError, "input_act must be on a CUDA device"),
    (UNPERMUTE, {"row_id_map": None}, TypeError, "row_id_map must be a torch tensor, got NoneType"),
    (UNPERMUTE, {"row_id_map": ints(2, 4)}, ValueError, "row_id_map must be 1-dimensional"),
    (UNPERMUTE, {"probs": torch.zeros(8)}, ValueError, "probs must be 2-dimensional"),
    (UNPERMUTE, {"probs": torch.zeros(3, 2)}, ValueError, "an element for each of the 8 entries of row_id_map"),
    (UNPERMUTE, {"probs": None, "row_id_map": ints(7)}, ValueError, "must have at least 8 entries, got 7"),
    (UNPERMUTE, {"probs": None, "input_act": half()}, ValueError, "input_act must be 2-dimensional"),
    (SINKHORN, {}, ValueError, "cost must be on a CUDA device"),
    (SINKHORN, {"cost": half(4, 2)}, TypeError, "cost must be float32, got bfloat16"),
    (SINKHORN, {"cost": torch.zeros(4)}, ValueError, "cost must be 2-dimensional"),
    (SINKHORN, {"cost": torch.zeros(4, 2).T}, ValueError, "cost must be contiguous"),
    (SINKHORN, {"max_iters": 0}, ValueError, "max_iters must be at least 1, got 0"),
    (SINKHORN, {"tol": "small"}, TypeError, "tol must be"),
]


@pytest.mark.parametrize(("call", "changes", "error", "message"), CASES, ids=[case[-1] for case in CASES])
def test_bad_arguments(call, changes, error, message):
    function, arguments = call
    with pytest.raises(error, match=re.escape(message)):
        function(**arguments | changes)


def test_autograd_gives_the_same_error():
    with pytest.raises(ValueError, match="a must be on a CUDA device"):
        ops.gmm(half(8, 16).requires_grad_(), half(2, 16, 24), torch.tensor([3, 5]))


@requires_gpu
@pytest.mark.parametrize(
    ("call", "name"), [(GMM, "b"), (PERMUTE, "indices"), (UNPERMUTE, "row_id_map"), (UNPERMUTE, "probs")]
)
def test_mixed_devices(call, name):
    function, arguments = call
    with pytest.raises(ValueError, match=f"{name} must be on the device of"):
        function(**{key: tensor if key == name else tensor.cuda() for key, tensor in arguments.items()})


def test_no_tokens_need_no_gpu():
    permuted, row_id_map = ops.permute(half(0, 8), ints(0, 2))
    assert (permuted.shape, row_id_map.shape, row_id_map.dtype) == ((0, 8), (0,), torch.int32)
    for given in row_id_map, None:
        assert ops.unpermute(permuted, given, torch.zeros(0, 2)).shape == (0, 8)


def test_import_touches_no_gpu_and_seeks_no_cublas():
    check_script("""
        import sys, torch
        sys.modules["cuda.pathfinder"] = None  # importing it would fail
        import grouped_gemm
        assert not torch.cuda.is_initialized()
        assert grouped_gemm._cublas._functions is None
        assert grouped_gemm.__version__
    """)
