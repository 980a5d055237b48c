"""Importing this names ``TopkResult`` to torch, which otherwise could not save or load a program that returns one."""

from torch.utils import _pytree

from ._result import TopkResult

_pytree._register_namedtuple(TopkResult, serialized_type_name="deep_select.TopkResult")
