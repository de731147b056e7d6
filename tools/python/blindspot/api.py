"""The commands. Keywords are the command line's options, with _ for -."""

from __future__ import annotations

import os
import sys
from functools import partial
from pathlib import Path
from typing import Any, Dict, Optional, Union

import numpy as np
import torch
from torch import nn

from .errors import BlindspotError, Interrupted
from .exporting import MustStayLive, export_proven, require_frames_alike
from .hosting import Host
from .live.launch import unwrapped
from .losses import Loss, WithLoss, card_with_loss, target_parameter
from .program import Answer, option_words, run_program
from .results import Result, Scratch
from .scenes import write_scene

PathLike = Union[str, "os.PathLike[str]"]
Model = Union[PathLike, nn.Module, None]
Card = Optional[Dict[str, Any]]
ROUTES = ("auto", "live", "export")


def gradient(model: Model, scene: Any = None, *, out: PathLike | None = None, **options: Any) -> Result:
    """The loss's gradient at the clean frame, in `.gradient`: float32 [views, 3, height, width]."""
    scratch = Scratch()
    file = Path(out or scratch.path / "G.npy").absolute()
    answer = Command(["gradient", f"--out={file}"], scratch.path / "files", **options).run(model, scene)
    return checked(answer, Result({**answer, "gradient": np.load(file)} if answer["status"] == 0 else answer))


def attack(model: Model, scene: Any = None, *, out: PathLike | None = None, **options: Any) -> Result:
    """Attacks one frame, and adds the run to the project `out`.

    model: a torch.nn.Module, a model file, "file.py:function", or None for the synthetic demo's.
    scene: a path; images in [0, 1] as a tensor, perhaps in a pair with their target; or a DataLoader of such.
    card: for a module, how to feed it and how to read its outputs.
    loss: the name of a loss, or a function of the model's output, or of that and the scene's target, to raise.
    route: for a module, "live", "export", or "auto" to export it if that is proven to change nothing.
    progress: False for no bar and no messages.

    Raises BlindspotError, and after Ctrl-C, Interrupted. Both have the steps so far in `.result`.
    """
    return into_project("attack", model, scene, out, options)


def sweep(model: Model, scene: Any = None, *, out: PathLike | None = None, **options: Any) -> Result:
    """Attacks every frame, or every batch of a DataLoader. It takes what attack() does, and a list for `eps`."""
    return into_project("sweep", model, scene, out, options)


def evaluate(model: Model, scene: Any = None, *, out: PathLike | None = None, **options: Any) -> Result:
    """The worst case over several attacks, on every frame. It takes what sweep() does."""
    return into_project("evaluate", model, scene, out, options)


def resume(project: PathLike, model: Model = None, scene: Any = None, **options: Any) -> Result:
    """Finishes its unfinished runs. A model that ran live must be given again, with its loss."""
    return again(["resume"], project, model, scene, options)


def replay(project: PathLike, model: Model = None, scene: Any = None, **options: Any) -> Result:
    """Computes its runs again, and raises BlindspotError if they differ. It takes what resume() does."""
    is_other = any(key in options for key in ("step", "frame", "activations"))
    return again(["replay"], project, model, scene, {"verify": not is_other, **options})


def files_of(project: Path) -> Path:
    """For the exported models and the written scenes that its runs need again."""
    return project.with_name(project.name + ".files")


def into_project(command: str, model: Model, scene: Any, out: PathLike | None, options: dict[str, Any]) -> Result:
    scratch = None if out is not None else Scratch()
    project = scratch.path / "runs.blindspot" if scratch is not None else Path(out or "").absolute()
    if not project.parent.is_dir():
        raise BlindspotError(f"The folder of the project {str(project)!r} does not exist.")
    answer = Command([command, f"--out={project}"], files_of(project), **options).run(model, scene)
    return checked(answer, Result(answer, project, scratch))


def again(words: list[str], project: PathLike, model: Model, scene: Any, options: dict[str, Any]) -> Result:
    path = Path(project).absolute()
    # The project has the file of a module that was exported, and the program takes that in place of the live one.
    answer = Command([*words, str(path)], files_of(path), **{**options, "route": "live"}).run(model, scene)
    answer.pop("route", None)
    answer.pop("route_reason", None)
    if answer.get("runs"):
        answer["run"] = answer["runs"][-1]["run"]
    return checked(answer, Result(answer, path))


def checked(answer: Answer, result: Result) -> Result:
    if answer["was_interrupted"]:
        kept = f" The steps so far are run {answer['run']} of {str(result.project)!r}." if result.project else ""
        raise Interrupted("Stopped." + kept, result)
    if answer["status"] != 0:
        raise BlindspotError(answer.get("error", "The run was stopped."), answer["outcome"], result)
    return result


