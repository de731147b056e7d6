"""Seeded weights for measuring cost and checking arithmetic. They say nothing about robustness."""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn

from ..ops import ModulatedDeformConv2d

PIXEL_DEVIATION = 60.0

# By the end of a layer's name: the deviation of its outputs for inputs of deviation 1, and that of its bias.
# The official initialisation zeroes every offset and attention weight, which would leave their gradients untested.
SPREADS = {
    "conv_offset": (0.25, 0.7),
    "sampling_offsets": (0.5, 2.0),
    "attention_weights": (1.0, 0.5),
    "conv1": (math.sqrt(2), 0.0),
    "conv2": (math.sqrt(2), 0.0),
}
USUAL_SPREAD = (1.0, 0.1)


def fill_at_random(model: nn.Module, seed: int, input_deviation: float = PIXEL_DEVIATION) -> None:
    """Fills every parameter and batch-norm statistic, so that activations stay near 1 from stem to logits."""
    generator = torch.Generator().manual_seed(seed)

    def fill(tensor: Tensor | None, deviation: float, mean: float = 0.0) -> None:
        if tensor is not None:
            tensor.detach().copy_(torch.randn(tensor.shape, generator=generator) * deviation + mean)

    for name, module in model.named_modules():
        role = next(part for part in reversed(name.split(".")) if not part.isdigit())
        if isinstance(module, (nn.Conv2d, nn.Linear, ModulatedDeformConv2d)):
            gain, bias = SPREADS.get(role, USUAL_SPREAD)
            fill(module.weight, gain / math.sqrt(module.weight[0].numel()))
            fill(module.bias, bias)
        elif isinstance(module, (nn.BatchNorm2d, nn.LayerNorm)):
            scale = 0.3 if role == "bn3" else 1.0  # Residual branches add up.
            fill(module.weight, 0.1 * scale, scale)
            fill(module.bias, 0.1 * scale)
            if isinstance(module, nn.BatchNorm2d):
                deviation = input_deviation if name == "img_backbone.bn1" else 1.0
                fill(module.running_mean, 0.1 * deviation)
                fill(module.running_var, 0.1 * deviation**2, deviation**2)
        elif isinstance(module, nn.Embedding):
            fill(module.weight, 1.0)
        elif isinstance(module, nn.MultiheadAttention):
            fill(module.in_proj_weight, USUAL_SPREAD[0] / math.sqrt(module.embed_dim))
            fill(module.in_proj_bias, USUAL_SPREAD[1])
    for name, parameter in model.named_parameters():
        if name.endswith(("level_embeds", "cams_embeds")):
            fill(parameter, 0.3)
