"""Runs clang-tidy on every C++ file of a build: python -m tools.tidy BUILD LLVM_VERSION.

It reads the files in the compiler's batches, since their headers take most of the time. A batch is pasted together and
not included, because some checks look at the main file alone.
"""

import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Batch:
    path: Path
    origins: list[str]  # FILE:LINE for each line.
    arguments: list[str]


def sources_of(file: Path) -> list[Path]:
    is_batch = file.parent.name == "Unity"
    paths = map(Path, re.findall(r'^#include "(.*)"$', file.read_text(), re.MULTILINE)) if is_batch else [file]
    generated = ("mocs_", "qrc_")
    return [path for path in paths if path.suffix == ".cpp" and not path.name.startswith(generated)]


def paste(sources: list[Path], command: str, path: Path) -> Batch:
    lines: list[str] = []
    origins: list[str] = []
    for source in sources:
        included = {line for line in lines if line.startswith("#include")}  # Only a file's own repeats are a fault.
        for number, line in enumerate(source.read_text().split("\n"), 1):
            lines.append("" if line in included or line.endswith('.moc"') else line)
            origins.append(f"{source}:{number}")
    path.write_text("\n".join(lines))
    words = shlex.split(command)
    # Clang does not find GCC's omp.h.
    arguments = ["-fopenmp-simd" if word == "-fopenmp" else word for word in words[1 : words.index("-o")]]
    return Batch(path, origins, arguments + [f"-iquote{folder}" for folder in {source.parent for source in sources}])


def is_clean(batch: Batch, build: Path, llvm: str) -> bool:
    config = Path(__file__).parents[1] / ".clang-tidy"
    command = [f"clang-tidy-{llvm}", "--quiet", f"--config-file={config}", str(batch.path), "--", *batch.arguments]
    done = subprocess.run(command, cwd=build, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    place = re.compile(re.escape(str(batch.path)) + r":(\d+)")
    print(place.sub(lambda found: batch.origins[int(found[1]) - 1], done.stdout), end="", flush=True)
    return done.returncode == 0


def main(build: Path, llvm: str) -> bool:
    folder = build / "lint"
    folder.mkdir(exist_ok=True)
    batches = [
        paste(sources, entry["command"], folder / f"{index}.cpp")
        for index, entry in enumerate(json.loads((build / "compile_commands.json").read_text()))
        if (sources := sources_of(Path(entry["file"])))
    ]
    batches.sort(key=lambda batch: -len(batch.origins))  # So that no core is left alone with a long one.
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda batch: is_clean(batch, build, llvm), batches)))


if __name__ == "__main__":
    sys.exit(0 if main(Path(sys.argv[1]).resolve(), sys.argv[2]) else 1)
