import pytest
import torch

from gguf_ops.compat import transformers as for_transformers
from gguf_ops.compat import vllm
from tests.python.gguf_ops.oracle import TYPES, Type, assert_accurate, randn, random_matrix
from tests.support.gpu import on_both_devices

Q4_K = int(Type.Q4_K)


@on_both_devices
def test_transformers_runs_its_own_layer_on_our_module(device, monkeypatch):
    kernels = pytest.importorskip("transformers.integrations.gguf.kernels")
    if not hasattr(kernels, "mul_mat_id"):
        pytest.skip("needs transformers 5.27")
    from transformers.integrations.gguf.utils import GgufLinear

    monkeypatch.setattr(kernels, "_gguf_kernel", kernels.GgufKernel(for_transformers))
    data, weight = random_matrix(Q4_K, 40, 256, device=device)
    layer, x = GgufLinear(256, 40, Q4_K), randn(2, 3, 256, device=device)
    layer.weight = torch.nn.Parameter(data, requires_grad=False)
    assert_accurate(layer(x), x, weight)


@on_both_devices
def test_transformers_names(device):
    data, weights = random_matrix(Q4_K, 2, 40, 256, device=device)
    x, ids = randn(3, 256, device=device), torch.ones(3, 2, dtype=torch.int32, device=device)
    assert set(TYPES) == for_transformers.GEMV_TYPES
    assert_accurate(for_transformers.mul_mat_vec(data[0], x, Q4_K, 40), x, weights[0])
    assert_accurate(for_transformers.mul_mat_id(data, x, ids, Q4_K, 40)[:, 1], x, weights[1])
    assert torch.equal(for_transformers.dequantize(data[0], Q4_K, 40, 256, torch.float32), weights[0])
    assert torch.equal(for_transformers.get_rows(data[0], ids[0], Q4_K, 256, torch.float32), weights[0, [1, 1]])
    with pytest.raises(ValueError, match="out_features must be the 40 rows"):
        for_transformers.mul_mat_vec(data[0], x, Q4_K, 41)


@on_both_devices
def test_vllm_names(device):
    data, weights = random_matrix(Q4_K, 2, 40, 256, device=device)
    x, ids = randn(6, 256, dtype=torch.float16, device=device), torch.tensor([[0, 1]] * 3, device=device).int()
    for product in (vllm.ggml_mul_mat_vec_a8, vllm.ggml_mul_mat_a8):
        assert_accurate(product(data[1], x, Q4_K, 40), x, weights[1])
    # The first product of an expert layer has a row for each token, and the second one for each choice.
    assert_accurate(vllm.ggml_moe_a8_vec(x[:3], data, ids, 2, Q4_K, 40, 3)[1::2], x[:3], weights[1])
    assert_accurate(vllm.ggml_moe_a8_vec(x, data, ids, 1, Q4_K, 40, 6)[::2], x[::2], weights[0])
    # Its embedding passes the two sizes the other way round.
    assert torch.equal(vllm.ggml_dequantize(data[0], Q4_K, 256, 40, None), weights[0].half().view(256, 40))
    with pytest.raises(ValueError, match="must hold 40 x 512 elements, got 10240"):
        vllm.ggml_dequantize(data[0], Q4_K, 40, 512, torch.float32)
