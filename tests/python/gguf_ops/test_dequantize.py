import os

import pytest
import torch

from gguf_ops import dequantize
from tests.python.gguf_ops.oracle import (
    DTYPES,
    SIZES,
    Type,
    assert_identical,
    decode,
    for_all_dtypes,
    for_all_types,
    for_types,
    random_blocks,
)
from tests.support.gpu import capture, delay_stream, on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import Guarded, guarded_allocations


@on_both_devices
@for_all_types
def test_equals_gguf_on_random_blocks(device, qtype):
    # Enough to meet every codebook entry many times, and not a whole number of tiles.
    data = random_blocks(qtype, 61, 17 * 256)
    expected = decode(data, qtype)
    for dtype in DTYPES:
        with guarded_allocations():
            actual = dequantize(data.to(device), qtype, dtype)
        assert actual.device.type == device
        assert_identical(actual, expected.to(dtype))


@pytest.mark.parametrize(
    ("qtype", "block", "first", "last"),
    [
        (Type.Q1_0, "00381b2835424f5c697683909daab7c4d1de", [1, 1, -1, 1, 1, -1, -1, -1], [-1, 1, 1, 1, 1, -1, 1, 1]),
        (Type.Q2_0, "00381b2835424f5c697683909daab7c4d1de", [2, 1, 0, -1, -1, 1, 1, -1], [0, -1, 0, 2, 1, 2, 0, 2]),
        (
            Type.Q8_1,
            "003800d281899199a1a9b1b9c1c9d1d9e1e9f1f901091119212931394149515961697179",
            range(-127, -63, 8),
            range(65, 129, 8),
        ),
    ],
)
def test_types_that_gguf_lacks_equal_what_ggml_gave(qtype, block, first, last):
    doubled = 2 * dequantize(torch.tensor(list(bytes.fromhex(block)), dtype=torch.uint8), qtype)
    assert (doubled[:8].tolist(), doubled[-8:].tolist()) == (list(first), list(last))


@on_both_devices
@for_all_types
def test_rows_at_every_alignment(device, qtype):
    block_elements, _ = SIZES[qtype]
    for width in (block_elements, 4096 + 3 * block_elements):
        rows = random_blocks(qtype, 16, width)
        size = rows.shape[1]
        # An odd stride starts the 16 rows at all 16 offsets within a packet. The last ends where the memory does.
        stride = size + 1 + size % 2
        memory = torch.zeros(15 * stride + size, dtype=torch.uint8, device=device)
        data = memory.as_strided(rows.shape, (stride, 1)).copy_(rows)
        for dtype in (torch.float32, torch.bfloat16):
            out = Guarded((16, width), dtype, device, row_padding=1 + width % 2)
            assert dequantize(data, qtype, dtype, out=out.tensor) is out.tensor
            out.check()
            assert_identical(out.tensor, decode(rows, qtype, dtype))


@on_both_devices
@for_types([Type.F16, Type.BF16])
@for_all_dtypes
def test_every_16_bit_float(device, qtype, dtype):
    data = torch.arange(-(2**15), 2**15).to(torch.int16).view(torch.uint8)
    assert_identical(dequantize(data.to(device), qtype, dtype), decode(data, qtype, dtype))


@on_both_devices
@for_types([Type.F32, Type.F16])
@pytest.mark.parametrize("width", [1, 7, 9, 2047, 4097])
def test_plain_rows_of_any_width(device, qtype, width):
    data = random_blocks(qtype, 3, width)
    with guarded_allocations():
        actual = dequantize(data.to(device), qtype)
    assert_identical(actual, decode(data, qtype, torch.float16))


@on_both_devices
@pytest.mark.parametrize(
    "view",
    [
        pytest.param(lambda data: data[0, 0], id="one-dimensional"),
        pytest.param(lambda data: data[None], id="four-dimensional"),
        pytest.param(lambda data: data[..., 34:102], id="some-blocks-of-each-row"),
        pytest.param(lambda data: data[:, 1:3], id="uneven-rows"),
        pytest.param(lambda data: data.transpose(0, 1), id="transposed"),
        pytest.param(lambda data: data[..., ::2], id="every-other-byte"),
        pytest.param(lambda data: data[0, :1].expand(5, -1), id="expanded"),
    ],
)
def test_any_leading_shape_and_strides(device, view):
    data = view(random_blocks(Type.Q8_0, 3, 4, 128).to(device))
    assert_identical(dequantize(data, Type.Q8_0), decode(data, Type.Q8_0, torch.float16))


@on_both_devices
@pytest.mark.parametrize(("shape", "expected"), [((0, 18), (0, 32)), ((3, 0), (3, 0)), ((2, 0, 36), (2, 0, 64))])
def test_empty(device, shape, expected):
    assert dequantize(torch.empty(shape, dtype=torch.uint8, device=device), Type.Q4_0).shape == expected


def test_qtype_as_an_int_or_a_numpy_int():
    data = random_blocks(Type.Q6_K, 2, 256)
    for qtype in (14, torch.tensor([14]).numpy()[0]):
        assert_identical(dequantize(data, qtype), decode(data, Type.Q6_K, torch.float16))


def test_any_number_of_threads():
    data, threads = random_blocks(Type.Q4_K, 300, 2304), torch.get_num_threads()
    expected = decode(data, Type.Q4_K, torch.float16)
    try:
        for count in (1, 5):
            torch.set_num_threads(count)
            with guarded_allocations():
                actual = dequantize(data, Type.Q4_K)
            assert_identical(actual, expected)
    finally:
        torch.set_num_threads(threads)


def test_autograd_notices_that_out_was_overwritten():
    out = torch.ones(32)
    product = (out * torch.ones(32, requires_grad=True)).sum()
    dequantize(random_blocks(Type.Q4_0, 32), Type.Q4_0, torch.float32, out=out)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@on_both_devices
def test_huge_more_than_2_to_the_31_elements(device):
    if device == "cuda":
        require_gpu_memory(7)
    elif os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") < 12 << 30:
        pytest.skip("needs a machine with 12 GB of memory")
    rows = [0, 32768, 65535, 65536]
    chosen = random_blocks(Type.Q4_0, len(rows), 32768)
    memory = torch.empty(65537 * (chosen.shape[1] + 16), dtype=torch.uint8, device=device)
    # Contiguous data is decoded as one long row, and padded data row by row.
    for stride in (chosen.shape[1], chosen.shape[1] + 16):
        data = memory.as_strided((65537, chosen.shape[1]), (stride, 1))
        data[rows] = chosen.to(device)
        assert_identical(dequantize(data, Type.Q4_0)[rows], decode(chosen, Type.Q4_0, torch.float16))
        chosen = chosen.flip(1)  # the next output may reuse this one's memory


@requires_gpu
@for_types([Type.IQ3_S, Type.IQ4_XS])
def test_graph_replay_needs_no_host(qtype):
    data = random_blocks(qtype, 4096, 4096).cuda()
    graph, out = capture(lambda: dequantize(data, qtype))
    data.copy_(random_blocks(qtype, 4096, 4096, seed=1))
    graph.replay()
    assert_identical(out, decode(data, qtype, torch.float16))


@requires_gpu
def test_runs_on_the_current_stream():
    source = random_blocks(Type.Q4_K, 8, 256).cuda()
    data = torch.zeros_like(source)
    dequantize(data, Type.Q4_K)  # loading a kernel may wait for the GPU
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        delay_stream()
        out = dequantize(data.copy_(source), Type.Q4_K)
    torch.cuda.synchronize()
    assert_identical(out, decode(source, Type.Q4_K, torch.float16))
