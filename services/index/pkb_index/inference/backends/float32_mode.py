"""Runs a half-precision model in float32, without a second copy of its weights."""

from collections.abc import Callable, Sequence
from typing import Any

import torch

_HALF_DTYPES = (torch.float16, torch.bfloat16)


class Float32Mode(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """Upcasts the token embeddings, and then each weight as an operation uses it. Thread-local."""

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = kwargs or {}
        if any(_get_dtype(value) == torch.float32 for value in (*args, *kwargs.values())):
            args = [_upcast(value) for value in args]
            kwargs = {name: _upcast(value) for name, value in kwargs.items()}
        result = function(*args, **kwargs)
        return _upcast(result) if function is torch.nn.functional.embedding else result


def _get_dtype(value: Any) -> Any:
    return value.dtype if isinstance(value, torch.Tensor) else None


def _upcast(value: Any) -> Any:
    return value.float() if _get_dtype(value) in _HALF_DTYPES else value
