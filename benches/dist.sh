#!/bin/sh
# Usage: dist.sh BINARY FOLDER. Packs the stripped binary, the licence and the GPU check into FOLDER.
set -eu
benches=$(dirname "$0")
binary=$1
name=duda-cuda-$(uname -m)
archive=$2/$name.tar.xz
most_bytes=50000000

refuse() {
  echo "$1" >&2
  exit 1
}

mkdir -p "$2"
rm -f "$archive"
scratch=$(mktemp -d "$2/packing.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
root=$scratch/$name
mkdir -p "$root/benches"
strip -o "$root/duda" "$binary"

# doctor exits 2 on any fault of this machine, and still prints its checks.
checks=$("$root/duda" doctor --device cpu --json 2>/dev/null) || true
case $checks in
  *'trains on the CPU only'*) refuse "$binary cannot train on CUDA. Build it with FEATURES=cuda" ;;
  *'"finding"'*) ;;
  *) refuse "$binary does not answer \`doctor --json\`. Name a duda binary for this machine" ;;
esac

cp "$benches/../LICENSE" "$root"
cp "$benches"/gpu_*.py "$benches/printing.py" "$benches/pytorch_peer.py" "$benches/common_stages.py" "$root/benches"
install -m 755 "$benches/gpu-check.sh" "$root/gpu-check"
tar --create --file "$scratch/archive.tar" --directory "$scratch" --owner=0 --group=0 "$name"
xz --threads=0 "$scratch/archive.tar"

bytes=$(wc -c <"$scratch/archive.tar.xz")
test "$bytes" -lt "$most_bytes" || refuse "The archive has $bytes bytes, and must have under $most_bytes"
mv "$scratch/archive.tar.xz" "$archive"
echo "$archive: $bytes bytes. Unpack it with \`tar xf\`, and run $name/gpu-check"
