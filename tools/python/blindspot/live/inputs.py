"""What a model is called with."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, Sequence

import torch
from torch import Tensor

from .nesting import mapped, nested

VIEW_AXIS = -4


@dataclass(frozen=True)
class Inputs:
    """A data set's last batch may be short. The worker fills it up, and the model gets only its first `rows` images."""

    leaves: list[tuple[list[str], Any]]  # Each argument under its path.
    images: Tensor
    rows: int
    selected: tuple[int, ...]
    seed: int = 0
    full_outputs: Sequence[Tensor] = ()  # For a short batch: those of any full one, to fill its own up with.

    def arguments(self, images: Tensor) -> list[Any]:
        """Copies, since a model may overwrite them."""
        given = images.narrow(VIEW_AXIS, 0, self.rows) if self.full_outputs else images
        leaves = [(path, given if leaf is self.images else leaf) for path, leaf in self.leaves]
        return list(mapped(torch.clone, nested(leaves)))

    def filled_up(self, outputs: list[Tensor]) -> list[Tensor]:
        if not self.full_outputs:
            return outputs
        filled = [full.clone() for full in self.full_outputs]
        for whole, own in zip(filled, outputs):  # squeeze() takes the axis of a batch of one away.
            whole[tuple(map(slice, own.shape if own.dim() == whole.dim() else (1,)))] = own
        return filled

    def shortened(self, rows: int, full_outputs: Sequence[Tensor]) -> Inputs:
        selected = tuple(row for row in self.selected if row < rows)
        return replace(self, rows=rows, selected=selected, full_outputs=full_outputs)

    def by_row(self, like_images: Tensor) -> Tensor:
        return like_images.reshape(-1, self.images.shape[-3:].numel())

    def with_other_pixels(self) -> Inputs:
        """In the selected views, and within the range that the images have."""
        least, most = float(self.images.min()), float(self.images.max())
        images = self.images.clone(memory_format=torch.contiguous_format)
        generator = torch.Generator().manual_seed(0)
        for view in (self.by_row(images)[row] for row in self.selected):
            noise = torch.empty(view.shape).uniform_(least, most + (most == least), generator=generator)
            view.lerp_(noise.to(view), 0.5)
        leaves = [(path, images if leaf is self.images else leaf) for path, leaf in self.leaves]
        return replace(self, leaves=leaves, images=images)
