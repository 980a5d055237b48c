import torch  # noqa: F401 (It loads the libraries that the module needs.)

from ._C import twice

__all__ = ["twice"]
