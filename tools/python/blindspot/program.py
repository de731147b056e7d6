"""Runs the program, shows its progress, and passes Ctrl-C on to it."""

from __future__ import annotations

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager
from typing import IO, Any, Callable, Dict, Iterator, Mapping, Sequence

from .errors import BlindspotError

Answer = Dict[str, Any]
OF_THE_PROCESS = ("messages", "status", "was_interrupted")  # What an Answer has besides the JSON.
# Their values may hold commas, so each gets an option of its own.
REPEATED = ("region", "mask", "transfer_to", "together_with", "report", "plot", "table", "matrix", "corruption_table")


def find_program() -> str:
    found = shutil.which("blindspot")
    if found is None:
        raise BlindspotError("The program blindspot is not on the PATH; add its folder, such as build/bin.")
    return found


def text_of(value: Any) -> str:
    if isinstance(value, slice):
        return ":".join("" if part is None else str(part) for part in (value.start, value.stop, value.step or 1))
    return os.fspath(value) if isinstance(value, os.PathLike) else str(value)


def option_words(options: Mapping[str, Any]) -> list[str]:
    words = []
    for keyword, given in options.items():
        option, value = "--" + keyword.replace("_", "-"), given.tolist() if hasattr(given, "tolist") else given
        if value is None or isinstance(value, bool):
            words += [option] if value else []
            continue
        texts = [text_of(part) for part in value] if isinstance(value, (list, tuple, range)) else [text_of(value)]
        if not texts or (not all(texts) and keyword not in ("name", "notes")):  # Left out, it might mean "all".
            raise BlindspotError(f"{keyword} is empty; give it a value, or leave it out.")
        words += [f"{option}={text}" for text in (texts if keyword in REPEATED else [",".join(texts)]) if text]
    return words


def show_progress(lines: IO[str], said: list[str], is_shown: bool) -> None:
    """The bar is drawn over itself, which terminals and notebooks both understand."""
    width = 0
    for line in (raw.rstrip("\n") for raw in lines):
        is_bar = line.startswith(("[#", "[."))
        said += [] if is_bar else [line]
        if is_bar and is_shown:
            print("\r" + line.ljust(width), end="", file=sys.stderr, flush=True)
            width = len(line)
    if width:
        print("\r" + " " * width, end="\r", file=sys.stderr, flush=True)


@contextmanager
def passing_interrupts(process: subprocess.Popen[str], interrupts: list[int]) -> Iterator[None]:
    """The first Ctrl-C lets the program store what it has. The second is Python's own."""

    def interrupt(number: int, _: Any) -> None:
        interrupts.append(number)
        process.send_signal(signal.SIGINT)
        if len(interrupts) > 1:
            raise KeyboardInterrupt

    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            undo.callback(signal.signal, signal.SIGINT, signal.signal(signal.SIGINT, interrupt))
        yield


def run_program(
    words: Sequence[str], *, progress: bool = False, serve: Callable[[Callable[[], bool]], None] | None = None
) -> Answer:
    """`serve` is called meanwhile, with a test of whether the program still runs."""
    said: list[str] = []
    interrupts: list[int] = []
    with tempfile.TemporaryFile() as output, subprocess.Popen(
        [find_program(), words[0], "--json", *words[1:]],
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        start_new_session=True,  # Or a terminal's Ctrl-C would reach it twice.
    ) as process:
        reader = threading.Thread(target=show_progress, args=(process.stderr, said, progress))
        reader.start()
        try:
            with passing_interrupts(process, interrupts):
                if serve is not None:
                    serve(lambda: process.poll() is None)
                process.wait()
        finally:
            process.terminate()
            reader.join()
        output.seek(0)
        text = output.read()
    answer: Answer = {"outcome": "failed", "error": "\n".join([f"The program ended with {process.returncode}.", *said])}
    answer = json.loads(text) if text else answer
    return {**answer, "messages": said, "status": process.returncode, "was_interrupted": bool(interrupts)}


def ask_program(*words: str) -> Answer:
    """For a command that computes nothing."""
    answer = run_program(words)
    if answer["was_interrupted"]:
        raise KeyboardInterrupt
    if answer["status"] != 0:
        raise BlindspotError(answer["error"], answer["outcome"])
    return answer
