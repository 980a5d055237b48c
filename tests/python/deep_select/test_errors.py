"""Bad arguments raise before anything is allocated, and the message names the argument."""

import pytest
import torch

import deep_select
from tests.support.gpu import on_both_devices, requires_gpu
from tests.support.memory import guarded_allocations


def ints(*shape, dtype=torch.int32):
    return torch.zeros(shape, dtype=dtype)


def paged(*shape):
    return {"page_table": ints(*shape), "page_size": 10}


def aliasing(name):
    memory = ints(400)
    other = memory.view(torch.float32).view(4, 100) if name == "input" else memory[8:12]
    return {name: other, "output_idx": memory[:32].view(4, 8)}


# Each changes the valid call topk(float32 [4, 100], 8).
TYPE_ERRORS = [
    (lambda: {"input": [[1.0]]}, "input must be a torch or Paddle tensor, got list"),
    (lambda: {"input": None}, "input must be a torch or Paddle tensor, got NoneType"),
    (lambda: {"input": ints(4, 100)}, "input must be bfloat16, float16 or float32, got int32"),
    (lambda: {"input": torch.zeros(4, 100).double()}, "input must be .*, got float64"),
    (lambda: {"input": torch.zeros(4, 100, dtype=torch.complex64)}, "input must be bfloat16"),
    (lambda: {"input": torch.eye(9).to_sparse()}, "input must be a dense tensor"),
    (lambda: {"topk": 8.0}, "topk must be an int, got float"),
    (lambda: {"topk": True}, "topk must be an int, got bool"),
    (lambda: {"sorted": ints(4)}, "sorted must be a bool, got Tensor"),
    (lambda: {"sorted": -1}, "sorted must be a bool, got int"),
    (lambda: {"return_value": "no"}, "return_value must be a bool, got str"),
    (lambda: {"end": 5}, "end must be a torch.* tensor, got int"),
    (lambda: {"end": torch.zeros(4)}, "end must be int32 or int64, got float32"),
    (lambda: {"begin": ints(4, dtype=torch.int16)}, "begin must be int32 or int64, got int16"),
    (lambda: {"output_idx_offset": ints(4).long()}, "output_idx_offset must be int32, got int64"),
    (lambda: {"indices_type": torch.int16}, "indices_type must be int32 or int64, got int16"),
    (lambda: {"indices_type": "int32"}, "indices_type must be a torch dtype, got 'int32'"),
    (lambda: {"output_idx": torch.zeros(4, 8)}, "output_idx must be int32 or int64, got float32"),
    (lambda: {"output_idx": ints(4, 8), "indices_type": torch.int64}, "output_idx must be int64, .*got int32"),
    (lambda: {"idx_oob_fill_value": 1.5}, "idx_oob_fill_value must be an int, got float"),
    (lambda: {"value_oob_fill_value": None}, "value_oob_fill_value must be a float, got NoneType"),
    (lambda: {"page_table": ints(4, 10).long(), "page_size": 10}, "page_table must be int32, got int64"),
    (lambda: {"page_table": ints(4, 10), "page_size": 10.0}, "page_size must be an int, got float"),
    (lambda: paged(4, 10) | {"page_table_rows": ints(4).long()}, "page_table_rows must be int32, got int64"),
    (lambda: {"output_raw_idx": torch.zeros(4, 8)}, "output_raw_idx must be int32 or int64, got float32"),
    (lambda: {"relative": "yes"}, "relative must be a bool, got str"),
    (lambda: {"do_check_nan": ints(4)}, "do_check_nan must be a bool, got Tensor"),
    (lambda: {"nan_marker": 1.5}, "nan_marker must be an int, got float"),
]
VALUE_ERRORS = [
    (lambda: {"input": torch.tensor(1.0)}, r"input must be at least 1-dimensional, got shape \[\]"),
    (lambda: {"input": torch.zeros([1] * 17)}, "input may have at most 16 dimensions, got 17"),
    (lambda: {"input": torch.zeros(1, 1).expand(1, 2**31)}, "last dimension of input .*2147483647, got 2147483648"),
    (lambda: {"input": torch.zeros(4, 100, dtype=torch.complex64).conj().imag}, "input .*negated view"),
    (lambda: {"topk": -1}, "topk must be between 0 and 2147483647, got -1"),
    (lambda: {"topk": 2**31}, "topk must be between"),
    (lambda: {"topk": 2**70}, "topk must fit in 64 bits"),
    (lambda: {"sorted": True, "sorted_index": True}, "at most one of sorted and sorted_index"),
    (lambda: {"end": ints(3)}, r"end must have shape \[4\], .*got \[3\]"),
    (lambda: {"begin": ints(4, 2)}, r"begin must have shape \[4\], .*one element for each row, got \[4, 2\]"),
    (lambda: {"output_idx_offset": ints(1, 1)}, r"output_idx_offset must have shape \[4\], .*got \[1, 1\]"),
    (lambda: {"input": torch.zeros(2, 3, 9), "end": ints(6)}, r"end must have shape \[2, 3\], or broadcast to it, got"),
    (lambda: {"output_raw_idx": ints(4, 9)}, r"output_raw_idx must have shape \[4, 8\], got \[4, 9\]"),
    (lambda: {"output_raw_idx": ints(8).expand(4, 8)}, "output_raw_idx must not overlap itself"),
    (lambda: dict.fromkeys(["output_idx", "output_raw_idx"], ints(4, 8)), "output_idx must not overlap output_raw_idx"),
    (lambda: aliasing("page_table_rows") | paged(4, 10), "output_idx must not overlap page_table_rows"),
    (lambda: {"nan_marker": 2**31, "indices_type": torch.int32}, "nan_marker for int32 .*2147483648"),
    (lambda: {"idx_oob_fill_value": 2**31, "output_raw_idx": ints(4, 8)}, "idx_oob_fill_value for int32 indices must"),
    (lambda: {"page_table_rows": ints(4)}, "page_table_rows needs a page_table"),
    (lambda: paged(4, 10) | {"page_table_rows": ints(3)}, r"page_table_rows must have shape \[4\]"),
    (lambda: paged(2, 2, 10) | {"page_table_rows": ints(4)}, r"page_table must be 2-dimensional, got shape \[2, 2"),
    (lambda: paged(0, 10) | {"page_table_rows": ints(4)}, "page_table must have at least one row"),
    (lambda: {"output_idx": ints(4, 9)}, r"output_idx must have shape \[4, 8\], got \[4, 9\]"),
    (lambda: {"output_idx": ints(8).expand(4, 8)}, "output_idx must not overlap itself"),
    (lambda: {"output_idx": ints(40).as_strided((4, 8), (7, 1))}, "output_idx must not overlap itself"),
    (lambda: aliasing("input"), "output_idx must not overlap input"),
    (lambda: aliasing("end"), "output_idx must not overlap end"),
    (lambda: {"idx_oob_fill_value": 2**31, "indices_type": torch.int32}, "idx_oob_fill_value for int32 .*2147483648"),
    (lambda: {"idx_oob_fill_value": -(2**31) - 1, "output_idx": ints(4, 8)}, "idx_oob_fill_value for int32"),
    (lambda: {"idx_oob_fill_value": 2**63}, "idx_oob_fill_value must fit in 64 bits"),
    (lambda: {"page_table": ints(4, 10)}, "given together, got only page_table"),
    (lambda: {"page_size": 10}, "given together, got only page_size"),
    (lambda: {"page_table": ints(4, 10), "page_size": 0}, "page_size must be between 1 and"),
    (lambda: {"page_table": ints(3, 10), "page_size": 10}, r"page_table must have shape \[4, 10\], got \[3, 10\]"),
    (lambda: {"page_table": ints(10), "page_size": 10}, "page_table must be 2-dimensional"),
]
ERRORS = [pytest.param(TypeError, *case, id=case[1]) for case in TYPE_ERRORS]
ERRORS += [pytest.param(ValueError, *case, id=case[1]) for case in VALUE_ERRORS]


