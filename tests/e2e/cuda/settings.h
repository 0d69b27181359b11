// The environment variables that the stand-in reads, and its log.
//
// STAND_IN_CAPABILITY    the compute capability, as 86 for 8.6 (the default)
// STAND_IN_CUDA_VERSION  the newest CUDA that the driver supports, as 13000 for 13.0 (the default)
// STAND_IN_MEMORY        the device's memory in bytes, 8 GiB by default
// STAND_IN_FREE_MEMORY   how much of that memory a process may allocate, all of it by default
// STAND_IN_LOG           a file that gets a line for each `compile NAME` and each `launch NAME`
// STAND_IN_NVRTC         the real libnvrtc.so.12 or .13, which must then accept each kernel as well
// STAND_IN_HEADERS       the real toolkit's include folder, for the real NVRTC
#pragma once

#include <cstdlib>
#include <fcntl.h>
#include <string>
#include <unistd.h>

constexpr int CUDA_VERSION = 13000;

// After a source that the real NVRTC has compiled, this and that NVRTC's release, as 12080.
constexpr char RELEASE_MARK[] = "\n// NVRTC ";

inline size_t setting(const char* name, size_t fallback) {
    const char* value = getenv(name);
    return value ? strtoull(value, nullptr, 10) : fallback;
}

// One write a line, so that the lines of several processes do not mix.
inline void log_line(std::string line) {
    static const char* path = getenv("STAND_IN_LOG");
    static int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644) : -1;
    line += '\n';
    if (path && write(file, line.data(), line.size()) < 0) abort();
}

// CubeCL's sources hold one kernel each: `__launch_bounds__(256)NAME (`, perhaps with more attributes.
inline std::string kernel_name(const std::string& source) {
    size_t end = source.find(" (\n", source.find("__global__"));
    if (end == std::string::npos) return "";
    size_t start = source.find_last_of(") ", end - 1) + 1;
    return source.substr(start, end - start);
}
