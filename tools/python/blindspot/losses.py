"""A loss that is a Python function becomes one more output of the model, and a head of its card."""

from __future__ import annotations

import inspect
from typing import Any, Callable

import torch
from torch import Tensor, nn

from .errors import BlindspotError
from .live.nesting import mapped, named_tensors
from .scenes import WrittenScene

HEAD = "python_loss"
Loss = Callable[..., Tensor]


def takes_target(loss: Loss) -> bool:
    parameters = inspect.signature(loss.forward if isinstance(loss, nn.Module) else loss).parameters.values()
    return sum(own.default is own.empty and own.kind < own.VAR_POSITIONAL for own in parameters) > 1


class WithLoss(nn.Module):
    def __init__(self, model: nn.Module, loss: Loss, scene: WrittenScene | None) -> None:
        super().__init__()
        has_target = takes_target(loss)
        if has_target and (scene is None or any(target is None for target in scene.targets)):
            raise BlindspotError("The loss takes a target, so the scene must be tensors or a DataLoader that have one.")
        self.model, self.loss, self.training = model, loss, False
        frame = 0

        def turn_to(number: int) -> None:
            nonlocal frame
            frame = number

        def loss_of(output: Any, device: torch.device) -> Tensor:
            if scene is not None and scene.counts[frame] < scene.counts[0]:  # A short batch is filled up with repeats.
                output = mapped(
                    lambda own: own[: scene.counts[frame]] if own.shape[:1] == (scene.counts[0],) else own, output
                )
            if scene is None or not has_target:
                return loss(output)
            return loss(output, mapped(lambda own: own.to(device), scene.targets[frame]))

        # In functions, since attributes are put back before each pass.
        self.turn_to, self.loss_of = turn_to, loss_of

    def forward(self, *arguments: Any) -> dict[str, Tensor]:
        output = self.model(*arguments)
        named = {name or "output": tensor for name, tensor in named_tensors(output)}
        value = self.loss_of(output, next(iter(named.values())).device)
        if not isinstance(value, Tensor):
            raise TypeError(f"the loss returns a {type(value).__name__}, where a tensor is needed")
        return {**named, HEAD: value}


def card_with_loss(card: dict[str, Any], has_labels: bool) -> dict[str, Any]:
    """The model's own heads are still scored, if the card or the scene's labels say how."""
    rest = {key: value for key, value in card.items() if key not in ("output", "heads")}
    own = card.get("heads", [{"name": "model", "logits": 0, **card.get("output", {})}])
    if "heads" not in card and "output" not in card and not has_labels:
        return {**rest, "output": {"kind": "loss", "logits": HEAD}}
    return {**rest, "heads": [*({**head, "weight": 0} for head in own), {"name": HEAD, "kind": "loss"}]}
