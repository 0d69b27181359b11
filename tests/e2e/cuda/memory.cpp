// Device memory, which is ordinary memory that starts full of NaNs.

#include "driver.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <mutex>
#include <sys/mman.h>

namespace {

constexpr size_t CHUNK = 2 << 20;

// One side of a CUDA_MEMCPY2D.
struct Rows {
    size_t x;
    size_t y;
    int memory_type;
    char* host;
    char* device;
    void* array;
    size_t pitch;

    char* row(size_t index) const { return (memory_type == 1 ? host : device) + (y + index) * pitch + x; }
};

struct Copy2D {
    Rows from;
    Rows to;
    size_t width;
    size_t height;
};

std::mutex mutex;
std::map<char*, size_t> allocations;
size_t allocated;

size_t free_memory() { return setting("STAND_IN_FREE_MEMORY", total_memory()) - allocated; }

// The last chunk stays unreadable, so that a kernel that runs far past the end crashes.
size_t reserved_bytes(size_t bytes) { return (bytes + CHUNK - 1) / CHUNK * CHUNK + CHUNK; }

int unwritten_chunk() {
    int file = memfd_create("unwritten", MFD_CLOEXEC);
    std::string bytes(CHUNK, char(UNWRITTEN));
    if (write(file, bytes.data(), CHUNK) != CHUNK) abort();
    return file;
}

// CubeCL asks for pages of up to gigabytes. Private views of one chunk cost nothing until they are written.
char* map_unwritten(size_t bytes) {
    static int chunk = unwritten_chunk();
    int flags = MAP_PRIVATE | MAP_NORESERVE;
    void* reserved = mmap(nullptr, reserved_bytes(bytes), PROT_NONE, flags | MAP_ANONYMOUS, -1, 0);
    if (reserved == MAP_FAILED) abort();
    char* start = static_cast<char*>(reserved);
    for (char* at = start; at < start + bytes; at += CHUNK) {
        if (mmap(at, CHUNK, PROT_READ | PROT_WRITE, flags | MAP_FIXED, chunk, 0) == MAP_FAILED) abort();
    }
    return start;
}

Result copy(char* to, const char* from, size_t bytes, char* on_device) {
    if (bytes == 0) return SUCCESS;
    std::lock_guard lock(mutex);
    auto next = allocations.upper_bound(on_device);
    if (next == allocations.begin()) return INVALID_VALUE;
    auto [start, size] = *std::prev(next);
    if (on_device + bytes > start + size) return INVALID_VALUE;
    memcpy(to, from, bytes);
    return SUCCESS;
}

}  // namespace

size_t total_memory() { return setting("STAND_IN_MEMORY", size_t(8) << 30); }

extern "C" {

Result cuMemGetInfo_v2(size_t* free, size_t* total) {
    if (Result error = check_context()) return error;
    std::lock_guard lock(mutex);
    *free = free_memory();
    *total = total_memory();
    return SUCCESS;
}

Result cuMemAlloc_v2(char** start, size_t bytes) {
    if (Result error = check_context()) return error;
    std::lock_guard lock(mutex);
    if (bytes > free_memory()) return OUT_OF_MEMORY;
    *start = map_unwritten(bytes);
    allocations[*start] = bytes;
    allocated += bytes;
    return SUCCESS;
}

Result cuMemFree_v2(char* start) {
    std::lock_guard lock(mutex);
    auto allocation = allocations.extract(start);
    if (!allocation) return INVALID_VALUE;
    munmap(start, reserved_bytes(allocation.mapped()));
    allocated -= allocation.mapped();
    return SUCCESS;
}

Result cuMemAllocHost_v2(void** start, size_t bytes) {
    return posix_memalign(start, 4096, bytes) ? OUT_OF_MEMORY : SUCCESS;
}

Result cuMemFreeHost(void* start) {
    free(start);
    return SUCCESS;
}

Result cuMemAllocAsync(char** start, size_t bytes, void*) { return cuMemAlloc_v2(start, bytes); }
Result cuMemFreeAsync(char* start, void*) { return cuMemFree_v2(start); }
Result cuMemcpyHtoDAsync_v2(char* to, char* from, size_t bytes, void*) { return copy(to, from, bytes, to); }
Result cuMemcpyDtoHAsync_v2(char* to, char* from, size_t bytes, void*) { return copy(to, from, bytes, from); }

Result cuMemcpy2DAsync_v2(const Copy2D* request, void*) {
    if (request->width > std::min(request->from.pitch, request->to.pitch)) return INVALID_VALUE;
    for (size_t row = 0; row < request->height; row++) {
        char* from = request->from.row(row);
        char* to = request->to.row(row);
        if (Result error = copy(to, from, request->width, request->to.device ? to : from)) return error;
    }
    return SUCCESS;
}
}
