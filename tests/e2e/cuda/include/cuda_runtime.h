// CUDA's keywords and built-in functions for g++. It includes no standard header, to compile quickly.
#pragma once

#include "grid.h"
#include "maths.h"

#define __global__
#define __device__
#define __shared__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __cluster_dims__(x, y, z)
#define __align__(bytes) __attribute__((aligned(bytes)))

extern "C" int printf(const char* format, ...);

inline uint3 make_uint3(unsigned x, unsigned y, unsigned z) { return {x, y, z}; }

template <int...> struct Indices {};

// Calls a kernel with what cuLaunchKernel was given: a pointer to each argument.
template <class... Parameters> void call(void (*kernel)(Parameters...), void** arguments) {
    [&]<int... Index>(Indices<Index...>) {
        kernel(*static_cast<Parameters*>(arguments[Index])...);
    }(Indices<__integer_pack(int(sizeof...(Parameters)))...>());
}

inline void __threadfence() {}
inline void __syncwarp() { meet_warp(0); }

template <class T> T __shfl_sync(unsigned, T value, unsigned source) {
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    meet_warp(bits);
    __builtin_memcpy(&value, &warp.values[source % warpSize], sizeof value);
    return value;
}

// A lane whose source lies outside the warp keeps its own value.
template <class T> T shuffle_or_keep(T value, unsigned source) {
    return __shfl_sync(-1, value, source < warpSize ? source : warp.lane);
}

auto __shfl_xor_sync(unsigned, auto value, unsigned by) { return shuffle_or_keep(value, warp.lane ^ by); }
auto __shfl_up_sync(unsigned, auto value, unsigned by) { return shuffle_or_keep(value, warp.lane - by); }
auto __shfl_down_sync(unsigned, auto value, unsigned by) { return shuffle_or_keep(value, warp.lane + by); }

inline unsigned __ballot_sync(unsigned, bool vote) {
    meet_warp(vote);
    unsigned votes = 0;
    for (int lane = 0; lane < warpSize; lane++) votes |= unsigned(warp.values[lane] == 1) << lane;
    return votes;
}

inline unsigned __activemask() { return __ballot_sync(-1, true); }
inline bool __any_sync(unsigned, bool vote) { return __ballot_sync(-1, vote) != 0; }
inline bool __all_sync(unsigned, bool vote) { return __ballot_sync(-1, !vote) == 0; }

// Only one thread runs at a time, so any update is atomic.
template <class T> T atomicExch(T* at, auto value) {
    T old = *at;
    *at = value;
    return old;
}

auto atomicAdd(auto* at, auto value) { return atomicExch(at, *at + value); }
auto atomicSub(auto* at, auto value) { return atomicExch(at, *at - value); }
auto atomicMax(auto* at, auto value) { return atomicExch(at, max(*at, value)); }
auto atomicMin(auto* at, auto value) { return atomicExch(at, min(*at, value)); }
auto atomicCAS(auto* at, auto old, auto value) { return atomicExch(at, *at == old ? value : *at); }
