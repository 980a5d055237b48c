"""A model's GGUF file, or the parts that it was split into, as one table of metadata and tensors."""

import math
import re
from pathlib import Path
from typing import Any

import torch

from .header import Header, read_header

_PART_NAME = re.compile(r"(.*)-\d{5}-of-\d{5}\.gguf")


def _read_parts(path: Path) -> list[Header]:
    given = read_header(path)
    count = given.metadata.get("split.count", 1)
    if count in (0, 1):
        return [given]
    name = _PART_NAME.fullmatch(path.name)
    if name is None or not isinstance(count, int):
        raise ValueError(f"{path} is one of {count} parts, so its name must end like -00001-of-{count:0>5}.gguf")
    parts = []
    for index in range(count):
        part = path.with_name(f"{name[1]}-{index + 1:05}-of-{count:05}.gguf")
        if not part.is_file():
            raise FileNotFoundError(f"part {index + 1} of the {count} parts of the model is missing: {part}")
        parts.append(given if part == path else read_header(part))
        if (found := parts[-1].metadata.get("split.no")) != index:
            raise ValueError(f"{part} must have the split.no {index}, as its name says, got {found}")
    return parts


class ModelFile:
    def __init__(self, path: Path) -> None:
        parts = _read_parts(path)
        self.path = path
        self.metadata = parts[0].metadata
        self.tensors = {name: tensor for part in parts for name, tensor in part.tensors.items()}
        if len(self.tensors) != sum(len(part.tensors) for part in parts):
            raise self.error("has parts that hold the same tensor")
        self.architecture = self.metadata.get("general.architecture")

    def error(self, cause: str) -> ValueError:
        return ValueError(f"{self.path} {cause}")

    def setting(self, name: str, default: Any = None) -> Any:
        """The architecture's metadata of that name, or ``default``."""
        return self.metadata.get(f"{self.architecture}.{name}", default)

    def positive(self, name: str, kind: type[int] | type[float], default: float | None = None) -> Any:
        """A setting that must be a positive number. Without a default, it must be there."""
        value = self.setting(name, default)
        if not isinstance(value, (kind, int)) or not 0 < value < math.inf:
            found = "none" if value is None else repr(value)[:100]
            raise self.error(f"must have a positive {kind.__name__} as {self.architecture}.{name}, got {found}")
        return kind(value)

    def read(self, name: str) -> torch.Tensor:
        """The bytes of a tensor, with its blocks along the last dimension."""
        stored = self.tensors[name]
        data = torch.empty(
            (*stored.shape[:-1], stored.qtype.bytes_of(stored.shape[-1])), dtype=torch.uint8, device="cpu"
        )
        with stored.path.open("rb") as file:
            file.seek(stored.offset)
            if file.readinto(data.view(-1).numpy().data) != stored.size:
                raise ValueError(f"{stored.path} was cut short while {name} was being read")
        return data
