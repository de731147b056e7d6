"""Serves a module of this very process to the program's worker."""

from __future__ import annotations

import inspect
import json
import os
import re
import select
import socket
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Callable

from torch import nn

from .live.server import Server
from .live.state import modules_of
from .losses import WithLoss


def source_of(*things: Any) -> str:
    """Of the first that has any. A class in a notebook has none, though its methods do."""
    for thing in things:
        with suppress(OSError, TypeError):
            return inspect.getsource(thing)
    return str(getattr(things[0], "__qualname__", type(things[0]).__qualname__))


def stand_in_source(model: nn.Module) -> str:
    """What the project's hash covers in place of a file. It is all comments, so it can never run."""
    kinds = dict.fromkeys(type(module) for _, module in modules_of(model))
    texts = [
        source_of(kind, kind.forward)
        for kind in kinds
        if kind.__module__.partition(".")[0] not in ("torch", "blindspot")
    ]
    texts += [source_of(model.loss), model.constants_sha256] if isinstance(model, WithLoss) else []
    texts.append(re.sub(" at 0x[0-9a-f]+", "", repr(model)))
    return "".join(f"# {line}\n" for text in texts for line in text.splitlines())


def name_of(model: nn.Module) -> str:
    return re.sub(r"\W", "_", type(model.model if isinstance(model, WithLoss) else model).__name__)


class Host(ExitStack):
    """`name` is what the program takes for the model. Its worker finds the socket beside that file."""

    def __init__(self, model: nn.Module, card: dict[str, Any]) -> None:
        super().__init__()
        folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="blindspot-")))  # Only the user's own.
        file = folder / f"{name_of(model)}.py"
        file.write_text(stand_in_source(model), encoding="utf-8")
        file.with_suffix(".json").write_text(json.dumps(card, default=lambda values: values.tolist()))
        self.name = f"{file}:{file.stem}"
        self.server = Server(lambda: model, file, file.stem, is_guest=True)
        if isinstance(model, WithLoss):
            self.server.on_frame = model.turn_to
        self._listener = self.enter_context(socket.socket(socket.AF_UNIX))
        place = os.open(folder, os.O_RDONLY)  # A socket's address is too short for some paths.
        self.callback(os.close, place)
        self._listener.bind(f"/proc/self/fd/{place}/{file.name}.socket")
        self._listener.listen()

    def serve(self, is_running: Callable[[], bool], last_request: str = "") -> None:
        """A command may start several workers, one after another."""
        while is_running():
            if select.select([self._listener], [], [], 0.02)[0]:
                self.server.serve(self._listener.accept()[0], last_request)
