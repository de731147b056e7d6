"""Fails if two files of one program or library have a private name in common: python -m tools.local_names.

They may be compiled as one, and a call in the second could then take the first's overload without a word.
"""

import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

UNNAMED_NAMESPACE = re.compile(r"^namespace \{$(.*?)^\} // namespace$", re.MULTILINE | re.DOTALL)
# clang-format leaves only declarations in the first column. Types and aliases that clash are the compiler's to refuse.
DECLARATION = re.compile(r"^(?!using |namespace |class |struct |enum )\w[^(={\n]*?(?<![:\w])(\w+) ?[(={]", re.MULTILINE)


def private_names(source: str) -> set[str]:
    return {name for block in UNNAMED_NAMESPACE.findall(source) for name in DECLARATION.findall(block)}


def clashes(folder: Path) -> Iterator[str]:
    files = defaultdict(list)
    for path in sorted(folder.rglob("*.cpp")):
        for name in private_names(path.read_text()):
            files[name].append(str(path))
    for name, paths in sorted(files.items()):
        if len(paths) > 1:
            yield f"'{name}' is private to each of {', '.join(paths)}; rename or share it"


if __name__ == "__main__":
    folders = [*Path("backend").iterdir(), *Path("app").iterdir(), *map(Path, ("widgets", "tests", "tools/gpu_check"))]
    sys.exit("\n".join(clash for folder in folders for clash in clashes(folder)) or None)
