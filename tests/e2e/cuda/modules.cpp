// Loads and launches kernels. The stand-in's "PTX" is CUDA C++, which g++ compiles with the headers here.

#include "driver.h"

#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <fstream>
#include <spawn.h>
#include <sstream>
#include <sys/file.h>
#include <sys/wait.h>

namespace {

// CubeCL declares types and shared arrays in an order that differs between processes. A sum ignores it.
size_t hash_source(const std::string& source) {
    std::hash<std::string> hash;
    std::istringstream lines(source);
    std::string ordered;
    size_t sum = 0;
    bool is_in_kernel = false;
    for (std::string line; getline(lines, line);) {
        is_in_kernel |= line.find("__global__") != std::string::npos;
        bool is_shared = line.starts_with("// Shared") || line.find("&dynamic_shared") != std::string::npos;
        if (is_in_kernel && !is_shared) {
            ordered += line + '\n';
        } else {
            sum += hash(line);
        }
    }
    return sum + hash(ordered);
}

bool compile(const std::string& source, const std::string& stem) {
    std::string input = stem + ".cpp";
    std::string output = stem + ".partial";
    std::ofstream(input) << source << "\nextern \"C\" void run_thread(void** arguments) { call("
                         << kernel_name(source) << ", arguments); }\n";
    const char* command[] = {
        COMPILER, "-std=c++20", "-O1", "-w", "-pipe", "-shared", "-fPIC", "-nostdlib", "-fno-exceptions",
        "-fno-builtin", "-fno-math-errno", "-fno-strict-aliasing", "-fwrapv", "-Wno-narrowing",
        "-I" OUT "/toolkit/include", input.c_str(), "-Wl,--no-as-needed", OUT "/driver/libcuda.so.1", "-lgcc",
        "-o", output.c_str(), nullptr,
    };
    // A test's own PATH may hold no assembler or linker.
    const char* environment[] = {"PATH=/usr/local/bin:/usr/bin:/bin", nullptr};
    pid_t child;
    int status = 1;
    if (posix_spawn(&child, COMPILER, nullptr, nullptr, (char**)command, (char**)environment)) return false;
    TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
    return status == 0 && rename(output.c_str(), (stem + ".so").c_str()) == 0;
}

void* load(const std::string& source) {
    // A file's name has at most 255 bytes.
    std::string name = kernel_name(source).substr(0, 100);
    std::string stem = OUT "/kernels/" + name + "-" + std::to_string(hash_source(source));
    std::string library = stem + ".so";
    int lock = open((stem + ".lock").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
    bool is_compiled = access(library.c_str(), F_OK) == 0 || compile(source, stem);
    close(lock);
    if (!is_compiled) return nullptr;
    void* loaded = dlopen(library.c_str(), RTLD_NOW);
    if (!loaded) fprintf(stderr, "%s\n", dlerror());
    return loaded;
}

bool waits(const std::string& source) {
    for (const char* word : {"__sync", "_sync(", "__activemask"}) {
        if (source.find(word) != std::string::npos) return true;
    }
    return false;
}

}  // namespace

extern "C" {

Result cuModuleLoadData(Kernel** module, const char* source) {
    if (Result error = check_context()) return error;
    // A driver loads only what an NVRTC of its own release or an older one wrote.
    const char* mark = strstr(source, RELEASE_MARK);
    size_t release = mark ? atoi(mark + strlen(RELEASE_MARK)) : 0;
    if (setting("STAND_IN_CUDA_VERSION", CUDA_VERSION) < release) return UNSUPPORTED_PTX_VERSION;
    void* library = load(mark ? std::string(source, mark) : source);
    if (!library) return INVALID_PTX;
    auto run_thread = reinterpret_cast<void (*)(void**)>(dlsym(library, "run_thread"));
    *module = new Kernel{kernel_name(source), run_thread, waits(source)};
    return SUCCESS;
}

Result cuModuleGetFunction(Kernel** kernel, Kernel* module, const char* name) {
    *kernel = module;
    return module->name == name ? SUCCESS : NOT_FOUND;
}

Result cuFuncSetAttribute(Kernel* kernel, int attribute, int value) {
    constexpr int MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
    if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES) return INVALID_VALUE;
    if (size_t(value) > shared_bytes_per_block()) return INVALID_VALUE;
    kernel->shared_limit = value;
    return SUCCESS;
}

Result cuLaunchKernel(Kernel* kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned shared_bytes, void*, void** arguments,
                      void**) {
    size_t threads = size_t(block_x) * block_y * block_z;
    if (threads == 0 || threads > MAX_THREADS || block_z > 64) return INVALID_VALUE;
    if (grid_x == 0 || grid_y == 0 || grid_z == 0) return INVALID_VALUE;
    if (grid_x > 0x7fffffff || grid_y > 65535 || grid_z > 65535) return INVALID_VALUE;
    if (shared_bytes > kernel->shared_limit) return INVALID_VALUE;
    log_line("launch " + kernel->name);
    return run_grid(*kernel, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes, arguments);
}
}
