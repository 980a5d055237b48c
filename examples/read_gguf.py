"""Writes a small GGUF file with the `gguf` package, reads it back, and decodes its tensors with gguf_ops."""

import tempfile
from pathlib import Path

import torch
from gguf import GGMLQuantizationType, GGUFReader, GGUFWriter, quants

import gguf_ops

TYPES = {
    "token_embd.weight": GGMLQuantizationType.Q8_0,
    "blk.0.attn_q.weight": GGMLQuantizationType.Q4_0,
    "blk.0.ffn_up.weight": GGMLQuantizationType.MXFP4,
    "blk.0.ffn_gate_inp.weight": GGMLQuantizationType.F32,
}


def write(path: Path, weights: dict[str, torch.Tensor]) -> None:
    writer = GGUFWriter(path, arch="llama")
    for name, weight in weights.items():
        writer.add_tensor(name, quants.quantize(weight.numpy(), TYPES[name]), raw_dtype=TYPES[name])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def read(path: Path, device: str) -> dict[str, tuple[torch.Tensor, GGMLQuantizationType]]:
    """The packed bytes and the type of each tensor."""
    # Copy-on-write mode maps the file as writable memory, which torch expects, and never changes it.
    reader = GGUFReader(path, mode="c")
    # The reader gives F32 and F16 tensors as floats, and all other types as bytes.
    return {
        tensor.name: (torch.from_numpy(tensor.data).view(torch.uint8).to(device), tensor.tensor_type)
        for tensor in reader.tensors
    }


def main() -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    weights = {name: torch.randn(64, 256) for name in TYPES}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "tiny.gguf")
        write(path, weights)
        packed = read(path, device)

        for name, (data, qtype) in packed.items():
            decoded = gguf_ops.dequantize(data, qtype, torch.float32)
            error = (decoded.cpu() - weights[name]).norm() / weights[name].norm()
            print(f"{name:26} {qtype.name:6} {data.numel():6} bytes, relative error {error:.4f}")

        # An embedding table need not be decoded as a whole.
        hidden = gguf_ops.embed(torch.tensor([7, 0, 63], device=device), *packed["token_embd.weight"])
        print(f"embedded 3 tokens: {tuple(hidden.shape)}, {hidden.dtype} on {hidden.device}")


if __name__ == "__main__":
    main()
