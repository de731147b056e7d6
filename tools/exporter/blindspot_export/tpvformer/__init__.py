"""TPVFormer (Huang et al., CVPR 2023) for inference in plain PyTorch, with the official checkpoints' key names."""

from .card import example_arguments, make_card
from .config import CONFIGS, Config
from .model import TPVFormer
from .weights import load_checkpoint, randomise

__all__ = ["CONFIGS", "Config", "TPVFormer", "example_arguments", "load_checkpoint", "make_card", "randomise"]
