"""Standing in for methods and functions, for as long as a block lasts."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Callable, Iterable, Iterator

import torch
from torch import Tensor, nn

Forward = Callable[..., Any]
# Gets the module, its own forward(), and the call's arguments and keywords.
Visitor = Callable[[nn.Module, Forward, Any, Any], Any]


@contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    was_own, earlier = name in vars(owner), vars(owner).get(name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if was_own:
            setattr(owner, name, earlier)
        elif name in vars(owner):
            delattr(owner, name)


@contextmanager
def noting(methods: Iterable[str], note: Callable[[Tensor], Any]) -> Iterator[None]:
    """Tells of each tensor on which one of these is called."""

    def noted(method: Any) -> Any:
        def call(tensor: Tensor, *args: Any, **keywords: Any) -> Any:
            note(tensor)
            return method(tensor, *args, **keywords)

        return call

    with ExitStack() as undo:
        for name in methods:
            undo.enter_context(replaced(Tensor, name, noted(getattr(Tensor, name))))
        yield


@contextmanager
def visiting(modules: Iterable[nn.Module], visitor: Visitor) -> Iterator[None]:
    """Hooks stay outside the visit. TorchScript's modules cannot be visited, and count as part of their callers."""

    def visit(module: nn.Module, forward: Forward, /, *args: Any, **keywords: Any) -> Any:
        return visitor(module, forward, args, keywords)

    with ExitStack() as undo:
        for module in modules:
            if not isinstance(module, torch.jit.ScriptModule):
                wrapper = partial(visit, module, module.forward)
                wrapper.__wrapped__ = module.forward  # type: ignore[attr-defined]  # For inspect.signature().
                undo.enter_context(replaced(module, "forward", wrapper))
        yield
