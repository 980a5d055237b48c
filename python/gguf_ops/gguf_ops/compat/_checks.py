from torch import Tensor


def check_rows(name: str, given: int, data: Tensor) -> None:
    """The other libraries pass the number of outputs beside the matrix."""
    if data.ndim >= 2 and given != data.shape[-2]:
        raise ValueError(f"{name} must be the {data.shape[-2]} rows of the packed matrix, got {given}")


def with_shape(values: Tensor, rows: int, columns: int) -> Tensor:
    """They also pass the shape of what they decode, and use it only to arrange the result."""
    if values.numel() != rows * columns:
        raise ValueError(f"the packed data must hold {rows} x {columns} elements, got {values.numel()}")
    return values.view(rows, columns)
