"""Puts an operator sample between two convolutions, so that it gets the layouts that it would in a model."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils import _pytree as pytree

MOST_VIEWS = 20
# These trust their other arguments to fit the input, and reach out of bounds if its batch is changed.
UNCHECKED = ("lu_unpack", "lu_solve", "ldl_solve", "max_unpool", "_backward", "_segment_reduce", "resize_")


class NotApplicable(Exception):
    """Says why nothing can be compared."""


def image_shape(shape: torch.Size) -> tuple[int, int, int, int]:
    """As a batch of images. A matrix has its rows as channels, so that channels-last transposes it."""
    if len(shape) < 3:
        return 1, math.prod(shape[:-1]), 1, math.prod(shape[-1:])
    return shape[0], shape[1], math.prod(shape[2:-1]), shape[-1]


def filters(outputs: int, inputs: int, dtype: torch.dtype) -> Tensor:
    """Of a 1x1 convolution. Made without a call, so that a trace takes them for a constant."""
    return torch.tensor([[[[math.sin(1 + 3 * o + 7 * i + o * i)]] for i in range(inputs)] for o in range(outputs)]).to(
        dtype
    )


@dataclass
class Case:
    """A model of [views, 3, height, width] pixels. It is contiguous throughout when PyTorch runs it."""

    name: str
    operator: Callable[..., Any]
    leaves: list[Any]
    structure: pytree.TreeSpec
    operands: list[int]  # The leaves that come out of a convolution. The others are constants.
    views: int
    has_gradient: bool

    def feature_shape(self, operand: Tensor) -> tuple[int, int, int, int]:
        if self.views > 1 and operand.dim() == 2:
            return operand.shape[0], operand.shape[1], 1, 1
        return image_shape(operand.shape)

    def pixel_shape(self) -> tuple[int, int, int, int]:
        shapes = [self.feature_shape(self.leaves[place]) for place in self.operands]
        return self.views, 3, max(n * h // self.views for n, _, h, _ in shapes), max(w for *_, w in shapes)

    def model(self, dtype: torch.dtype) -> Callable[[Tensor], Tensor]:
        """All that can be is worked out here, since a trace would record it."""
        leaves = [leaf.to(dtype) if is_float(leaf) else leaf for leaf in self.leaves]
        makers = {place: self.operand_maker(leaves[place]) for place in self.operands}
        last: dict[int, tuple[tuple[int, int, int, int], Tensor]] = {}

        def run(pixels: Tensor) -> Tensor:
            pixels = pixels if dtype == torch.float32 else pixels.to(dtype)
            given = [
                makers[place](pixels) if place in makers else leaf.clone() if isinstance(leaf, Tensor) else leaf
                for place, leaf in enumerate(leaves)
            ]
            first, arguments, keywords = pytree.tree_unflatten(given, self.structure)
            parts = []
            for place, result in enumerate(results_of(self.operator(first, *arguments, **keywords))):
                if place not in last:  # The first run is never traced.
                    shape = image_shape(result.shape)
                    last[place] = shape, filters(2, shape[1], dtype) if result.numel() > 0 else torch.empty(0)
                shape, weight = last[place]
                if 0 not in shape:
                    image = (result if result.dtype == dtype else result.to(dtype)).contiguous().view(shape)
                    parts.append(functional.conv2d(image, weight).view(1, -1))
            if not parts:
                raise NotApplicable("its result has no elements, or is no dense tensor")
            return torch.cat(parts, 1) if len(parts) > 1 else parts[0]

        return run

    def operand_maker(self, sample: Tensor) -> Callable[[Tensor], Tensor]:
        """The operand has the sample's own values, and the layout and gradient of a convolution's output."""
        count, channels, height, width = self.feature_shape(sample)
        weight, shape, stacked = filters(channels, 3, sample.dtype), sample.shape, count // self.views
        is_cropped = (stacked * height, width) != self.pixel_shape()[2:]

        def make(pixels: Tensor) -> Tensor:
            features = functional.conv2d(pixels[:, :, : stacked * height, :width] if is_cropped else pixels, weight)
            if stacked > 1:
                features = features.view(channels, count, height, width).transpose(0, 1)
            if len(shape) != 4:
                features = features.reshape(shape)
            operand = (features - features.detach() + sample).contiguous()
            return operand if self.has_gradient else operand.detach()

        return make


def is_float(leaf: object) -> bool:
    return isinstance(leaf, Tensor) and leaf.dtype == torch.float32


def results_of(returned: object) -> Iterator[Tensor]:
    for result in pytree.tree_leaves(returned):
        if isinstance(result, Tensor) and result.layout == torch.strided:
            yield torch.view_as_real(result.resolve_conj()) if result.is_complex() else result


def cases_of(info: Any, sample: Any) -> Iterator[list[Case]]:
    """For each way to run the sample, its spellings. The first that the operator takes is the one to use."""
    leaves, structure = pytree.tree_flatten((sample.input, sample.args, sample.kwargs))
    tensors = [place for place, leaf in enumerate(leaves) if isinstance(leaf, Tensor)]
    if any(leaves[place].layout != torch.strided for place in tensors):
        raise NotApplicable("it takes a sparse tensor")
    floats = [place for place in tensors if is_float(leaves[place]) and leaves[place].numel() > 0]
    operands = [place for place in floats if leaves[place].requires_grad] or floats[:1]
    if not operands:
        raise NotApplicable("it takes no floating-point tensor with elements")
    has_gradient = leaves[operands[0]].requires_grad
    leaves = [leaf.detach() if isinstance(leaf, Tensor) else leaf for leaf in leaves]

    def case(name: str, given: list[Any], chosen: list[int], views: int = 1) -> Case:
        return Case(name, info.op, given, structure, chosen, views, has_gradient)

    yield [case("as given", leaves, operands)]
    lead = leaves[operands[0]]
    if lead.dim() < 2 or any(part in info.name for part in UNCHECKED):
        return
    # A sample does not say which of its tensors have the batch axis.
    same_length = [place for place in tensors if leaves[place].shape[:1] == lead.shape[:1]]
    same_rank = [place for place in same_length if leaves[place].dim() == lead.dim()]
    with_targets = [place for place in same_length if place in same_rank or not is_float(leaves[place])]
    guesses = [same_rank, with_targets, operands[:1]]

    def with_batch(name: str, views: int, change: Callable[[Tensor], Tensor]) -> list[Case]:
        return [
            case(
                name,
                [change(leaf) if place in batched else leaf for place, leaf in enumerate(leaves)],
                [place for place in operands if place in batched],
                views,
            )
            for batched in guesses
        ]

    if len(lead) > 1 or not set(operands) <= set(same_rank):  # Or it would be the sample as given.
        yield with_batch("batch 1", 1, lambda tensor: tensor[:1])
    if len(lead) == 1:
        yield with_batch("a view for each", 2, lambda tensor: torch.cat([tensor, tensor]))
    else:
        yield with_batch("a view for each", min(len(lead), MOST_VIEWS), lambda tensor: tensor[:MOST_VIEWS])
