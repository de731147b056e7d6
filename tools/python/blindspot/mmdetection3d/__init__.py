"""From a config and a checkpoint of mmdetection3d to a live model and its card.

For query detectors on mmcv 1, such as DETR3D, PETR and BEVFormer: those whose simple_test() calls a pts_bbox_head.
"""

from .card import card_of
from .detector import load, read_config

__all__ = ["card_of", "load", "read_config"]
