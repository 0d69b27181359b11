#!/bin/sh
# Usage: wheel.sh TARGET. Leaves one wheel in TARGET/wheels. The tools in requirements.txt must be on the path.
set -eu
target=$1
triple=x86_64-unknown-linux-gnu
most_bytes=100000000

# Zig compiles and links against glibc 2.28, whichever this machine has.
cargo-zigbuild zigbuild --release --locked --features cuda --target "$triple.2.28"

scratch=$(mktemp -d "$target/wheel.XXXXXX")
trap 'rm -rf "$scratch"' EXIT
DUDA=$target/$triple/release/duda hatchling build --target wheel --directory "$scratch"
# auditwheel gives the tag only if the binary needs nothing that such a system lacks.
auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$scratch/wheels" "$scratch"/*.whl

bytes=$(cat "$scratch"/wheels/*.whl | wc -c)
if [ "$bytes" -ge "$most_bytes" ]; then
  echo "The wheel has $bytes bytes, and PyPI takes under $most_bytes" >&2
  exit 1
fi
rm -rf "$target/wheels"
mv "$scratch/wheels" "$target/wheels"
echo "$(ls "$target"/wheels/*.whl): $bytes bytes"
