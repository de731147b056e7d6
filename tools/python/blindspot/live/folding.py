"""A convolution and the frozen batch norm after it, as one convolution."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn


def may_fold(convolution: nn.Module, norm: nn.Module) -> bool:
    """Subclasses and parametrisations may compute anything."""
    is_pair = type(convolution) is nn.Conv2d and type(norm) in (nn.BatchNorm2d, nn.SyncBatchNorm)
    return is_pair and norm.running_var is not None and not any("forward" in vars(own) for own in (convolution, norm))


def folded(convolution: Any, norm: Any, maps: Tensor) -> Tensor:
    """From the weights as they are now, since a model may adapt them as it runs."""
    scale = torch.rsqrt(norm.running_var + norm.eps) * (1 if norm.weight is None else norm.weight)
    shift = ((0 if convolution.bias is None else convolution.bias) - norm.running_mean) * scale
    layout = torch.channels_last if maps.stride(1) < maps.stride(-1) else torch.contiguous_format
    kernel = convolution.weight.clone(memory_format=layout).mul_(scale.view(-1, 1, 1, 1))
    result: Tensor = convolution._conv_forward(maps, kernel, shift if norm.bias is None else shift + norm.bias)
    return result
