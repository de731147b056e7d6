"""The block that gpu-check's peers tune."""

from ..surround.backbone import Bottleneck

__all__ = ["Bottleneck"]
