"""What the checker knows of compiled code, and of the code that a grid should have made."""

import json
import re
from dataclasses import asdict, dataclass, field


class UnreadableError(Exception):
    """There is nothing that can be judged."""


@dataclass(frozen=True)
class Kernel:
    symbol: str
    arch: str  # sm_90a
    registers: int
    shared: int  # static bytes
    stack: int  # bytes
    code: int  # bytes
    spills: int  # spill and refill instructions
    local_accesses: int  # LDL and STL instructions
    empty: bool

    @property
    def name(self) -> str:
        """The unqualified name, without template arguments."""
        prefix = re.match(r"_Z(N?)", self.symbol)
        name, rest = self.symbol, self.symbol[prefix.end() :] if prefix else ""
        while prefix and (part := re.match(r"L?(\d+)", rest)):
            end = part.end() + int(part[1])
            name, rest = rest[part.end() : end], rest[end:]
            if not prefix[1]:
                break
        return name


@dataclass
class DeviceCode:
    kernels: list[Kernel] = field(default_factory=list)
    ptx_archs: list[str] = field(default_factory=list)

    def extend(self, other: "DeviceCode") -> None:
        self.kernels += other.kernels
        self.ptx_archs += other.ptx_archs

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @staticmethod
    def from_json(text: str) -> "DeviceCode":
        fields = json.loads(text)
        return DeviceCode([Kernel(**kernel) for kernel in fields["kernels"]], fields["ptx_archs"])


@dataclass(frozen=True)
class Budget:
    stack: int = 0
    spills: int = 0


@dataclass(frozen=True)
class Instance:
    """One row of a grid for one architecture, as kernel_grid describes it."""

    name: str
    arch: str
    namespace: str
    kernels: list[str]
    ptx: bool
    stack: int
    spills: int

    def owns(self, kernel: Kernel) -> bool:
        return kernel.arch == self.arch and f"{len(self.namespace)}{self.namespace}" in kernel.symbol
