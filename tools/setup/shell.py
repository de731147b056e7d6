"""Where set-up may write, how it speaks, and how it runs programs."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path
from typing import NoReturn

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "blindspot" / "set-up"


class Failure(Exception):
    """Its text names the cause and the way out."""


def say(text: str) -> None:
    print("run:", text, file=sys.stderr, flush=True)


def size_text(size: int) -> str:
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"


def call(*words: object, **variables: str) -> None:
    """Only the program may write to standard output, so that --json can be piped."""
    command = [str(word) for word in words]
    if subprocess.run(command, stdout=sys.stderr, cwd=ROOT, env={**os.environ, **variables}, check=False).returncode:
        raise Failure(f"this failed, and the next ./run goes on from it: {shlex.join(command)}")


def output(*words: object, **variables: str) -> str | None:
    """None if the program is missing or fails."""
    try:
        done = subprocess.run(
            [str(word) for word in words],
            capture_output=True,
            text=True,
            errors="replace",
            cwd=ROOT,
            env={**os.environ, **variables},
            check=True,
        )
    except (OSError, subprocess.CalledProcessError):
        return None
    return done.stdout.strip()


def become(*words: object) -> NoReturn:
    # A shell does not ignore these, as Python does, and the next program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execvp(str(words[0]), [str(word) for word in words])
    except OSError as error:
        raise Failure(f"'{words[0]}' cannot be run: {error.strerror}") from error


def python_tool(python: object, name: str, *words: object) -> NoReturn:
    os.environ["PYTHONPATH"] = os.pathsep.join(map(str, (ROOT, ROOT / "tools/exporter", ROOT / "build-sources/python")))
    become(python, "-m", f"tools.{name}", *words)


def version_of(text: str) -> tuple[int, ...]:
    """The major and minor number of '2.13.0+cu130'."""
    return tuple(int(part) for part in text.split(".")[:2])
