#!/usr/bin/env bash
# tools/fuzz.sh SECONDS [PARSER]...: searches each parser for crashes with libFuzzer, after ./run sanitize has run.
# The parsers are card, npy, tables, results, protocol, project and graph. What it finds is left in build-sanitize/fuzz.
set -euo pipefail

build=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")/build-sanitize
seconds=$1
parsers=("${@:2}")
((${#parsers[@]} > 0)) || parsers=(card npy tables results protocol project graph)

for parser in "${parsers[@]}"; do
    scratch=$(mktemp --directory --tmpdir=/dev/shm)
    trap 'rm -rf "$scratch"' EXIT
    mkdir -p "$build/fuzz/$parser"
    side=files
    [[ $parser != graph ]] || side=graph
    FUZZ_PARSER=$parser FUZZ_SEEDS=$build/tests/fuzz/seeds FUZZ_SCRATCH=$scratch XDG_CACHE_HOME=$scratch/cache \
        OMP_NUM_THREADS=1 "$build/bin/fuzz-$side" -max_total_time="$seconds" -timeout=30 -rss_limit_mb=6000 \
        -max_len=200000 -detect_leaks=0 -print_final_stats=1 -artifact_prefix="$build/fuzz/$parser-" \
        "$build/fuzz/$parser" "$build/tests/fuzz/seeds/$parser"
    rm -rf "$scratch"
done
