"""Finds where a model changes its own gradient, which no export keeps, within the memory of inference."""

from __future__ import annotations

import re
from contextlib import contextmanager
from typing import Any, Iterator
from unittest import mock

import torch
from torch import Tensor, nn

# torchvision writes the derivatives of its operators in Python. Blindspot has the same ones.
OF_TORCHVISION = re.compile("GeneratedBackwardFor_torchvision_")


@contextmanager
def watching(model: nn.Module, found: set[str]) -> Iterator[None]:
    """Adds gradient hooks to `found`. Meanwhile autograd builds its graph but saves no tensor, so it cannot be run."""
    register_hook: Any = Tensor.register_hook

    def noting(tensor: Tensor, hook: Any) -> Any:
        found.add("a hook on a tensor")
        return register_hook(tensor, hook)

    for module in nn.Module.modules(model):
        if getattr(module, "_backward_hooks", None):
            found.add(f"a backward hook on {type(module).__name__}")
    forgetting = torch.autograd.graph.saved_tensors_hooks(lambda _: None, lambda nothing: nothing)
    with mock.patch.object(Tensor, "register_hook", noting), forgetting:
        yield


def custom_functions(logits: Tensor) -> set[str]:
    """The autograd.Functions between the pixels and the logits."""
    seen: set[Any] = set()
    waiting: list[Any] = [logits.grad_fn]
    while waiting:
        node = waiting.pop()
        if node is not None and node not in seen:
            seen.add(node)
            waiting += [earlier for earlier, _ in node.next_functions]
    names = {type(node).__name__ for node in seen if isinstance(node, torch.autograd.function.BackwardCFunction)}
    return {name for name in names if not OF_TORCHVISION.match(name)}
