#!/bin/sh
# Usage: libraries.sh BINARY STAND_IN [DRIVER:CUDA:CAPABILITY…]. For each driver, duda chooses and installs its real
# libraries against the stand-in driver. They must load, and their NVRTC must compile every kernel of the training trial.
set -eu
duda=$1
"$(dirname "$0")/build.sh" "$2"
stand_in=$(cd "$2" && pwd)
shift 2
[ $# -gt 0 ] || set -- 535.183.01:12020:86 570.133.20:12080:120 580.65.06:13000:90

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cache=${XDG_CACHE_HOME:-$HOME/.cache}/duda
unset DUDA_CUDA DUDA_CUDA_PATH ORT_DYLIB_PATH CUDA_VISIBLE_DEVICES
export PATH="$scratch:$PATH" LD_LIBRARY_PATH="$stand_in/driver" STAND_IN_CUDA_VERSION STAND_IN_CAPABILITY

expect() {
  grep --quiet --fixed-strings -e "$1" "$2" || { cat "$2"; echo "Driver $driver: expected \`$1\`" >&2; exit 1; }
}

for machine; do
  IFS=: read -r driver STAND_IN_CUDA_VERSION STAND_IN_CAPABILITY <<END
$machine
END
  printf '#!/bin/sh\ncase $1 in *=driver_version) echo %s ;; *) echo "0, GPU-a, Card" ;; esac\n' "$driver" >"$scratch/nvidia-smi"
  chmod +x "$scratch/nvidia-smi"
  release=$("$duda" try-gpu training | sed -n 's/.*"release":"V\([0-9]*\)_\([0-9]*\)".*/\1.\2/p')
  toolkit=$cache/cuda-compiler-$release/toolkit

  # The stand-in can run neither real PTX nor CUDA's runtime, so each trial must get just that far.
  "$duda" doctor >"$scratch/doctor" || true
  expect "a small step fails (CUDA failure" "$scratch/doctor"
  expect "Unable to load the PTX" "$scratch/doctor"

  # Here the stand-in's NVRTC has the real one compile each kernel, and then runs the kernel's source.
  rm -f "$scratch/log"
  XDG_CACHE_HOME=$scratch/$driver-$STAND_IN_CAPABILITY STAND_IN_LOG=$scratch/log DUDA_CUDA_PATH=$stand_in/toolkit ORT_DYLIB_PATH=unused \
    STAND_IN_NVRTC=$toolkit/lib/libnvrtc.so.${release%.*} STAND_IN_HEADERS=$toolkit/include \
    LD_LIBRARY_PATH=$LD_LIBRARY_PATH:$toolkit/lib \
    "$duda" doctor >"$scratch/doctor" 2>/dev/null || true
  expect "works on cuda, with CUDA $release" "$scratch/doctor"
  if grep atomics "$scratch/log"; then
    echo "Driver $driver: a kernel adds atomically" >&2
    exit 1
  fi
  echo "Driver $driver, capability $STAND_IN_CAPABILITY: CUDA $release loads, and compiles $(grep -c ^compile "$scratch/log") kernels"
done
