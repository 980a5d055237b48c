"""Streams, graphs, threads and traps."""

import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

import deep_select
from deep_select import _variants
from tests.python.deep_select.oracle import Call, Rows
from tests.support.gpu import capture, delay_stream, requires_gpu
from tests.support.process import check_script, run_python

pytestmark = requires_gpu

# (dtype, rows, width, k): short rows, clusters, long rows, and a k that needs a workspace.
SHAPES = [
    (torch.bfloat16, 300, 1024, 512),
    (torch.bfloat16, 6, 131_072, 2048),
    (torch.float32, 1, 151_936, 50),
    (torch.float16, 140, 70_001, 512),
    (torch.float32, 2, 50_000, 40_000),
]
every_shape = pytest.mark.parametrize(("dtype", "count", "width", "k"), SHAPES, ids=str)


@every_shape
def test_reads_what_a_slow_kernel_has_just_written(dtype, count, width, k):
    fresh = torch.randn(count, width, dtype=dtype, device="cuda")
    scores, end = torch.zeros_like(fresh), torch.zeros(count, dtype=torch.int32, device="cuda")
    call = Call(Rows(fresh), k, sorted=True)
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for last_write in ("scores", "end") * 3:
            scores.zero_()
            end.zero_()
            delay_stream(2)
            if last_write == "scores":
                end.fill_(width)
            torch.mul(fresh, 1, out=scores)
            if last_write == "end":
                end.fill_(width)
            result = deep_select.topk(scores, k, sorted=True, end=end)
            scores.zero_()  # must not overtake the selection either
            call.verify(*result)


def test_reads_what_the_call_before_it_wrote():
    input = torch.randn(6, 1_000_000, device="cuda")
    expected = input.topk(50).values
    for _ in range(20):
        values, _ = deep_select.topk(input, 4096)
        assert torch.equal(deep_select.topk(values, 50, sorted=True)[0], expected)
        values.zero_()


def test_does_not_wait_for_the_gpu():
    input = torch.randn(4, 100_000, device="cuda")
    end = torch.full((4,), 90_000, device="cuda")
    deep_select.topk(input, 512, end=end)
    delay_stream(200)
    deep_select.topk(input, 512, end=end)
    assert not torch.cuda.current_stream().query()


@every_shape
def test_graph_replays_with_new_scores_and_lengths(dtype, count, width, k):
    input = torch.randn(count, max(width, 200_000) if count < 10 else width, dtype=dtype, device="cuda")
    end = torch.full((count,), 100, dtype=torch.int32, device="cuda")
    graph, result = capture(lambda: deep_select.topk(input, k, sorted=True, end=end))
    for length in (200_000, 0, 200_000, k + 1):
        input.normal_()
        end.fill_(length)
        graph.replay()
        Call(Rows(input, end=end), k, sorted=True).verify(*result)


def test_many_launches_beside_a_busy_stream():
    call = Call(Rows(torch.randn(1, 151_936, device="cuda")), 50, sorted=True)
    matrix = torch.randn(4096, 4096, dtype=torch.bfloat16, device="cuda")
    torch.cuda.synchronize()
    busy, indices = torch.cuda.Stream(), []
    for _ in range(100):
        with torch.cuda.stream(busy):
            matrix @ matrix
        indices += [call.run()[1] for _ in range(20)]
    assert (torch.cat(indices) == call.indices).all()
    busy.synchronize()


def test_100000_launches_from_two_threads():
    calls = []
    for dtype, count, width, k in [
        *SHAPES[:4],
        (torch.float32, 1, 9000, 8200),
        (torch.float16, 7, 33, 40),
        (torch.bfloat16, 1, 500_001, 1024),
        (torch.float32, 33, 4097, 1),
        (torch.float32, 6, 32_768, 2048),
        (torch.bfloat16, 64, 16_384, 512),
    ]:
        input = torch.randn(count, width, dtype=dtype, device="cuda")
        end = torch.randint(width + 1, (count,), device="cuda")
        calls += [Call(Rows(input), k, sorted=True), Call(Rows(input, end=end), k, return_value=False)]
    results = [call.run() for call in calls]
    for call, result in zip(calls, results, strict=True):
        call.verify(*result)
    expected = torch.cat([indices.flatten() for _, indices in results])
    torch.cuda.synchronize()

    def wrong_slots(stream, launches):
        with torch.cuda.stream(stream):
            wrong = expected.new_zeros(())
            for _ in range(launches // len(calls)):
                wrong += (torch.cat([call.run()[1].flatten() for call in calls]) != expected).sum()
            return int(wrong)

    def host_megabytes():
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    streams = [torch.cuda.Stream(), torch.cuda.Stream()]
    with ThreadPoolExecutor(2) as threads:
        assert list(threads.map(wrong_slots, streams, [2000] * 2)) == [0, 0]
        before = torch.cuda.memory_allocated(), torch.cuda.memory_reserved(), host_megabytes()
        assert list(threads.map(wrong_slots, streams, [50_000] * 2)) == [0, 0]
    assert torch.cuda.memory_allocated() <= before[0]
    assert torch.cuda.memory_reserved() <= before[1]
    assert host_megabytes() < before[2] + 16


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_runs_on_the_device_of_its_input():
    call = Call(Rows(torch.randn(4, 100_000, device="cuda:1")), 512)
    call.verify(*call.run())
    assert torch.cuda.current_device() == 0


def test_forcing_a_variant_takes_effect():
    with _variants.forced("unknown"), pytest.raises(ValueError, match="no variant named unknown"):
        deep_select.topk(torch.zeros(1, 100, device="cuda"), 5)


def test_a_forced_variant_refuses_what_it_cannot_serve():
    input = torch.zeros(1, 10**6, device="cuda")
    variant = _variants.plan(_variants.gpu(), input.dtype, 1, 100, 5).variant
    with pytest.raises(_variants.UnservedError, match="cannot serve this call"), _variants.forced(variant):
        deep_select.topk(input, 5)


TRAP = """
import sys, torch, deep_select
input = torch.zeros(2, int(sys.argv[1])).to(getattr(torch, sys.argv[2]))
deep_select.topk(input.cuda(), 512)
torch.cuda.synchronize()
print("clean rows passed", flush=True)
input[1, -1] = float("nan")
deep_select.topk(input.cuda(), 512)
torch.cuda.synchronize()
"""


@pytest.mark.parametrize(("width", "dtype"), [(1000, "float32"), (300_000, "bfloat16")])
def test_nan_traps(width, dtype):
    result = run_python("-c", TRAP, width, dtype, timeout=120)
    assert "clean rows passed" in result.stdout, result.stderr
    assert result.returncode != 0
    assert "CUDA error" in result.stderr


def test_part_of_a_gpu():
    if not hasattr(torch.cuda, "GreenContext") or torch.cuda.get_device_capability() < (9, 0):
        pytest.skip("needs green contexts and clusters")
    check_script("""
        import torch, deep_select
        inputs = [torch.randn(rows, width, device="cuda") for rows, width in ((6, 131_072), (1, 1 << 20), (1, 16_384))]
        select = lambda: [deep_select.topk(x, 2048, end=end).indices.cpu() for x in inputs for end in ends]
        ends = [None, torch.tensor(999_999, device="cuda")]
        expected = select()
        for sm_count in (8, 16, 32, 64):
            context = torch.cuda.GreenContext.create(sm_count, 0)
            context.set_context()
            assert all(map(torch.equal, select(), expected)), sm_count
            context.pop_context()
    """)
