// Runs a grid on one core: block after block, and within a block each warp as far as its next barrier.
//
// A warp thus runs as far ahead of the others as CUDA allows, so a missing barrier gives wrong numbers.

#include "driver.h"

#include <algorithm>
#include <csetjmp>
#include <cstring>
#include <mutex>
#include <sys/mman.h>
#include <ucontext.h>

uint3 threadIdx;
uint3 blockIdx;
uint3 blockDim;
uint3 gridDim;
Warp warp;
extern "C" {
alignas(1024) unsigned char dynamic_shared_mem[MAX_SHARED_BYTES];
}

namespace {

constexpr size_t STACK_BYTES = 512 * 1024;

enum class State { Ready, WaitsForWarp, WaitsForBlock, Finished };

// A GPU thread with a stack of its own. Switching with longjmp saves the system call of swapcontext.
struct Fiber {
    jmp_buf position;
    bool has_stack;
    uint3 index;
    State state;
    unsigned long long offered;
};

std::mutex mutex;
Fiber fibers[MAX_THREADS];
Fiber* running;
jmp_buf scheduler;
const Kernel* current_kernel;
void** current_arguments;
Result outcome;

void suspend(State state) {
    running->state = state;
    if (!_setjmp(running->position)) _longjmp(scheduler, 1);
}

// A fiber serves one thread of each block in turn.
void serve() {
    while (true) {
        current_kernel->run_thread(current_arguments);
        suspend(State::Finished);
    }
}

void start(Fiber& fiber) {
    static ucontext_t context;
    getcontext(&context);
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    char* stack = static_cast<char*>(mmap(nullptr, STACK_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0));
    // An overflow crashes on the lowest page.
    if (mprotect(stack, 1, PROT_NONE)) abort();
    context.uc_stack.ss_sp = stack;
    // Stacks of one size would all compete for the same cache lines.
    context.uc_stack.ss_size = STACK_BYTES - (&fiber - fibers) % 64 * 320;
    makecontext(&context, serve, 0);
    fiber.has_stack = true;
    setcontext(&context);
}

void resume(Fiber& fiber) {
    running = &fiber;
    threadIdx = fiber.index;
    warp.lane = (&fiber - fibers) % warpSize;
    if (_setjmp(scheduler)) return;
    if (fiber.has_stack) _longjmp(fiber.position, 1);
    start(fiber);
}

void run_warp(Fiber* lanes, unsigned count) {
    do {
        for (unsigned lane = 0; lane < count; lane++) {
            if (lanes[lane].state == State::Ready) resume(lanes[lane]);
        }
        warp.present = 0;
        memset(warp.values, UNWRITTEN, sizeof warp.values);
        for (unsigned lane = 0; lane < count; lane++) {
            if (lanes[lane].state != State::WaitsForWarp) continue;
            lanes[lane].state = State::Ready;
            warp.present |= 1u << lane;
            warp.values[lane] = lanes[lane].offered;
        }
    } while (warp.present);
}

void run_fibers(unsigned count) {
    Fiber* end = fibers + count;
    for (Fiber* fiber = fibers; fiber < end; fiber++) fiber->state = State::Ready;
    for (bool is_waiting = true; is_waiting;) {
        for (unsigned first = 0; first < count; first += warpSize) {
            run_warp(fibers + first, std::min<unsigned>(warpSize, count - first));
        }
        is_waiting = false;
        for (Fiber* fiber = fibers; fiber < end; fiber++) {
            if (fiber->state != State::WaitsForBlock) continue;
            fiber->state = State::Ready;
            is_waiting = true;
        }
    }
}

void for_each_index(uint3 size, auto visit) {
    for (unsigned z = 0; z < size.z; z++) {
        for (unsigned y = 0; y < size.y; y++) {
            for (unsigned x = 0; x < size.x; x++) visit(uint3{x, y, z});
        }
    }
}

}  // namespace

void __syncthreads() { suspend(State::WaitsForBlock); }

void meet_warp(unsigned long long offered) {
    running->offered = offered;
    suspend(State::WaitsForWarp);
}

void report_misalignment() { outcome = MISALIGNED_ADDRESS; }

Result run_grid(const Kernel& kernel, uint3 grid, uint3 block, size_t shared_bytes, void** arguments) {
    std::lock_guard lock(mutex);
    gridDim = grid;
    blockDim = block;
    current_kernel = &kernel;
    current_arguments = arguments;
    outcome = SUCCESS;
    unsigned count = 0;
    for_each_index(block, [&](uint3 index) { fibers[count++].index = index; });
    for_each_index(grid, [&](uint3 index) {
        blockIdx = index;
        memset(dynamic_shared_mem, UNWRITTEN, shared_bytes);
        if (kernel.waits) return run_fibers(count);
        for_each_index(block, [&](uint3 thread) {
            threadIdx = thread;
            kernel.run_thread(arguments);
        });
    });
    return outcome;
}
