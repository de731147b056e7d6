"""Runs someone else's model for inference, and hands it back as it was."""

from __future__ import annotations

from contextlib import ExitStack, contextmanager
from typing import Any, Iterator

import torch
from torch import nn


def restore_entries(entries: dict[str, Any], saved: dict[str, Any]) -> None:
    entries.clear()
    entries.update(saved)


@contextmanager
def borrowed(model: nn.Module) -> Iterator[None]:
    """In eval mode, frozen and seeded. Afterwards modes, flags, attributes, buffers and the generators are put back."""
    # Through the class, since a model may keep a list of its own under one of these names.
    modules = list(nn.Module.modules(model))
    parameters, buffers = list(nn.Module.parameters(model)), list(nn.Module.buffers(model))
    devices = sorted({parameter.get_device() for parameter in parameters if parameter.is_cuda})
    with ExitStack() as undo:
        undo.enter_context(torch.random.fork_rng(devices))
        for generator in (torch.default_generator, *(torch.cuda.default_generators[index] for index in devices)):
            generator.manual_seed(0)
        for module in modules:
            # Temporal models keep the last frame, and many keep caches.
            if isinstance(module, torch.jit.ScriptModule):
                for name, buffer in module.named_buffers(recurse=False):
                    undo.callback(setattr, module, name, buffer)
            else:
                for entries in (vars(module), module._buffers):
                    undo.callback(restore_entries, entries, dict(entries))
        for buffer in buffers:
            undo.callback(restore_values, buffer, buffer.detach().clone())
        for parameter in parameters:
            undo.callback(parameter.requires_grad_, parameter.requires_grad)
        training = [module for module in modules if getattr(module, "training", False)]
        for module in training:
            undo.callback(setattr, module, "training", True)
        if any(type(own).train is not nn.Module.train or type(own).eval is not nn.Module.eval for own in training):
            for parameter in parameters:  # Its own eval() may write to them, as LoRA's does.
                undo.callback(setattr, parameter, "data", parameter.data)
                parameter.data = parameter.data.clone()
            model.eval()
        else:  # An exported program refuses eval().
            for module in training:
                module.training = False
        for parameter in parameters:
            parameter.requires_grad_(False)
        yield


def restore_values(buffer: torch.Tensor, saved: torch.Tensor) -> None:
    if buffer.layout != torch.strided or not torch.equal(buffer, saved):  # An expanded buffer refuses a copy.
        buffer.detach().copy_(saved)
