"""What the checker knows of compiled code, and of the code that a grid should have made."""

import json
from dataclasses import asdict, dataclass, field

from .names import unqualified

MEBIBYTE = 1 << 20


class UnreadableError(Exception):
    """There is nothing that can be judged."""

    @staticmethod
    def too_large(limit: int) -> "UnreadableError":
        return UnreadableError(f"unpacking it would pass the limit of {limit // MEBIBYTE} MiB (--max-unpacked)")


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
    file: str = ""  # the binary, or the member of a wheel

    @property
    def name(self) -> str:
        """The unqualified name, without template arguments."""
        return unqualified(self.symbol)

    @property
    def unsized(self) -> bool:
        """Whether it uses local memory that no figure counts, as recursion and alloca do."""
        return self.local_accesses > self.spills and self.stack == 0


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
        try:
            fields = json.loads(text)
            return DeviceCode([Kernel(**kernel) for kernel in fields["kernels"]], fields["ptx_archs"])
        except (KeyError, TypeError, ValueError) as error:
            raise UnreadableError(f"not an inspection that this checker wrote ({error})") from error


@dataclass(frozen=True)
class Budget:
    stack: int = 0
    spills: int = 0
    unsized: bool = False  # Only a file of accepted spills can allow local memory of unknown size.

    def __or__(self, other: "Budget") -> "Budget":
        """What either allows."""
        return Budget(max(self.stack, other.stack), max(self.spills, other.spills), self.unsized or other.unsized)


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

    def got_from_cub(self, kernel: Kernel) -> bool:
        """Whether the kernel is one of CUB's or Thrust's, which cub_kernels moves into the row's namespace."""
        scope = f"_ZN{len(self.namespace)}{self.namespace}"
        return kernel.symbol.startswith((f"{scope}3cub", f"{scope}6thrust"))
