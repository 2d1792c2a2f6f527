#!/usr/bin/env bash
# Builds avocet, installs the peers, and times each row beside them: bench/run.sh [--avx2] [ROW...] [--help]
# `bench/run.sh commands` times the commands that have no row, and `bench/run.sh sets` ingest and the shards tools.
set -euo pipefail
cd "$(dirname "$0")/.."

./run test --show-only >/dev/null
(
    export CONDA_PREFIX=$PWD/build/env PATH=$PWD/build/env/bin:$PATH CC=$PWD/build/env/bin/gcc
    cmake --build build --target bench_engine
    if [[ " $* " == *" --avx2 "* ]]; then
        cmake -S . -B build/avx2 -G Ninja -DBUILD_TESTING=OFF -DAVOCET_CUDA=OFF -DCMAKE_C_FLAGS=-DAVOCET_BASELINE_ONLY
        cmake --build build/avx2 --target all bench_engine
    fi
) >/dev/null
[ -d build/bench-env ] || build/test-env/bin/python -m venv --system-site-packages build/bench-env
build/bench-env/bin/pip install --quiet --no-warn-conflicts -r bench/requirements.txt
case ${1:-} in
commands | sets) exec build/bench-env/bin/python -m "bench.$1" "${@:2}" ;;
*) exec build/bench-env/bin/python -m bench.speed "$@" ;;
esac
