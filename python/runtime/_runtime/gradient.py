"""How an operator is differentiated, in terms that serve torch and Paddle alike."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

from .frameworks import Tensor
from .signature import Signature


class SavedCall:
    """What a backward pass knows of the forward call.

    Its attributes are the arguments and results, by the names of the binding's signature. A tensor that was not saved
    is None.
    """

    def __init__(self, values: Mapping[str, Any], shapes: Mapping[str, Any], wanted: Collection[str]) -> None:
        self.__dict__.update(values)
        self._shapes = shapes
        self._wanted = wanted

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"the operator has no argument or result named {name}")

    def needs(self, name: str) -> bool:
        """Whether the gradient of that argument is wanted."""
        return name in self._wanted

    def shape_of(self, name: str) -> tuple[int, ...]:
        """The shape of a tensor argument, saved or not."""
        return tuple(self._shapes[name])


class Gradient(NamedTuple):
    """The derivative of an operator.

    Attributes:
        backward: Takes a ``SavedCall`` and one gradient for each result, and returns the gradients of arguments by
            their names. An argument that it leaves out gets none. If it is made of differentiable calls, higher
            derivatives are right; an operator without a ``Gradient`` makes them raise.
        saved: The names of the tensors, arguments or results, that ``backward`` reads. It may also map each name to the
            arguments whose gradients need that tensor, which is then kept only if one of those is wanted.
    """

    backward: Callable[..., Mapping[str, Tensor | None]]
    saved: Sequence[str] | Mapping[str, Collection[str]] = ()


class Record:
    """One forward call, apart from its saved tensors, which the framework keeps."""

    def __init__(self, signature: Signature, gradient: Gradient, args: Sequence[Any], wanted: Collection[str]) -> None:
        self._backward, self._wanted = gradient.backward, wanted
        self._values: dict[str, Any] = dict.fromkeys(signature.results)
        self._shapes = {}
        for parameter, given in zip(signature.parameters, args, strict=True):
            self._values.setdefault(parameter.name, None)
            if parameter.type != "Tensor":
                self._values[parameter.name] = given
            elif given is not None and not parameter.is_list:
                self._shapes[parameter.name] = given.shape
        saved = gradient.saved
        self.saved_names = [
            name for name in saved if not isinstance(saved, Mapping) or any(user in wanted for user in saved[name])
        ]

    def backward(self, saved: Sequence[Tensor | None], upstream: Sequence[Tensor | None]) -> dict[str, Tensor | None]:
        """Return the wanted gradients by name."""
        values = self._values | dict(zip(self.saved_names, saved, strict=True))
        gradients = self._backward(SavedCall(values, self._shapes, self._wanted), *upstream)
        return {name: gradients.get(name) for name in self._wanted}


def no_derivative(name: str) -> str:
    """The message of a backward pass that reaches an operator without a ``Gradient``."""
    return f"{name} has no derivative, but a backward pass reached it; detach its arguments or its results"
