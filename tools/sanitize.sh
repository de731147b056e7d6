#!/usr/bin/env bash
# The tests under Clang's sanitizers, on the system's libraries; further words go to ctest. ./run sanitize calls it.
# With --parsers, only what reads files: the parsers and the project file. That takes the seeds of an earlier ./run test.
set -euo pipefail
cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.."

tools/apt.sh clang-22 libclang-rt-22-dev llvm-22
preset=sanitize
[[ ${1:-} != --parsers ]] || preset=sanitize-parsers
cmake --preset $preset --log-level=WARNING -D BLINDSPOT_PYTHON="$(sed -n 's/^BLINDSPOT_PYTHON:[A-Z]*=//p' build/CMakeCache.txt)"
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
if [[ $preset == sanitize ]]; then
    ninja -C build-sanitize -j "$jobs" all tests/all
    exec ctest --preset sanitize "$@"
fi
ninja -C build-sanitize-parsers -j "$jobs" file-tests fuzz-files-seeded fuzz-graph-seeded
cp -r build/tests/fuzz/seeds build-sanitize-parsers/tests/fuzz/
ctest --preset sanitize-parsers
