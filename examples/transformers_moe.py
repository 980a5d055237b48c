"""A small Qwen3 model with random weights runs and trains on grouped_gemm's experts.

Its logits and gradients are checked against the same model with transformers' own loop over the experts, in float64.

Run it on a GPU, with transformers installed: python examples/transformers_moe.py
"""

import copy

import torch
from torch import Tensor
from transformers import Qwen3MoeConfig, Qwen3MoeForCausalLM

from grouped_gemm.compat import transformers as compat

# Each rounding to bfloat16 adds about 2e-3, and the whole model has dozens.
LIMIT = 3e-2


def new_model() -> Qwen3MoeForCausalLM:
    config = Qwen3MoeConfig(
        vocab_size=256,
        hidden_size=256,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
        moe_intermediate_size=128,
        num_experts=8,
        num_experts_per_tok=2,
        experts_implementation="grouped_gemm",
    )
    return Qwen3MoeForCausalLM(config).to("cuda", torch.bfloat16)


def exact_copy(model: Qwen3MoeForCausalLM) -> Qwen3MoeForCausalLM:
    """The model in float64. It takes the experts that ``model`` last chose, since rounding can turn a close choice."""
    exact = copy.deepcopy(model).double()
    exact.set_experts_implementation("eager")
    chosen: list[Tensor] = []

    def follow(router: torch.nn.Module, _: object, routing: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
        logits, ids = routing[0], chosen.pop(0)
        return logits, logits.softmax(dim=-1).gather(1, ids), ids

    for ours, theirs in zip(model.model.layers, exact.model.layers, strict=True):
        ours.mlp.gate.register_forward_hook(lambda _, __, routing: chosen.append(routing[2]))
        theirs.mlp.gate.register_forward_hook(follow)
    return exact


def check(model: Qwen3MoeForCausalLM, text: Tensor) -> None:
    exact = exact_copy(model)
    got, expected = model(text, labels=text), exact(text, labels=text)
    got.loss.backward()
    expected.loss.backward()
    results = {"logits": (got.logits, expected.logits)}
    for (name, ours), theirs in zip(model.named_parameters(), exact.parameters(), strict=True):
        if ".mlp." in name:
            results[f"gradient of {name}"] = ours.grad, theirs.grad
    for name, (ours, theirs) in results.items():
        error = ((ours - theirs).norm() / theirs.norm()).item()
        print(f"{name:56} relative error {error:.1e}")
        if not error < LIMIT:
            raise SystemExit(f"{name}: the error is above {LIMIT}")


def train(model: Qwen3MoeForCausalLM, text: Tensor, steps: int = 30) -> None:
    """Only the experts learn, so the loss can fall through their gradients alone."""
    optimizer = torch.optim.AdamW([weights for name, weights in model.named_parameters() if "experts" in name], 3e-3)
    losses = []
    for _ in range(steps):
        model.zero_grad()
        losses.append(model(text, labels=text).loss)
        losses[-1].backward()
        optimizer.step()
    first, last = losses[0].item(), losses[-1].item()
    print(f"in {steps} steps the loss went from {first:.2f} to {last:.2f}")
    if not last < 0.8 * first:
        raise SystemExit("the model did not learn")


def main() -> None:
    compat.register()
    torch.manual_seed(0)
    text = torch.randint(256, (4, 64), device="cuda")
    check(new_model(), text)
    train(new_model(), text)


if __name__ == "__main__":
    main()
