#!/usr/bin/env bash
# Installs the committed avocet from a clone, removes the clone, and runs two studies with what is left.
#
#   without_checkout.sh source    an environment from environment.yml, then cmake --install
#   without_checkout.sh package   a conda package from packaging/conda
#
# It needs micromamba and conda-forge, and compiles everything once, so CI leaves it out.
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
prefix=$scratch/prefix
unset CONDA_PREFIX

from_source() {
    micromamba create --yes --quiet --prefix "$prefix" --file environment.yml
    micromamba run --prefix "$prefix" cmake -B build -G Ninja -DBUILD_TESTING=OFF -DCMAKE_INSTALL_PREFIX="$prefix"
    micromamba run --prefix "$prefix" cmake --build build --target install
}

from_package() {
    micromamba create --yes --quiet --prefix "$scratch/tools" --channel conda-forge rattler-build
    "$scratch/tools/bin/rattler-build" build --recipe packaging/conda --channel conda-forge --output-dir "$scratch/channel"
    micromamba create --yes --quiet --prefix "$prefix" --channel "file://$scratch/channel" --channel conda-forge avocet
}

case ${1:-} in
source | package) ;;
*) echo "Usage: $0 source|package" >&2 && exit 2 ;;
esac
git clone --quiet "file://$root" "$scratch/checkout"
(
    cd "$scratch/checkout"
    if [ "$1" = source ]; then from_source; else from_package; fi
)
rm -rf "$scratch/checkout" "$scratch/channel" "$scratch/tools"

mkdir "$scratch/study"
cd "$scratch/study"
export PATH=$prefix/bin:/usr/bin:/bin AVOCET_CACHE=$scratch/cache
tiny=(size=32 epochs=1 resolution=56)
avocet run demo classes=2 photos=3 "${tiny[@]}" | grep '^hybrid'
avocet run regimes data=work/demo/synthetic.zip masker=quick seeds=1 "${tiny[@]}" | grep '^hybrid'
avocet export work/regimes/runs/none-0 -o model.onnx
grep --quiet SYNOPSIS "$prefix/share/man/man1/avocet-run.1"
echo "avocet, installed from its $1, runs without its checkout"
