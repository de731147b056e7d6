"""What a forward pass may change in a model, and putting that back."""

from __future__ import annotations

import inspect
import operator
import random
import sys
import sysconfig
from collections import deque
from contextlib import ExitStack, contextmanager, suppress
from functools import lru_cache, partial
from types import SimpleNamespace
from typing import Any, Callable, Iterator

import numpy as np
import torch
from torch import Tensor, nn

from .generators import KINDS, global_generators, is_in_state, set_state, state_of

# How many plain objects deep an attribute is followed, as from a model to its tracker, its tracks and their filters.
DEEPEST_OBJECT = 4
UNCHANGING = (str, int, float, type(None))


def modules_of(model: nn.Module) -> list[tuple[str, nn.Module]]:
    # Through the class, since a model may keep a list of its own under this name.
    return list(nn.Module.named_modules(model))


@lru_cache(maxsize=None)
def may_hold_state(kind: type) -> bool:
    """Loggers, locks, files and functions are no state of a model's."""
    file = getattr(sys.modules.get(kind.__module__), "__file__", None) or ""
    is_standard = file.startswith(sysconfig.get_path("stdlib")) and "-packages" not in file
    is_foreign = is_standard or kind.__module__.partition(".")[0] in (*sys.builtin_module_names, "torch")
    return kind is SimpleNamespace or not (is_foreign or issubclass(kind, type))


def contents_of(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def refill(container: Any, contents: list[Any]) -> None:
    container.clear()
    if isinstance(container, dict):
        for key, value in zip(contents, contents[len(contents) // 2 :]):  # A Counter's update() would count them.
            container[key] = value
    else:
        (container.update if isinstance(container, set) else container.extend)(contents)


@lru_cache(maxsize=None)
def slots_of(kind: type) -> list[Any]:
    owners = (owner for owner in kind.__mro__ if "__slots__" in vars(owner))
    return [member for owner in owners for member in vars(owner).values() if inspect.ismemberdescriptor(member)]


def empty_slot(slot: Any, owner: Any) -> None:
    with suppress(AttributeError):
        slot.__delete__(owner)


def restore_values(tensor: Tensor, memory: Tensor, saved: Tensor, had_gradient: bool) -> None:
    if not had_gradient and tensor.grad_fn is not None:  # Something of the pixels was written into it.
        tensor.detach_()
    if tensor.data_ptr() != memory.data_ptr() or tensor.shape != memory.shape:
        tensor.data = memory
    if not torch.equal(memory, saved):  # An expanded buffer would refuse the copy.
        memory.copy_(saved)


class State:
    """A module's attributes and buffers, what they hold, and the random generators, as they are now.

    One is taken for every pass, so it makes few objects: thousands would set off Python's full collections.
    """

    def __init__(self, module: nn.Module, device: torch.device) -> None:
        self.generators = global_generators(device)
        self._undo: list[Callable[[], Any]] = []
        self._empty: list[Any] = []  # As most of a module's dozen dicts are.
        self._containers: list[Any] = []
        self._contents: list[list[Any]] = []
        self._seen: dict[int, Any] = {id(generator): generator for generator in self.generators}
        self._note(module, 0)
        self._draws = [state_of(generator) for generator in self.generators]

    def has_drawn(self) -> bool:
        return not all(map(is_in_state, self.generators, self._draws))

    def restore(self) -> None:
        self.restore_attributes()
        for undo in self._undo:
            undo()
        for generator, state in zip(self.generators, self._draws):
            set_state(generator, state)

    def restore_attributes(self) -> None:
        """But not the values of their tensors, which a backward pass may still need."""
        for container in filter(None, self._empty):
            container.clear()
        for container, contents in zip(self._containers, self._contents):
            now = contents_of(container)
            if len(now) != len(contents) or not all(map(operator.is_, now, contents)):
                refill(container, contents)

    def _note(self, value: Any, depth: int) -> None:
        if isinstance(value, UNCHANGING) or id(value) in self._seen:
            return
        self._seen[id(value)] = value
        if isinstance(value, (dict, list, deque, set, tuple)):
            self._note_container(value, depth)
        elif isinstance(value, Tensor):
            self._note_values(value)
        elif isinstance(value, np.ndarray):
            if value.flags.writeable:
                self._undo.append(partial(np.copyto, value, value.copy()))
        elif isinstance(value, torch.jit.ScriptModule):
            for name, buffer in value.named_buffers(recurse=False):
                self._undo.append(partial(setattr, value, name, buffer))
                self._note(buffer, depth)
            for child in value.children():
                self._note(child, depth)
        elif isinstance(value, nn.Module):
            self._note(vars(value), depth)
        elif isinstance(value, KINDS):
            self.generators += [] if isinstance(value, random.SystemRandom) else [value]
        elif depth < DEEPEST_OBJECT and may_hold_state(type(value)):  # type: ignore[arg-type]
            self._note_object(value, depth + 1)

    def _note_object(self, owner: Any, depth: int) -> None:
        self._note(getattr(owner, "__dict__", None), depth)
        for slot in slots_of(type(owner)):  # type: ignore[arg-type]
            try:
                value = slot.__get__(owner)
            except AttributeError:
                self._undo.append(partial(empty_slot, slot, owner))
            else:
                self._undo.append(partial(slot.__set__, owner, value))
                self._note(value, depth)

    def _note_container(self, container: Any, depth: int) -> None:
        if not container:
            self._empty.append(container)
            return
        if not isinstance(container, tuple):
            self._containers.append(container)
            self._contents.append(contents_of(container))
        for value in container.values() if isinstance(container, dict) else container:
            self._note(value, depth)

    def _note_values(self, tensor: Tensor) -> None:
        is_plain = tensor.layout == torch.strided and not tensor.is_meta and tensor.grad_fn is None
        if is_plain and not isinstance(tensor, nn.Parameter):
            self._undo.append(partial(restore_values, tensor, tensor.data, tensor.data.clone(), tensor.requires_grad))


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
        for weight in nn.Module.parameters(model):
            undo.callback(weight.requires_grad_, weight.requires_grad)
            undo.callback(setattr, weight, "grad", weight.grad)
            undo.callback(setattr, weight, "data", weight.data)
        training = [module for _, module in modules_of(model) if getattr(module, "training", False)]
        for module in training:
            undo.callback(setattr, module, "training", True)
        if any(type(own).train is not nn.Module.train or type(own).eval is not nn.Module.eval for own in training):
            for weight in nn.Module.parameters(model):  # Its own eval() may write to them, as LoRA's does.
                weight.data = weight.data.clone()
            model.eval()
        else:
            for module in training:
                module.training = False
        for weight in nn.Module.parameters(model):
            weight.requires_grad_(False)
            weight.grad = None
        if is_half(model):
            nn.Module.float(model)
        nn.Module.to(model, device)
        yield


def is_half(model: nn.Module) -> bool:
    return any(weight.dtype in (torch.float16, torch.bfloat16) for weight in nn.Module.parameters(model))
