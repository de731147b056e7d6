"""BEVFormer (Li et al., ECCV 2022) for inference in plain PyTorch, with the official checkpoints' key names."""

from .card import example_arguments, make_card
from .config import CONFIGS, Config
from .model import BEVFormer
from .weights import load_checkpoint, randomise

__all__ = ["CONFIGS", "BEVFormer", "Config", "example_arguments", "load_checkpoint", "make_card", "randomise"]
