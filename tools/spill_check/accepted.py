"""The file of accepted spills: the figures that a project has agreed to, for each kernel and architecture."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .model import Budget, Kernel, UnreadableError
from .names import demangled, stable

_VERSION = 1


@dataclass
class Accepted:
    # By symbol and architecture. The symbol, unlike the demangled name, is the same with every C++ library.
    budgets: dict[tuple[str, str], Budget] = field(default_factory=dict)

    def budget(self, kernel: Kernel) -> Budget:
        return self.budgets.get((stable(kernel.symbol), kernel.arch), Budget())

    def read(self, path: Path) -> None:
        """Adds the entries of a file. An empty file has none."""
        try:
            text = path.read_text().strip()
            document: dict[str, Any] = json.loads(text) if text else {"version": _VERSION}
            if document["version"] != _VERSION:
                raise UnreadableError(f"{path}: its version is {document['version']!r}; this checker reads {_VERSION}")
            for entry in document.get("kernels", []):
                for arch, figures in entry["accepted"].items():
                    self._allow(entry["symbol"], arch, _budget(figures))
        except OSError as error:
            raise UnreadableError(f"{path}: {error.strerror}") from error
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise UnreadableError(f"{path}: not a file of accepted spills ({type(error).__name__}: {error})") from error

    def record(self, kernels: list[Kernel]) -> None:
        """Replaces the entries for the architectures of these kernels by their figures. The others stay."""
        archs = {kernel.arch for kernel in kernels}
        self.budgets = {key: budget for key, budget in self.budgets.items() if key[1] not in archs}
        for kernel in kernels:
            if (budget := Budget(kernel.stack, kernel.spills, kernel.unsized)) != Budget():
                self._allow(stable(kernel.symbol), kernel.arch, budget)

    def write(self, path: Path) -> None:
        by_symbol: dict[str, dict[str, object]] = {}
        for (symbol, arch), budget in sorted(self.budgets.items()):
            unsized = {"unsized": True} if budget.unsized else {}
            by_symbol.setdefault(symbol, {})[arch] = {"spills": budget.spills, "stack": budget.stack, **unsized}
        kernels = [{"name": demangled(key), "symbol": key, "accepted": archs} for key, archs in by_symbol.items()]
        draft = path.with_name(path.name + ".new")
        try:
            draft.write_text(json.dumps({"version": _VERSION, "kernels": kernels}, indent=2) + "\n")
            draft.replace(path)
        except OSError as error:
            raise UnreadableError(f"{path}: {error.strerror}") from error

    def _allow(self, symbol: str, arch: str, budget: Budget) -> None:
        # Two sources may each have a kernel of one name in an anonymous namespace.
        self.budgets[symbol, arch] = self.budgets.get((symbol, arch), Budget()) | budget


def _budget(figures: dict[str, int]) -> Budget:
    if not all(isinstance(value, int) and value >= 0 for value in figures.values()):
        raise ValueError(f"{figures} must hold counts")
    return Budget(**figures)  # type: ignore[arg-type]
