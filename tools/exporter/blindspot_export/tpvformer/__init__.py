"""TPVFormer (Huang et al., CVPR 2023) for inference in plain PyTorch, with the official checkpoints' key names."""

from .card import example_arguments, make_card
from .checkpoint import load_checkpoint
from .config import CONFIGS, Config
from .model import TPVFormer
from .random_weights import randomise

__all__ = ["CONFIGS", "Config", "TPVFormer", "example_arguments", "load_checkpoint", "make_card", "randomise"]
