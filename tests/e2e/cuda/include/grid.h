// What the driver gives to the thread that is running.
#pragma once

struct uint3 {
    unsigned x;
    unsigned y;
    unsigned z;
};

constexpr int warpSize = 32;

struct Warp {
    // The running thread's place in its warp.
    unsigned lane;
    // One bit for each lane that came to the last `meet_warp`.
    unsigned present;
    // What each lane offered there. CUDA leaves an absent lane's value undefined, so it is a NaN.
    unsigned long long values[warpSize];
};

extern uint3 threadIdx;
extern uint3 blockIdx;
extern uint3 blockDim;
extern uint3 gridDim;
extern Warp warp;

void __syncthreads();
// Waits until no other lane can go on. The lanes then resume in order, from lane 0.
void meet_warp(unsigned long long offered);
// Makes the launch fail.
void report_misalignment();
