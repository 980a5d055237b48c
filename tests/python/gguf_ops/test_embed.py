import pytest
import torch

from gguf_ops import embed
from tests.python.gguf_ops.oracle import DTYPES, Type, assert_identical, decode, for_all_types, random_blocks
from tests.support.gpu import capture, on_both_devices, require_gpu_memory, requires_gpu
from tests.support.memory import guarded_allocations


def look_up(ids, data, qtype, dtype=torch.float16):
    ids = ids.cpu().long()
    valid = (ids >= 0) & (ids < len(data))
    return decode(data, qtype, dtype)[ids.where(valid, 0)].where(valid[..., None], 0)


@on_both_devices
@for_all_types
def test_equals_the_rows_that_gguf_decodes(device, qtype):
    data = random_blocks(qtype, 9, 17 * 256)
    ids = torch.tensor([[8, 0, 3, 3], [-1, 9, 1, 5]])
    for dtype in DTYPES:
        with guarded_allocations():
            actual = embed(ids.to(device), data.to(device), qtype, dtype)
        assert_identical(actual, look_up(ids, data, qtype, dtype))


@on_both_devices
@pytest.mark.parametrize(
    "ids",
    [
        torch.tensor([2**32 + 1, -(2**32) + 1, 2**63 - 1, -(2**63), 1]),
        torch.tensor([2**31 - 1, -(2**31), 4, 5], dtype=torch.int32),
        torch.tensor(2),
        torch.empty(0, 3, dtype=torch.int64),
        torch.arange(6).view(2, 3).T,
        torch.arange(70_000, dtype=torch.int32) % 7,
    ],
    ids=["extreme-int64", "extreme-int32", "scalar", "empty", "transposed", "many"],
)
def test_any_ids(device, ids):
    data = random_blocks(Type.MXFP4, 5, 96).to(device)[:, 17:]
    with guarded_allocations():
        actual = embed(ids.to(device), data, Type.MXFP4)
    assert_identical(actual, look_up(ids, data, Type.MXFP4))


@on_both_devices
def test_a_table_without_rows_gives_zeros(device):
    data = torch.empty(0, 18, dtype=torch.uint8, device=device)
    with guarded_allocations():
        actual = embed(torch.tensor([0, 1], device=device), data, Type.Q4_0)
    assert_identical(actual, torch.zeros(2, 32, dtype=torch.float16))


@on_both_devices
def test_huge_table_beyond_4_gigabytes(device):
    if device == "cuda":
        require_gpu_memory(5)
    row = random_blocks(Type.Q8_0, 1, 4096)
    data = torch.empty(1_000_000, row.shape[1], dtype=torch.uint8, device=device)
    data[-1:] = row
    ids = torch.tensor([len(data) - 1], dtype=torch.int32, device=device)
    assert_identical(embed(ids, data, Type.Q8_0), decode(row, Type.Q8_0, torch.float16))


@on_both_devices
def test_ids_pick_whole_matrices_of_a_stack(device):
    stack, ids = random_blocks(Type.Q5_0, 4, 6, 96).to(device), torch.tensor([[3, -1], [0, 4]], device=device)
    for data in (stack, stack[:, 1:4], stack[:, ::2], stack[..., 22:], stack[:, :1]):
        expected = look_up(ids, data.flatten(1), Type.Q5_0).unflatten(-1, (data.shape[1], -1))
        with guarded_allocations():
            assert_identical(embed(ids, data, Type.Q5_0), expected)


@requires_gpu
def test_graph_replay_reads_new_ids():
    data, ids = random_blocks(Type.Q6_K, 5, 256).cuda(), torch.tensor([0, 1], device="cuda")
    graph, out = capture(lambda: embed(ids, data, Type.Q6_K))
    ids += 4
    graph.replay()
    assert_identical(out, look_up(ids, data, Type.Q6_K))
