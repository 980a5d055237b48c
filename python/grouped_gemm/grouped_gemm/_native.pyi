from collections.abc import Callable
from typing import Any

operators: dict[str, Any]

def set_cublas_loader(loader: Callable[[], Any]) -> None: ...
def gpu_has_own_kernel(ordinal: int) -> bool: ...
