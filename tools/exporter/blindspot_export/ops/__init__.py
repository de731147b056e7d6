"""Exportable stand-ins for the compiled operators of mmcv, BEVDet and Sparse4D, under their names and parameters."""

from .bev_pool import bev_pool_v2
from .deform_aggregation import deformable_aggregation_function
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
    "bev_pool_v2",
    "deformable_aggregation_function",
    "modulated_deform_conv2d",
    "multi_scale_deformable_attn_pytorch",
]
