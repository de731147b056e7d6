"""Finds out how robust a PyTorch perception model is, with the program Blindspot.

run = blindspot.attack(model, scene="frame", eps=8 / 255, views=["CAM_FRONT"], out="study.blindspot")
"""

from .api import attack, evaluate, gradient, replay, resume, sweep
from .errors import BlindspotError, Interrupted
from .project import Project
from .results import Result

__all__ = [
    "BlindspotError",
    "Interrupted",
    "Project",
    "Result",
    "attack",
    "evaluate",
    "gradient",
    "replay",
    "resume",
    "sweep",
]
