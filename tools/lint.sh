#!/usr/bin/env bash
# Runs every linter, after ./run test has built everything. With --fix, reformats first.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

say() { echo "lint: $*" >&2; }

# Pinned, because formats and checks differ between versions.
LLVM=22
tools/apt.sh "clang-$LLVM" "clang-format-$LLVM" "clang-tidy-$LLVM" shellcheck

mapfile -t cpp_files < <(find app backend widgets tests tools -name '*.cpp' -o -name '*.h' -o -name '*.cu' | sort)
if [[ ${1:-} == --fix ]]; then
    "clang-format-$LLVM" -i "${cpp_files[@]}"
    .venv/bin/ruff format --quiet .
fi

say "clang-format, shellcheck, ruff and mypy"
"clang-format-$LLVM" --dry-run --Werror "${cpp_files[@]}"
shellcheck .ci/run tools/*.sh tests/*.sh tests/*/*.sh
.venv/bin/ruff format --check .
.venv/bin/ruff check .
.venv/bin/mypy
.venv/bin/python -m tools.local_names
.venv/bin/python -m tools.layers

say "clang-tidy"
.venv/bin/python -m tools.tidy build "$LLVM"
say "the linters found nothing"
