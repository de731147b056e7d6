#!/usr/bin/env bash
# The part of ./run sanitize that reads files: the parsers and the project file. It comes after ./run test, whose seeds it takes.
set -euo pipefail

root=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
# shellcheck source=tools/setup.sh
source "$root/tools/setup.sh"
cd "$root"

configure_sanitizers "$(chosen_python)"
ninja -C build-sanitize -j "$(compile_jobs)" file-tests fuzz-files-seeded fuzz-graph-seeded
cp -r build/tests/fuzz/seeds build-sanitize/tests/fuzz/
ctest --preset sanitize --tests-regex '^(core|protocol|scene|project|fuzz)/' --exclude-regex fuzz/seeds --fixture-exclude-setup fuzz_seeds
