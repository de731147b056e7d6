"""A loss that is a Python function becomes one more output of the model, and a head of its card."""

from __future__ import annotations

import hashlib
import inspect
from functools import partial
from typing import Any, Callable

import numpy as np
import torch
from torch import Tensor, nn

from .errors import BlindspotError
from .live.nesting import items_of, mapped, named_tensors
from .scenes import TARGET_KEYS, WrittenScene

HEAD = "python_loss"
Loss = Callable[..., Tensor]


def target_parameter(loss: Loss) -> inspect.Parameter | None:
    """Its second, if that must be given or is named like a target."""
    try:
        signature = inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss)
    except ValueError:  # As for torch.sum.
        return None
    for second in [own for own in signature.parameters.values() if own.kind < own.VAR_POSITIONAL][1:2]:
        if second.default is second.empty or second.name in (*TARGET_KEYS, "y", "t", "gt"):
            return second
    return None


class WithLoss(nn.Module):
    def __init__(self, model: nn.Module, loss: Loss, scene: WrittenScene | None) -> None:
        super().__init__()
        parameter = target_parameter(loss)
        targets = scene.targets if scene is not None and all(own is not None for own in scene.targets) else []
        if parameter is not None and parameter.default is parameter.empty and not targets:
            raise BlindspotError("The loss takes a target, so the scene must be tensors or a DataLoader that have one.")
        self.model, self.loss, self.training, self.has_targets = model, loss, False, bool(targets)
        self.constants_sha256 = sha256_of([targets, constants_of(loss)])
        frame = 0

        def turn_to(number: int) -> None:
            nonlocal frame
            frame = number

        def target_on(device: torch.device) -> list[Any]:
            return [mapped(lambda own: own.to(device, copy=True), targets[frame])] if targets else []

        # In functions, since attributes are put back before each pass.
        self.turn_to, self.target_on = turn_to, target_on

    def forward(self, *arguments: Any) -> dict[str, Tensor]:
        output = self.model(*arguments)
        named = {name or "output": tensor for name, tensor in named_tensors(output)}
        value = self.loss(output, *self.target_on(next(iter(named.values())).device))
        if not isinstance(value, Tensor):
            raise TypeError(f"the loss returns a {type(value).__name__}, where a tensor is needed")
        return {**named, HEAD: value.mean()}


def constants_of(loss: Loss) -> list[Any]:
    """The tensors and fractions that it reads from outside, such as a target of its own or a weight."""
    if isinstance(loss, partial):
        return [loss.args, loss.keywords, constants_of(loss.func)]
    if not inspect.isfunction(loss):
        return []
    found = inspect.getclosurevars(loss)
    return [own for _, own in sorted({**found.globals, **found.nonlocals}.items()) if isinstance(own, (Tensor, float))]


def sha256_of(nest: Any) -> str:
    """Of its tensors, arrays, numbers and texts."""
    if isinstance(nest, (Tensor, np.ndarray)):
        values = nest.detach().cpu().double().numpy() if isinstance(nest, Tensor) else nest
        content = str(values.shape).encode() + (b"" if values.dtype.hasobject else values.tobytes())
    elif isinstance(nest, (str, int, float)):
        content = repr(nest).encode()
    else:
        content = "".join(f"{key}{sha256_of(part)}" for key, part in items_of(nest)).encode()
    return hashlib.sha256(content).hexdigest()


def card_with_loss(card: dict[str, Any], has_labels: bool) -> dict[str, Any]:
    """The model's own heads are still scored, if the card or the scene's labels say how."""
    rest = {key: value for key, value in card.items() if key not in ("output", "heads")}
    own = card.get("heads", [{"name": "model", "logits": 0, **card.get("output", {})}])
    if "heads" not in card and "output" not in card and not has_labels:
        return {**rest, "output": {"kind": "loss", "logits": HEAD}}
    return {**rest, "heads": [*({**head, "weight": 0} for head in own), {"name": HEAD, "kind": "loss"}]}
