// Tensor-core products. CUDA does not say which lane holds which element, so lane 0 holds them all.
#pragma once

#include "cuda_bf16.h"
#include "cuda_fp16.h"

namespace nvcuda::wmma {

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

namespace precision {
struct tf32;
}

// tf32 is an f32 without the last 13 bits.
inline float truncate_to_tf32(unsigned bits) { return __builtin_bit_cast(float, bits & ~0x1fffu); }

// Rounds to the nearest, and ties away from zero.
inline float __float_to_tf32(float value) {
    return value != value ? value : truncate_to_tf32(__builtin_bit_cast(unsigned, value) + 0x1000);
}

template <class T> struct Stored {
    using Type = T;
};

template <> struct Stored<precision::tf32> {
    using Type = float;
};

template <class Use, int M, int N, int K, class T, class Layout = void> struct fragment {
    using Element = typename Stored<T>::Type;
    static constexpr int rows = __is_same(Use, matrix_b) ? K : M;
    static constexpr int columns = __is_same(Use, matrix_a) ? K : N;
    static constexpr int num_elements = rows * columns;
    static constexpr layout_t layout = __is_same(Layout, col_major) ? mem_col_major : mem_row_major;

    // By rows.
    Element x[num_elements];

    // Tensor cores ignore the last bits of an f32 that was not rounded to tf32.
    float value(int index) const {
        if constexpr (__is_same(T, precision::tf32)) {
            return truncate_to_tf32(__builtin_bit_cast(unsigned, x[index]));
        }
        return x[index];
    }
};

// Calls `visit(index in the fragment, index in memory)`, after every lane's earlier work and before its next.
template <class Fragment, class T>
[[gnu::noinline]] void for_each_element(const T* memory, unsigned stride, layout_t layout, auto visit) {
    meet_warp(0);
    if (warp.lane != 0) return;
    if ((unsigned long)memory % 16 || stride * sizeof(T) % 16) report_misalignment();
    unsigned row_step = layout == mem_row_major ? stride : 1;
    unsigned column_step = layout == mem_row_major ? 1 : stride;
    for (int row = 0; row < Fragment::rows; row++) {
        for (int column = 0; column < Fragment::columns; column++) {
            visit(row * Fragment::columns + column, row * row_step + column * column_step);
        }
    }
}

template <class F>
void load_matrix_sync(F& to, const typename F::Element* from, unsigned stride, layout_t layout = F::layout) {
    for_each_element<F>(from, stride, layout, [&](int held, unsigned stored) { to.x[held] = from[stored]; });
}

template <class F>
void store_matrix_sync(typename F::Element* to, const F& from, unsigned stride, layout_t layout) {
    for_each_element<F>(to, stride, layout, [&](int held, unsigned stored) { to[stored] = from.x[held]; });
}

template <class F> [[gnu::noinline]] void fill_fragment(F& to, typename F::Element value) {
    if (warp.lane != 0) return;
    for (auto& element : to.x) element = value;
}

// d = a b + c
template <class D, class A, class B, class C>
[[gnu::noinline, gnu::optimize("O2")]] void mma_sync(D& d, const A& a, const B& b, const C& c) {
    if (warp.lane != 0) return;
    float right[B::num_elements];
    for (int index = 0; index < B::num_elements; index++) right[index] = b.value(index);
    for (int row = 0; row < D::rows; row++) {
        float sums[D::columns];
        for (int column = 0; column < D::columns; column++) sums[column] = c.x[row * D::columns + column];
        for (int inner = 0; inner < A::columns; inner++) {
            float left = a.value(row * A::columns + inner);
            for (int column = 0; column < D::columns; column++) {
                sums[column] += left * right[inner * D::columns + column];
            }
        }
        for (int column = 0; column < D::columns; column++) d.x[row * D::columns + column] = sums[column];
    }
}

}  // namespace nvcuda::wmma
