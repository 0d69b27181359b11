#!/bin/sh
# Builds a stand-in for NVIDIA's driver and NVRTC that runs CubeCL's kernels on the CPU. Usage: build.sh OUT
#
# Use it with LD_LIBRARY_PATH=OUT/driver:OUT/toolkit/lib and CUDA_PATH=OUT/toolkit. settings.h lists the
# variables that it reads. Compiled kernels stay in OUT/kernels until a file of this folder changes.
set -eu
mkdir -p "$1"
out=$(cd "$1" && pwd)
cd "$(dirname "$0")"

# Tests that run side by side share one build.
exec 9>"$out/lock"
flock 9
version=$(cat build.sh ./*.cpp ./*.h include/* | cksum)
if [ -f "$out/version" ] && [ "$(cat "$out/version")" = "$version" ]; then
    exit
fi
rm -rf "$out/version" "$out/driver" "$out/toolkit" "$out/kernels"
mkdir -p "$out/driver" "$out/toolkit/lib" "$out/toolkit/include/cccl" "$out/kernels"
cp include/* "$out/toolkit/include"

# A fortified longjmp refuses to change stacks.
flags="-std=c++20 -O1 -Wall -Wextra -shared -fPIC -U_FORTIFY_SOURCE"
compiler=$(command -v g++)
g++ $flags nvrtc.cpp -Wl,-soname,libnvrtc.so.13 -o "$out/toolkit/lib/libnvrtc.so.13" &
nvrtc=$!
# Kernels link to the driver alone, and find the maths library through it.
g++ $flags -DCOMPILER="\"$compiler\"" -DOUT="\"$out\"" driver.cpp memory.cpp modules.cpp threads.cpp \
    -Wl,-soname,libcuda.so.1,--no-as-needed -lm -o "$out/driver/libcuda.so.1"
wait $nvrtc
ln -s libcuda.so.1 "$out/driver/libcuda.so"
ln -s libnvrtc.so.13 "$out/toolkit/lib/libnvrtc.so"
ln -s libnvrtc.so.13 "$out/toolkit/lib/libnvrtc.so.12"
echo "$version" >"$out/version"