class Command:
    def __init__(
        self,
        words: list[str],
        files: Path,
        /,
        *,
        card: Card = None,
        loss: str | Loss | None = None,
        route: str = "auto",
        progress: bool = True,
        **options: Any,
    ) -> None:
        if route not in ROUTES:
            raise BlindspotError(f"route cannot be {route!r}; choose from {', '.join(ROUTES)}.")
        self._words, self._files, self._card, self._route, self._progress = words, files, card, route, progress
        self._loss = loss if callable(loss) else None
        self._options = {"python": sys.executable if not options.get("host") else None, **options}
        self._options["loss"] = None if callable(loss) else loss

    def run(self, model: Model, scene: Any) -> Answer:
        if not isinstance(model, (str, os.PathLike, nn.Module, type(None))):
            raise BlindspotError(f"The model is a {type(model).__name__}; give a torch.nn.Module, or a file's path.")
        is_path = isinstance(scene, (str, os.PathLike, type(None)))
        if self._options.get("host") and (isinstance(model, nn.Module) or not is_path):
            raise BlindspotError("A server reads the model and the scene from its own files; give their paths there.")
        if not isinstance(model, nn.Module) and (self._card is not None or self._loss is not None):
            raise BlindspotError("A card or a loss function goes with a module. A file has its card beside it.")
        keeps_targets = self._loss is not None and target_parameter(self._loss) is not None
        written = None if is_path else write_scene(scene, self._files, keeps_targets)
        self._options["scene"] = scene if written is None else written.path
        if not isinstance(model, nn.Module):
            return self._run(model)

        module, card = unwrapped(model), dict(self._card or {})
        if self._words[0] not in ("resume", "replay"):  # Those have their run's.
            self._options.setdefault("device", next(nn.Module.parameters(module), nn.Parameter()).device)
        if self._loss is not None:
            module = WithLoss(module, self._loss, written)
            card = card_with_loss(card, written is not None and written.has_labels)
        with Host(module, card) as host, torch.inference_mode(False):
            return self._run_module(host, card)

    def _run_module(self, host: Host, card: dict[str, Any]) -> Answer:
        reason = "that was asked for"
        if self._route != "live":
            try:
                return self._run_exported(host, card)
            except MustStayLive as why:
                reason = str(why)
            if self._route == "export":
                raise BlindspotError(f"The model cannot be exported, since {reason}.")
            self._say(f"The model is served live, since {reason}.")
        devices = self._options.get("device")
        if self._options.get("slurm") or "," in str(devices):
            raise BlindspotError(
                "A live module of this process serves one worker; for more, give it as file.py:function."
            )
        return {**self._run(host.name, host), "route": "live", "route_reason": reason}

    def _run_exported(self, host: Host, card: dict[str, Any]) -> Answer:
        """Raises MustStayLive."""
        # The command is begun, and broken off once it has shown how the model is fed.
        examining = partial(host.serve, last_request="plan")
        begun = run_program(self._all_words(host.name, slurm=None, shards=None), serve=examining)
        runner, inputs = host.server.runner, host.server.inputs
        if runner is None or inputs is None or begun["was_interrupted"] or begun["outcome"] != "failed":
            return begun
        if self._words[0] in ("sweep", "evaluate") and self._options["scene"] is not None:
            scene = Path(self._options["scene"])
            kind = run_program(["scene", f"--scene={scene}", f"--model={host.name}"]).get("kind", "")
            require_frames_alike(runner, inputs, card, scene, kind)
        file, proof = export_proven(runner, inputs, card, self._files)
        self._say(f"The model is exported, since {proof}.")
        answer = self._run(file)
        if answer["outcome"] == "bad-input" and str(file) in answer["error"]:
            raise MustStayLive(f"its export is refused ({answer['error']})")
        return {**answer, "route": "export", "route_reason": proof}

    def _all_words(self, model: PathLike | None, **changes: Any) -> list[str]:
        return [*self._words, *option_words({**self._options, "model": model, **changes})]

    def _run(self, model: PathLike | None, host: Host | None = None) -> Answer:
        answer = run_program(
            self._all_words(model), progress=self._progress, serve=None if host is None else host.serve
        )
        for line in answer["messages"]:
            if line.startswith(("Warning:", "Note:")):
                self._say(line)
        return answer

    def _say(self, line: str) -> None:
        if self._progress:
            print(line, file=sys.stderr)
