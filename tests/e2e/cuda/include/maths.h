// The maths functions that CubeCL calls. CUDA's fast approximations are exact here.
#pragma once

#define UNARY(name)                                                \
    inline float name(float x) { return __builtin_##name##f(x); } \
    inline double name(double x) { return __builtin_##name(x); }
UNARY(sqrt) UNARY(exp) UNARY(log) UNARY(log1p) UNARY(erf) UNARY(sin) UNARY(cos) UNARY(tan) UNARY(tanh)
UNARY(ceil) UNARY(floor) UNARY(trunc) UNARY(rint)
#undef UNARY

template <class T> T rsqrt(T x) { return T(1) / sqrt(x); }
template <class T> T abs(T x) { return x <= T(0) ? T(T(0) - x) : x; }
inline float fma(float a, float b, float c) { return double(a) * b + c; }
inline float powf(float x, float power) { return __builtin_powf(x, power); }
inline double pow(double x, double power) { return __builtin_pow(x, power); }
inline bool isnan(double x) { return __builtin_isnan(x); }
inline bool isinf(double x) { return __builtin_isinf(x); }

// As in CUDA, a NaN loses to a number.
auto max(auto a, auto b) { return a > b || b != b ? a : b; }
auto min(auto a, auto b) { return a < b || b != b ? a : b; }

inline float __expf(float x) { return exp(x); }
inline float __logf(float x) { return log(x); }
inline float __sinf(float x) { return sin(x); }
inline float __cosf(float x) { return cos(x); }
inline float __tanhf(float x) { return tanh(x); }
inline float __fsqrt_rn(float x) { return sqrt(x); }
inline float __frsqrt_rn(float x) { return rsqrt(x); }
inline float __frcp_rn(float x) { return 1 / x; }
inline float __fdividef(float a, float b) { return a / b; }
inline float __powf(float x, float power) { return powf(x, power); }

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline auto __umul64hi(unsigned long long a, unsigned long long b) -> decltype(a) {
    return (unsigned __int128)a * b >> 64;
}
