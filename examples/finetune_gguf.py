"""Trains LoRA adapters on a packed GGUF model for a few steps. Needs gguf_ops, transformers and gguf."""

import argparse
from pathlib import Path

import torch
from transformers import AutoTokenizer

import gguf_ops

TEXT = "The lighthouse at Port Ansel is painted green, and its keeper breeds miniature goats that are afraid of gulls."


class Adapted(torch.nn.Module):
    """A frozen packed matrix plus a product of two thin ones, which starts at zero."""

    def __init__(self, base: gguf_ops.nn.Linear, rank: int) -> None:
        super().__init__()
        self.base = base
        self.down = torch.nn.Linear(base.in_features, rank, bias=False, device=base.weight.device)
        self.up = torch.nn.Linear(rank, base.out_features, bias=False, device=base.weight.device)
        torch.nn.init.zeros_(self.up.weight)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = self.base(x) + self.up(self.down(x.float())).to(x.dtype)
        return y


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file, or the first part of a split one")
    parser.add_argument("--text", default=TEXT, help="what to learn")
    parser.add_argument("--steps", type=int, default=8)
    parser.add_argument("--rank", type=int, default=8)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    options = parser.parse_args()

    torch.manual_seed(0)
    try:
        model = gguf_ops.load_model(options.model, device=options.device, progress=True)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    for layer in model.model.layers:
        attention = layer.self_attn
        attention.q_proj = Adapted(attention.q_proj, options.rank)
        attention.v_proj = Adapted(attention.v_proj, options.rank)
    tokenizer = AutoTokenizer.from_pretrained(options.model.parent, gguf_file=options.model.name)
    ids = tokenizer(options.text, return_tensors="pt").input_ids.to(options.device)

    optimizer = torch.optim.AdamW([parameter for parameter in model.parameters() if parameter.requires_grad], lr=3e-3)
    for step in range(options.steps):
        loss = model(ids, labels=ids).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(f"step {step}: loss {loss.item():.3f}")


if __name__ == "__main__":
    main()
