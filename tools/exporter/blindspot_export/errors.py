"""What the package raises. Each message names the cause and the mend."""

import traceback
from pathlib import Path

import torch

MOST_CHARACTERS = 1200


def shortened(text: str, most: int) -> str:
    """Keeps both ends, since a message begins with its cause and ends with its mend."""
    return text if len(text) <= most else f"{text[: most // 2]} ... {text[-most // 2 :]}"


def cause_of(error: Exception) -> str:
    """One line of the message, which can hold a whole graph, and the line of the model's own code that raised it."""
    lines = (str(error).strip() or type(error).__name__).splitlines()
    # TorchScript's interpreter puts the cause after its tracebacks.
    cause = shortened(lines[-1] if "TorchScript interpreter" in lines[0] else lines[0], 400)
    libraries = {Path(torch.__file__).parent, Path(__file__).parent}
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        path = Path(frame.filename)
        if path.is_file() and libraries.isdisjoint(path.parents) and path.parent != Path(traceback.__file__).parent:
            return f"{cause}, at {path}:{frame.lineno}"
    return cause


class ExportError(Exception):
    """The model was not exported, and any earlier file at the path is untouched.

    PyTorch's own exception is not printed with it, for its length, and is in __context__.
    """

    def __init__(self, message: str) -> None:
        super().__init__(shortened(message, MOST_CHARACTERS))


class CardError(ExportError):
    """The card is malformed, or does not describe the model."""


class CheckError(ExportError):
    """The file does not compute what the model does."""
