"""Generates text with a GGUF model whose matrices stay packed. Needs gguf_ops, transformers and gguf."""

import argparse
import sys
import time
from pathlib import Path

import torch
from transformers import AutoTokenizer, TextStreamer

import gguf_ops


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a GGUF file, or the first part of a split one")
    parser.add_argument("prompt", help="a message for a chat model, or else a text to continue")
    parser.add_argument("--tokens", type=int, default=128, help="the most to generate")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--dtype", choices=["float32", "float16", "bfloat16"])
    options = parser.parse_args()

    dtype = getattr(torch, options.dtype) if options.dtype else None
    try:
        model = gguf_ops.load_model(options.model, dtype=dtype, device=options.device, progress=True)
    except (OSError, ValueError) as error:
        parser.exit(1, f"{error}\n")
    print("Reading the tokenizer", file=sys.stderr)
    tokenizer = AutoTokenizer.from_pretrained(options.model.parent, gguf_file=options.model.name)
    if tokenizer.chat_template:
        messages = [{"role": "user", "content": options.prompt}]
        inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    else:
        inputs = tokenizer(options.prompt, return_tensors="pt")

    start = time.perf_counter()
    tokens = model.generate(
        **inputs.to(options.device),
        max_new_tokens=options.tokens,
        do_sample=False,
        pad_token_id=tokenizer.eos_token_id,
        streamer=TextStreamer(tokenizer, skip_prompt=True, skip_special_tokens=True),
    )
    count = tokens.shape[1] - inputs["input_ids"].shape[1]
    print(f"{count} tokens, {count / (time.perf_counter() - start):.1f} a second", file=sys.stderr)


if __name__ == "__main__":
    main()
