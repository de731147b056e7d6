"""Runs clang-tidy on every C++ file of a build: python -m tools.tidy BUILD LLVM_VERSION.

Clang cannot read GCC's precompiled headers, so it gets its own, which saves much of each file's time.
"""

import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HEADER = "cmake_pch.hxx"


def for_clang(command: str, folder: Path) -> list[str]:
    """The command's arguments, with its header in `folder`. Clang does not find GCC's omp.h."""
    words = ["-fopenmp-simd" if word == "-fopenmp" else word for word in shlex.split(command)[1:]]
    for place, word in enumerate(words):
        if word.endswith(HEADER):
            compiled = str(folder / f"{Path(word).parent.stem}.pch")
            if "c++-header" in words:
                return [
                    *words[: place + 1],
                    "-fpch-instantiate-templates",
                    "-Wno-ignored-gch",
                    f"{word}.cxx",
                    "-o",
                    compiled,
                ]
            words[place - 1 : place + 1] = ["-include-pch", compiled]
    return words


def all_succeed(commands: list[list[str]], folder: Path) -> bool:
    def succeeds(command: list[str]) -> bool:
        done = subprocess.run(
            command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
        print(done.stdout, end="", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(succeeds, commands)))


def main(build: Path, llvm: str) -> bool:
    folder = build / "lint"
    folder.mkdir(exist_ok=True)
    entries = json.loads((build / "compile_commands.json").read_text())
    arguments = {entry["file"]: for_clang(entry["command"], folder) for entry in entries}
    headers = [[f"clang++-{llvm}", *words] for file, words in arguments.items() if HEADER in file]
    sources = {file: words for file, words in arguments.items() if file.endswith(".cpp") and "_autogen/" not in file}
    database = [
        {"directory": str(build), "file": file, "arguments": ["c++", *words]} for file, words in sources.items()
    ]
    (folder / "compile_commands.json").write_text(json.dumps(database))
    checks = [[f"clang-tidy-{llvm}", "-p", str(folder), "--quiet", file] for file in sources]
    return all_succeed(headers, build) and all_succeed(checks, build)


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]).resolve(), sys.argv[2]) else 1)
