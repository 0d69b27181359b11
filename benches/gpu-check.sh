#!/bin/sh
# The `gpu-check` command of the archive that `make dist` writes. PYTHON=FILE names the interpreter.
set -eu
here=$(dirname "$(readlink -f "$0")")
python=${PYTHON:-python3}

if ! "$python" -c 'import numpy, pyarrow, safetensors'; then
  echo "No comparison was run: $python needs numpy, pyarrow and safetensors. Name another with PYTHON=FILE" >&2
  exit 3
fi
exec "$python" -u "$here/benches/gpu_check.py" --duda "$here/duda" "$@"