@on_both_devices
@pytest.mark.parametrize(("error", "change", "message"), ERRORS)
def test_bad_argument(device, error, change, message):
    with torch.device(device):
        arguments = {"input": torch.zeros(4, 100), "topk": 8} | change()
    with pytest.raises(error, match=message), guarded_allocations() as memory:
        deep_select.topk(**arguments)
    assert not memory.allocations


def test_data_that_is_not_aligned_to_its_element():
    input = torch.frombuffer(bytearray(404), dtype=torch.float32, count=100, offset=1)
    with pytest.raises(ValueError, match="input must start at a multiple of 4 bytes"):
        deep_select.topk(input, 8)


def test_argument_without_memory():
    with pytest.raises(ValueError, match="end must be on the device of input"):
        deep_select.topk(torch.zeros(4, 100), 8, end=ints(4).to("meta"))


@requires_gpu
@pytest.mark.parametrize(
    "name", ["begin", "end", "output_idx_offset", "output_idx", "page_table", "page_table_rows", "output_raw_idx"]
)
def test_tensors_on_different_devices(name):
    with pytest.raises(ValueError, match=rf"{name} must be on the device of input \(cuda:0\), got a tensor on cpu"):
        deep_select.topk(torch.zeros(4, 100, device="cuda"), 8, **{name: ints(4)})
