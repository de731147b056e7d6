"""What ./run does with its words."""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path
from typing import NoReturn

from . import conda, gpu_check, pytorch
from .build import BUILD, build, compile_jobs, set_up
from .choices import Choices
from .shell import ROOT, Failure, become, python_tool, say

APT = ROOT / "tools/apt.sh"


def provide_for_tests(choices: Choices) -> None:
    # Someone else's Python is left as it is, so its tests need tools/requirements-ci*.txt installed by hand.
    if Path(choices.python) == pytorch.OWN_PYTHON:
        pytorch.install(ROOT / "tools/requirements-ci.txt")
        pytorch.install(ROOT / "tools/requirements-ci-no-deps.txt", "--no-deps")
    os.environ["PATH"] += f"{os.pathsep}/usr/sbin"
    if not all(map(shutil.which, ("git", "pdftotext", "pgrep", "ssh", "sshd"))):
        os.environ["PATH"] += f"{os.pathsep}{conda.provide(conda.TEST_TOOLS)}/bin"


def dispatch(command: str, words: list[str]) -> NoReturn:
    if command == "apt":
        become(APT, *words)
    if command == "gpu-check":
        gpu_check.run(words)

    choices, variables = set_up()
    if command == "exec":
        if not words:
            raise Failure("exec needs a command, as in: ./run exec cmake --install build --prefix ~/.local")
        os.environ.update(variables)
        become(*words)
    build(["all"], variables)

    if command in ("test", "sanitize", "operators", "benchmark"):
        if choices.window == "OFF":
            raise Failure(f"{command} needs the window; set BLINDSPOT_WINDOW=ON")
        os.environ.update(variables)
        provide_for_tests(choices)
    if command == "test":
        build(["tests/all"], variables)
        os.chdir(ROOT)
        become("ctest", "--preset", "default", *words)
    if command == "sanitize":
        os.environ["CMAKE_BUILD_PARALLEL_LEVEL"] = str(compile_jobs())
        become(ROOT / "tools/sanitize.sh", *words)
    if command == "operators":
        build(["blindspot-operator-table"], variables)
        python_tool(choices.python, "operator_table", BUILD / "bin/blindspot-operator-table", *words)
    if command == "benchmark":
        build(["window-benchmark", "window-soak"], variables)
        pytorch.provide(pytorch.choose_release(None))
        pytorch.install(ROOT / "tools/requirements-ci.txt")
        pytorch.install(ROOT / "tools/benchmark/requirements-peers.txt")
        pytorch.install(ROOT / "tools/benchmark/requirements-no-deps.txt", "--no-deps")
        python_tool(pytorch.OWN_PYTHON, "benchmark", *words)
    become(BUILD / "bin/blindspot", *([command] if command else []), *words)


def main(words: list[str]) -> NoReturn:
    try:
        dispatch(words[0] if words else "", words[1:])
    except Failure as failure:
        say(str(failure))
    except OSError as error:
        say(f"{error}. Set-up writes only to the checkout and to the cache, which XDG_CACHE_HOME moves")
    except KeyboardInterrupt:
        say("interrupted; the next ./run goes on from here")
        sys.exit(130)
    sys.exit(1)
