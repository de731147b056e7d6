"""Reads a project. That needs no model, and runs no code."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Any, Iterator

from . import drawing
from .program import ask_program, option_words
from .results import Result, open_window


class Project:
    """`runs` lists its runs as `blindspot runs` does, and `project[2]` is the result of run 2."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()
        self.runs: list[dict[str, Any]] = ask_program("runs", str(self.path))["runs"]

    def __len__(self) -> int:
        return len(self.runs)

    def __getitem__(self, run: int) -> Result:
        """A negative number counts from the newest."""
        number = self.runs[run]["run"] if run < 0 else run
        return Result(ask_program("export", str(self.path), f"--run={number}", "--command"), self.path)

    def __iter__(self) -> Iterator[Result]:
        return (self[own["run"]] for own in self.runs)

    def export(self, **options: Any) -> None:
        """Takes the options of `blindspot export`, as in `table="runs.tex"`."""
        ask_program("export", str(self.path), *option_words(options))

    def open_window(self) -> subprocess.Popen[bytes]:
        return open_window(str(self.path))

    def _repr_html_(self) -> str:
        keys = list(dict.fromkeys(key for run in self.runs for key in run))
        return drawing.table([keys, *(["" if run.get(key) is None else run[key] for key in keys] for run in self.runs)])
