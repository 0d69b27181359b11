// What the driver's files share. The numbers are those of NVIDIA's cuda.h.
#pragma once

#include "include/grid.h"
#include "settings.h"

enum Result {
    SUCCESS = 0,
    INVALID_VALUE = 1,
    OUT_OF_MEMORY = 2,
    NOT_INITIALIZED = 3,
    NO_DEVICE = 100,
    INVALID_DEVICE = 101,
    INVALID_CONTEXT = 201,
    INVALID_PTX = 218,
    UNSUPPORTED_PTX_VERSION = 222,
    NOT_FOUND = 500,
    MISALIGNED_ADDRESS = 716,
};

constexpr unsigned MAX_THREADS = 1024;
constexpr size_t MAX_SHARED_BYTES = 227 * 1024;

// A byte that makes a NaN in every floating-point type, so that a read of unwritten memory shows.
constexpr int UNWRITTEN = 0xff;

struct Kernel {
    std::string name;
    // Runs the thread that `threadIdx` and `blockIdx` name.
    void (*run_thread)(void** arguments);
    // Whether its threads wait for each other, and so need a stack each.
    bool waits;
    // A kernel must ask before it uses more shared memory than this default.
    size_t shared_limit = 48 * 1024;
};

Result check_context();
size_t shared_bytes_per_block();
size_t total_memory();
Result run_grid(const Kernel& kernel, uint3 grid, uint3 block, size_t shared_bytes, void** arguments);
