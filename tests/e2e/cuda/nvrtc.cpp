// A stand-in for NVRTC, whose "PTX" is the source itself. It can have the real NVRTC check each source.

#include "settings.h"

#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <string_view>
#include <vector>

namespace {

enum Result { SUCCESS = 0, INVALID_OPTION = 5, COMPILATION = 6 };

constexpr std::string_view INCLUDE = "--include-path=";
constexpr std::string_view ARCHITECTURE = "--gpu-architecture=sm_";

struct Program {
    std::string source;
    std::string log;
    // What the real NVRTC made of the source.
    std::string real_ptx;
};

void* open_real(const std::string& path) {
    
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (library && getenv("STAND_IN_HEADERS")) return library;
    fprintf(stderr, "STAND_IN_NVRTC must name the real NVRTC, and STAND_IN_HEADERS its include folder\n");
    abort();
}

template <class... Arguments> Result call_real(const std::string& name, Arguments... arguments) {
    void* library = open_real(getenv("STAND_IN_NVRTC"));
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(library, name.c_str()))(arguments...);
}

std::string real_text(const std::string& getter, void* program) {
    size_t size = 0;
    call_real(getter + "Size", program, &size);
    std::string text(size, '\0');
    call_real(getter, program, text.data());
    return text.c_str();
}

Result compile_with_real(Program& program, std::vector<std::string> options) {
    const char* headers = getenv("STAND_IN_HEADERS");
    int major = 0;
    int minor = 0;
    call_real("nvrtcVersion", &major, &minor);
    std::vector<const char*> pointers;
    for (std::string& option : options) {
        if (headers && option.starts_with(INCLUDE)) {
            option = std::string(INCLUDE) + headers + (option.ends_with("/cccl") ? "/cccl" : "");
        }
        pointers.push_back(option.c_str());
    }
    void* real = nullptr;
    // An argument of type nullptr_t need not be passed as zero.
    void* none = nullptr;
    call_real("nvrtcCreateProgram", &real, program.source.c_str(), none, 0, none, none);
    Result result = call_real("nvrtcCompileProgram", real, int(pointers.size()), pointers.data());
    program.log = real_text("nvrtcGetProgramLog", real);
    if (result == SUCCESS) program.real_ptx = real_text("nvrtcGetPTX", real);
    call_real("nvrtcDestroyProgram", &real);
    program.source += RELEASE_MARK + std::to_string(1000 * major + 10 * minor);
    return result;
}

// The faults of an installation that the real NVRTC would report.
Result check_options(Program& program, const std::vector<std::string>& options) {
    bool has_headers = false;
    for (const std::string& option : options) {
        if (option.starts_with(ARCHITECTURE) && atoi(&option[ARCHITECTURE.size()]) < 50) {
            program.log = "nvrtc: error: invalid value for --gpu-architecture (-arch)";
            return INVALID_OPTION;
        }
        if (option.starts_with(INCLUDE)) {
            has_headers |= access((option.substr(INCLUDE.size()) + "/cuda_runtime.h").c_str(), R_OK) == 0;
        }
    }
    if (has_headers || program.source.find("<cuda_runtime.h>") == std::string::npos) return SUCCESS;
    program.log = "catastrophic error: cannot open source file \"cuda_runtime.h\"";
    return COMPILATION;
}

// Whether an instruction that starts with `operation` has `type` among its modifiers.
bool has_instruction(const std::string& ptx, const char* operation, const char* type) {
    for (size_t at = ptx.find(operation, 1); at != std::string::npos; at = ptx.find(operation, at + 1)) {
        std::string instruction = ptx.substr(at, ptx.find_first_of(" \t", at) - at);
        if (!isalnum(ptx[at - 1]) && instruction.find(type) != std::string::npos) return true;
    }
    return false;
}

std::string notable_instructions(const std::string& ptx) {
    bool has_atomics = false;
    for (const char* type : {".f16", ".bf16", ".f32", ".f64"}) {
        has_atomics |= has_instruction(ptx, "atom.", type) || has_instruction(ptx, "red.", type);
    }
    std::string words = has_atomics ? " atomics" : "";
    if (has_instruction(ptx, "mma.", ".tf32")) words += " tf32";
    if (has_instruction(ptx, "mma.", ".bf16")) words += " bf16";
    return words;
}

Result give_size(const std::string& text, size_t* size) {
    *size = text.size() + 1;
    return SUCCESS;
}

Result give_text(const std::string& text, char* out) {
    strcpy(out, text.c_str());
    return SUCCESS;
}

}  // namespace

extern "C" {

Result nvrtcVersion(int* major, int* minor) {
    *major = CUDA_VERSION / 1000;
    *minor = CUDA_VERSION % 1000 / 10;
    return SUCCESS;
}

const char* nvrtcGetErrorString(Result result) {
    if (result == SUCCESS) return "NVRTC_SUCCESS";
    return result == INVALID_OPTION ? "NVRTC_ERROR_INVALID_OPTION" : "NVRTC_ERROR_COMPILATION";
}

Result nvrtcCreateProgram(Program** program, const char* source, const char*, int, void*, void*) {
    *program = new Program{source, "", ""};
    return SUCCESS;
}

Result nvrtcDestroyProgram(Program** program) {
    delete *program;
    return SUCCESS;
}

Result nvrtcCompileProgram(Program* program, int count, const char* const* given) {
    std::vector<std::string> options(given, given + count);
    Result result = check_options(*program, options);
    if (result == SUCCESS && getenv("STAND_IN_NVRTC")) result = compile_with_real(*program, options);
    log_line("compile " + kernel_name(program->source) + notable_instructions(program->real_ptx));
    return result;
}

Result nvrtcGetPTXSize(Program* program, size_t* size) { return give_size(program->source, size); }
Result nvrtcGetPTX(Program* program, char* out) { return give_text(program->source, out); }
Result nvrtcGetProgramLogSize(Program* program, size_t* size) { return give_size(program->log, size); }
Result nvrtcGetProgramLog(Program* program, char* out) { return give_text(program->log, out); }
}
