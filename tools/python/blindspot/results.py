"""What a command gives: its JSON keys as attributes, and its arrays."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
import weakref
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import drawing
from .errors import BlindspotError
from .program import OF_THE_PROCESS, Answer, ask_program, find_program, option_words


class Scratch:
    """A folder that lasts as long as a result that needs it."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="blindspot-"))
        self.keep = weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True).detach


class Result:
    """Its attributes are the command's JSON keys, such as `clean_loss` and `final_loss`."""

    def __init__(self, answer: Answer, project: Path | None = None, scratch: Scratch | None = None) -> None:
        self._answer = {key: value for key, value in answer.items() if key not in OF_THE_PROCESS}
        self._scratch = scratch
        self.project = project if "run" in answer else None

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._answer:
            raise AttributeError(f"This result has no {key!r}; to_dict() has all that it has.")
        return self._answer[key]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._answer]

    def __repr__(self) -> str:
        keys = [key for key in ("run", "outcome", "clean_loss", "final_loss") if key in self._answer]
        return f"Result({', '.join(f'{key}={self._answer[key]!r}' for key in keys)})"

    def to_dict(self) -> dict[str, Any]:
        return dict(self._answer)

    def export(self, **options: Any) -> None:
        """Takes the options of `blindspot export`, as in `report="study.pdf"`."""
        ask_program("export", self._project_path(), *option_words({**options, "run": self.run}))

    @property
    def delta(self) -> np.ndarray[Any, Any]:
        """The perturbation, as float32 [views, 3, height, width]."""
        return self._pixels[0]

    @property
    def images(self) -> dict[str, np.ndarray[Any, Any]]:
        """The attacked views by camera, as uint8 [height, width, 3]."""
        return self._pixels[1]

    def open_window(self) -> subprocess.Popen[bytes]:
        """Opens its project, and does not wait. A project that had no `out` is then no longer removed."""
        if self._scratch is not None:
            self._scratch.keep()
        return open_window(self._project_path())

    def _project_path(self) -> str:
        if self.project is None:
            raise BlindspotError("This result is no run of a project.")
        return str(self.project)

    @cached_property
    def _pixels(self) -> tuple[np.ndarray[Any, Any], dict[str, np.ndarray[Any, Any]]]:
        from PIL import Image

        with tempfile.TemporaryDirectory() as name:
            self.export(images=name)
            files = list(Path(name).glob("*.png"))
            listed = Path(name) / "delta.npy.cameras.json"
            cameras = json.loads(listed.read_text("utf-8"))["cameras"] if listed.exists() else [files[0].stem]
            return np.load(Path(name) / "delta.npy"), {
                own: np.array(Image.open(f"{name}/{own}.png")) for own in cameras
            }

    def _repr_html_(self) -> str:
        pictures = []
        if "gradient" in self._answer:
            pictures.append(("The gradient's size in each view", drawing.heatmaps(self.gradient)))
        elif self.project is not None:
            with suppress(BlindspotError):  # A sweep keeps no pixels.
                pictures.append(("The attacked views", drawing.side_by_side(list(self.images.values()))))
                pictures.append(("The perturbation, amplified", drawing.amplified(self.delta)))
            with suppress(BlindspotError), tempfile.TemporaryDirectory() as name:  # A server's build draws no plots.
                kind = "sweep" if "curve" in self._answer else "loss"
                self.export(plot=f"{kind}:{name}/plot.png")
                pictures.append(("", Path(name, "plot.png").read_bytes()))
        return drawing.page(self._answer, pictures)


def open_window(project: str) -> subprocess.Popen[bytes]:
    if not any(os.environ.get(name) for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")):
        raise BlindspotError(
            f"There is no display here; copy {project!r} to a machine that has one, and open it there."
        )
    return subprocess.Popen([find_program(), project], stdin=subprocess.DEVNULL, start_new_session=True)
