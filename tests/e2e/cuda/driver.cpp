// The device, its context and its errors. Work is done at once, so streams and events have nothing to do.

#include "driver.h"

#include <atomic>
#include <cstdio>

namespace {

struct Error {
    Result code;
    const char* name;
    const char* text;
};

constexpr Error ERRORS[] = {
    {SUCCESS, "CUDA_SUCCESS", "no error"},
    {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {INVALID_PTX, "CUDA_ERROR_INVALID_PTX", "a PTX JIT compilation failed"},
    {UNSUPPORTED_PTX_VERSION, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION",
     "the provided PTX was compiled with an unsupported toolchain."},
    {NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {MISALIGNED_ADDRESS, "CUDA_ERROR_MISALIGNED_ADDRESS", "misaligned address"},
};

std::atomic<bool> is_initialized;
thread_local void* current_context;
// Every context, stream and event points here.
char handle;

int capability() { return setting("STAND_IN_CAPABILITY", 86); }

Result describe(int code, const char* Error::*field, const char** out) {
    *out = nullptr;
    for (const Error& error : ERRORS) {
        if (error.code == code) *out = error.*field;
    }
    return *out ? SUCCESS : INVALID_VALUE;
}

template <class T> Result answer(T* out, auto value) {
    if (!is_initialized) return NOT_INITIALIZED;
    *out = value;
    return SUCCESS;
}

}  // namespace

Result check_context() {
    if (!is_initialized) return NOT_INITIALIZED;
    return current_context ? SUCCESS : INVALID_CONTEXT;
}

size_t shared_bytes_per_block() {
    if (capability() < 80) return 64 * 1024;
    if (capability() == 80) return 163 * 1024;
    return capability() == 90 ? MAX_SHARED_BYTES : 99 * 1024;
}

extern "C" {

Result cuInit(unsigned) {
    const char* visible = getenv("CUDA_VISIBLE_DEVICES");
    if (visible && !*visible) return NO_DEVICE;
    is_initialized = true;
    return SUCCESS;
}

Result cuDriverGetVersion(int* version) {
    *version = setting("STAND_IN_CUDA_VERSION", CUDA_VERSION);
    return SUCCESS;
}

Result cuGetErrorName(int code, const char** name) { return describe(code, &Error::name, name); }
Result cuGetErrorString(int code, const char** text) { return describe(code, &Error::text, text); }
Result cuDeviceGetCount(int* count) { return answer(count, 1); }
Result cuDeviceGet(int* device, int index) { return index == 0 ? answer(device, 0) : INVALID_DEVICE; }
Result cuDeviceTotalMem_v2(size_t* bytes, int) { return answer(bytes, total_memory()); }

Result cuDeviceGetName(char* name, int length, int) {
    snprintf(name, length, "Stand-in");
    return is_initialized ? SUCCESS : NOT_INITIALIZED;
}

Result cuDeviceGetAttribute(int* value, int attribute, int) {
    switch (attribute) {
        case 1:  // MAX_THREADS_PER_BLOCK
        case 2:  // MAX_BLOCK_DIM_X
        case 3: return answer(value, MAX_THREADS);  // MAX_BLOCK_DIM_Y
        case 4: return answer(value, 64);           // MAX_BLOCK_DIM_Z
        case 5: return answer(value, 0x7fffffff);   // MAX_GRID_DIM_X
        case 6:                                     // MAX_GRID_DIM_Y
        case 7: return answer(value, 65535);        // MAX_GRID_DIM_Z
        case 10: return answer(value, warpSize);
        case 16: return answer(value, 40);  // MULTIPROCESSOR_COUNT
        case 75: return answer(value, capability() / 10);
        case 76: return answer(value, capability() % 10);
        case 97: return answer(value, shared_bytes_per_block());
        case 115: return answer(value, 1);  // MEMORY_POOLS_SUPPORTED
        default: return INVALID_VALUE;
    }
}

Result cuDevicePrimaryCtxRetain(void** context, int) { return answer(context, &handle); }
Result cuDevicePrimaryCtxRelease_v2(int) { return SUCCESS; }
Result cuCtxGetCurrent(void** context) { return answer(context, current_context); }
Result cuCtxSetCurrent(void* context) { return answer(&current_context, context); }
Result cuCtxSynchronize() { return check_context(); }

Result cuStreamCreate(void** stream, unsigned) {
    *stream = &handle;
    return check_context();
}

Result cuEventCreate(void** event, unsigned) {
    *event = &handle;
    return check_context();
}

// NVRTC 13 asks for the driver's private interface, which holds its cache.
Result cuGetExportTable(void** table, const void*) {
    *table = nullptr;
    return NOT_FOUND;
}

// ONNX Runtime's CUDA provider links to these, and stops before it calls one.
Result cuCtxPushCurrent_v2(void*) { return NOT_FOUND; }
Result cuCtxPopCurrent_v2(void**) { return NOT_FOUND; }
Result cuTensorMapEncodeTiled() { return NOT_FOUND; }

Result cuStreamDestroy_v2(void*) { return SUCCESS; }
Result cuStreamSynchronize(void*) { return SUCCESS; }
Result cuStreamWaitEvent(void*, void*, unsigned) { return SUCCESS; }
Result cuEventRecord(void*, void*) { return SUCCESS; }
Result cuEventSynchronize(void*) { return SUCCESS; }
Result cuEventDestroy_v2(void*) { return SUCCESS; }
}
