"""Exportable stand-ins for mmcv's compiled operators, under mmcv's names and with its parameters."""

from .deform_attention import (
    MultiScaleDeformableAttention,
    MultiScaleDeformableAttnFunction,
    multi_scale_deformable_attn_pytorch,
)
from .deform_conv import ModulatedDeformConv2d, ModulatedDeformConv2dPack, modulated_deform_conv2d

__all__ = [
    "ModulatedDeformConv2d",
    "ModulatedDeformConv2dPack",
    "MultiScaleDeformableAttention",
    "MultiScaleDeformableAttnFunction",
    "modulated_deform_conv2d",
    "multi_scale_deformable_attn_pytorch",
]
