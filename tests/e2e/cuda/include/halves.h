// 16-bit floats, alone and in pairs. Each operation is done in f32, and its result is rounded.
#pragma once

// `Format` converts between f32 and the 16 bits.
template <class Format> struct Half {
    unsigned short bits;

    Half() = default;
    Half(auto value) : bits(Format::narrow(float(value))) {}
    operator float() const { return Format::widen(bits); }
    Half operator-() const { return -float(*this); }
};

template <class Format> struct alignas(4) Pair {
    Half<Format> x;
    Half<Format> y;

    Pair operator-() const { return {-x, -y}; }
};

#define ARITHMETIC(op)                                                                                 \
    template <class F> Half<F> operator op(Half<F> a, Half<F> b) { return float(a) op float(b); }      \
    template <class F> Pair<F> operator op(Pair<F> a, Pair<F> b) { return {a.x op b.x, a.y op b.y}; }  \
    template <class F> Half<F>& operator op##=(Half<F>& a, Half<F> b) { return a = a op b; }           \
    template <class F> Pair<F>& operator op##=(Pair<F>& a, Pair<F> b) { return a = a op b; }
ARITHMETIC(+) ARITHMETIC(-) ARITHMETIC(*) ARITHMETIC(/)
#undef ARITHMETIC

#define UNARY(name)                                                          \
    template <class F> Half<F> h##name(Half<F> a) { return name(float(a)); } \
    template <class F> Pair<F> h2##name(Pair<F> a) { return {h##name(a.x), h##name(a.y)}; }
UNARY(sqrt) UNARY(rsqrt) UNARY(exp) UNARY(log) UNARY(sin) UNARY(cos)
UNARY(ceil) UNARY(floor) UNARY(trunc) UNARY(rint)
#undef UNARY

template <class F> Half<F> __hmax(Half<F> a, Half<F> b) { return max(a, b); }
template <class F> Half<F> __hmin(Half<F> a, Half<F> b) { return min(a, b); }
template <class F> Pair<F> __hmax2(Pair<F> a, Pair<F> b) { return {max(a.x, b.x), max(a.y, b.y)}; }
template <class F> Pair<F> __hmin2(Pair<F> a, Pair<F> b) { return {min(a.x, b.x), min(a.y, b.y)}; }
template <class F> bool __hisnan(Half<F> a) { return isnan(float(a)); }
template <class F> bool __hisinf(Half<F> a) { return isinf(float(a)); }
