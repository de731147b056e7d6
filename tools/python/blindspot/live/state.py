"""What a forward pass may change in a model, and putting that back."""

from __future__ import annotations

import random
import sys
import sysconfig
from collections import deque
from contextlib import ExitStack, contextmanager
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

# How many plain objects deep an attribute is followed, as from a model to its tracker, its tracks and their filters.
DEEPEST_OBJECT = 4


def modules_of(model: nn.Module) -> list[tuple[str, nn.Module]]:
    # Through the class, since a model may keep a list of its own under this name.
    return list(nn.Module.named_modules(model))


def seed_generators(seed: int, device: torch.device) -> None:
    torch.default_generator.manual_seed(seed)
    if device.type == "cuda":
        torch.cuda.default_generators[device.index].manual_seed(seed)
    np.random.seed(seed % 2**32)
    random.seed(seed)


@lru_cache(maxsize=None)
def may_hold_state(kind: type) -> bool:
    """Loggers, locks, files and functions are no state of a model's."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    is_standard = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
    is_foreign = is_standard or kind.__module__.partition(".")[0] in (*sys.builtin_module_names, "torch")
    return kind is SimpleNamespace or not (is_foreign or issubclass(kind, type))


def are_same(one: Any, other: Any) -> bool:
    return len(one) == len(other) and all(a is b for a, b in zip(one, other))


class State:
    """A module's attributes and buffers, what they hold, and the random generators, as they are now."""

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self._undo: list[Callable[[], Any]] = []
        self._seen: dict[int, Any] = {}
        self._device = device
        self._generators = torch.get_rng_state(), np.random.get_state(), random.getstate()
        self._cuda_generator = torch.cuda.get_rng_state(device) if device.type == "cuda" else None
        self._note(module, 0)

    def restore(self) -> None:
        for undo in self._undo:
            undo()
        torch.set_rng_state(self._generators[0])
        np.random.set_state(self._generators[1])
        random.setstate(self._generators[2])
        if self._cuda_generator is not None:
            torch.cuda.set_rng_state(self._cuda_generator, self._device)

    def _note(self, value: Any, depth: int) -> None:
        if isinstance(value, (str, int, float, nn.Parameter, type(None))) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, Tensor):
            self._note_values(value)
        elif isinstance(value, np.ndarray):
            if value.flags.writeable:
                self._undo.append(partial(np.copyto, value, value.copy()))
        elif isinstance(value, (dict, list, deque, set, tuple)):
            self._note_container(value, depth)
        elif isinstance(value, torch.jit.ScriptModule):
            for name, buffer in value.named_buffers(recurse=False):
                self._undo.append(partial(setattr, value, name, buffer))
                self._note(buffer, depth)
            for child in value.children():
                self._note(child, depth)
        elif isinstance(value, nn.Module):
            self._note(vars(value), depth)
        elif depth < DEEPEST_OBJECT and may_hold_state(type(value)) and hasattr(value, "__dict__"):  # type: ignore[arg-type]
            self._note(vars(value), depth + 1)

    def _note_container(self, container: Any, depth: int) -> None:
        is_dict = isinstance(container, dict)
        keys, values = list(container) if is_dict else [], list(container.values() if is_dict else container)

        def undo() -> None:
            if is_dict and not (are_same(container, keys) and are_same(container.values(), values)):
                container.clear()
                container.update(zip(keys, values))
            elif not is_dict and not are_same(container, values):
                container.clear()
                (container.update if isinstance(container, set) else container.extend)(values)

        self._undo.append(undo)
        for value in values:
            self._note(value, depth)

    def _note_values(self, tensor: Tensor) -> None:
        if tensor.layout != torch.strided or tensor.is_meta or tensor.grad_fn is not None:
            return
        memory, saved, was_leaf = tensor.data, tensor.detach().clone(), not tensor.requires_grad

        def undo() -> None:
            if was_leaf and tensor.grad_fn is not None:  # Something of the pixels was written into it.
                tensor.detach_()
            if tensor.data_ptr() != memory.data_ptr() or tensor.shape != memory.shape:
                tensor.data = memory
            if not torch.equal(memory, saved):  # An expanded buffer would refuse the copy.
                memory.copy_(saved)

        self._undo.append(undo)


@contextmanager
def keeping_weights(model: nn.Module, changed: dict[nn.Parameter, Tensor]) -> Iterator[None]:
    """Adds the weights that the block writes to, with their values before it. Only then are all weights copied."""
    before = {weight: weight.detach().to("cpu", copy=True) for weight in nn.Module.parameters(model)}
    try:
        yield
    finally:
        for weight, values in before.items():
            if not torch.equal(weight.detach().cpu(), values):
                changed.setdefault(weight, values)


@contextmanager
def borrowed(model: nn.Module, device: torch.device) -> Iterator[None]:
    """Frozen, in eval mode, on the device, and without half precision. Afterwards it is as it was found."""
    with ExitStack() as undo:
        undo.callback(State(model, device).restore)
        for _, module in modules_of(model):
            if getattr(module, "training", False):  # Not eval(): a model may override it to do what cannot be undone.
                undo.callback(setattr, module, "training", True)
                module.training = False
        for weight in nn.Module.parameters(model):
            undo.callback(weight.requires_grad_, weight.requires_grad)
            undo.callback(setattr, weight, "grad", weight.grad)
            undo.callback(setattr, weight, "data", weight.data)
            weight.requires_grad_(False)
            weight.grad = None
        if is_half(model):
            nn.Module.float(model)
        nn.Module.to(model, device)
        yield


def is_half(model: nn.Module) -> bool:
    return any(weight.dtype in (torch.float16, torch.bfloat16) for weight in nn.Module.parameters(model))
