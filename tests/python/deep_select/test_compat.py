"""The entry points of DeepSelect, vLLM and SGLang."""

import math

import pytest
import torch

import deep_select
from deep_select import deep_select_cuda
from deep_select.compat import sglang
from tests.support.gpu import HAS_GPU, on_both_devices
from tests.support.process import check_script

SCORES = [[1.0, 4.0, 2.0, 3.0], [5.0, 6.0, 9.0, 9.0]]


def int32(values, device):
    return torch.tensor(values, dtype=torch.int32, device=device)


def native_call(topk, input, k, values, indices, end=None, return_value=True):
    return topk(input, k, None, end, True, False, values, indices, None, -1, -math.inf, return_value, False)


@pytest.fixture(params=["module", "operator"])
def native_topk(request):
    if request.param == "module":
        return deep_select_cuda.topk
    deep_select.compat.vllm.register()
    return torch.ops.deep_select.topk


def test_deepselects_modules():
    from deep_select.interface import get_stride_requirement, topk

    assert topk is deep_select.topk
    assert get_stride_requirement() == deep_select_cuda.get_alignment_requirement() == (16, 16)


@on_both_devices
@pytest.mark.parametrize("step", [1, 2])
def test_the_native_call_fills_its_buffers(native_topk, device, step):
    values, indices = torch.zeros(2, 8, device=device), int32([[0] * 3] * 2, device)
    input, end = torch.tensor(SCORES, device=device), int32([4, 2], device)
    assert native_call(native_topk, input, 3, values[:, : 3 * step : step], indices, end) is None
    assert values[:, : 3 * step : step].tolist() == [[4, 3, 2], [6, 5, -math.inf]]
    assert values.count_nonzero() == 6
    assert indices.tolist() == [[1, 3, 2], [1, 0, -1]]


@on_both_devices
def test_a_larger_buffer_is_filled_in_its_corner(native_topk, device):
    values, indices = torch.zeros(2, 2, device=device), int32([[7] * 3] * 3, device)
    native_call(native_topk, torch.tensor(SCORES, device=device), 2, values, indices, return_value=False)
    assert indices.tolist() == [[1, 3, 7], [2, 3, 7], [7, 7, 7]]
    assert not values.any()


@pytest.mark.parametrize(
    ("values", "indices", "error", "message"),
    [
        (None, torch.zeros(2, 2).int(), TypeError, "output_value must be a .*tensor when return_value"),
        (torch.zeros(2, 2), None, TypeError, "output_idx must be a .*tensor, got None"),
        (torch.zeros(2, 2).half(), torch.zeros(2, 2).int(), TypeError, "output_value must be float32, got float16"),
        (torch.zeros(2, 2), torch.zeros(3, 1).int(), ValueError, r"output_idx must have shape \[2, 2\], got \[3, 1\]"),
        (shared := torch.zeros(2, 2), shared.view(torch.int32), ValueError, "output_value must not overlap output_idx"),
    ],
)
def test_bad_buffers(values, indices, error, message):
    with pytest.raises(error, match=message):
        native_call(deep_select_cuda.topk, torch.tensor(SCORES), 2, values, indices)


def test_vllms_operators_exist_only_once_they_are_asked_for():
    check_script("""
        import torch, deep_select
        deep_select.topk(torch.ones(3, requires_grad=True), 1)
        assert not any(hasattr(torch.ops.deep_select, name) for name in ("topk", "get_alignment_requirement"))

        # This stands for vLLM's extension, whose operator must be left alone.
        vllm = torch.library.Library("deep_select", "DEF")
        vllm.define("topk(Tensor x) -> Tensor")
        vllm.impl("topk", lambda x: x + 1, "CPU")
        for _ in range(2):
            deep_select.compat.vllm.register()
        assert torch.ops.deep_select.topk(torch.ones(())) == 2
        assert torch.ops.deep_select.get_alignment_requirement() == (16, 16)
    """)


@on_both_devices
def test_sglangs_defaults(device):
    values, indices = sglang.topk(torch.tensor([SCORES[0], [0, math.nan, 0, 0]], device=device), 1)
    assert (values, indices.dtype, indices.tolist()) == (None, torch.int32, [[1], [0x3F3F3F3F]])
    values, indices = sglang.topk(
        torch.tensor(SCORES, device=device), 2, sorted=True, return_value=True, indices_type=torch.int64
    )
    assert (values.tolist(), indices.dtype) == ([[4, 3], [9, 9]], torch.int64)


@on_both_devices
def test_sglangs_page_transform(device):
    input, buffer = torch.tensor(SCORES, device=device), int32([[0] * 2] * 2, device)
    options = {"page_table": int32([[3, 1], [0, 2]], device), "page_size": 2, "end": int32([4, 1], device)}
    slots = sglang.topk_page_transform(input, 2, sorted_index=True, **options)
    assert (slots.dtype, slots.tolist()) == (torch.int32, [[7, 3], [0, -1]])
    assert sglang.topk_page_transform(input, 2, sorted_index=True, output_idx=buffer, **options) is buffer
    assert torch.equal(buffer, slots)


def test_sglangs_questions():
    assert sglang.is_deep_select_supported() == HAS_GPU
    assert (sglang.get_input_stride_alignment_bytes(), sglang.get_output_stride_alignment_bytes()) == (128, 32)
