#!/usr/bin/env bash
# Runs every linter, after ./run test has built everything. With --fix, reformats first.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
cd "$root"

# Pinned, because formats and checks differ between versions.
LLVM=22
install_packages "clang-format-$LLVM" "clang-tidy-$LLVM" shellcheck
install_requirements tools/requirements.txt
install_requirements tools/requirements-ci.txt

mapfile -t cpp_files < <(find app backend widgets tests tools -name '*.cpp' -o -name '*.h' -o -name '*.cu' | sort)
if [[ ${1:-} == --fix ]]; then
    "clang-format-$LLVM" -i "${cpp_files[@]}"
    .venv/bin/ruff format --quiet .
fi

say "clang-format, shellcheck, ruff and mypy"
"clang-format-$LLVM" --dry-run --Werror "${cpp_files[@]}"
shellcheck --external-sources run .ci/run tools/*.sh tests/*/*.sh
.venv/bin/ruff format --check .
.venv/bin/ruff check .
.venv/bin/mypy

say "clang-tidy"
# Clang cannot read GCC's precompiled headers, and does not find its omp.h.
mkdir -p build/lint
sed -E 's/-Winvalid-pch|-include [^ ]*cmake_pch\.hxx//g; s/-fopenmp /-fopenmp-simd /' build/compile_commands.json \
    >build/lint/compile_commands.json
# Without a toolkit, the CUDA module's files are not among those that were compiled.
sed -n 's/^ *"file": "\(.*\.cpp\)",\{0,1\}$/\1/p' build/compile_commands.json | grep -v '_autogen/' | sort -u |
    xargs --delimiter '\n' --max-procs "$(nproc)" --max-args 1 "clang-tidy-$LLVM" -p build/lint --quiet
say "the linters found nothing"
