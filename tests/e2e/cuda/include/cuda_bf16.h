// bfloat16: the upper half of an f32.
#pragma once

#include "halves.h"

struct Bf16 {
    // Rounds to the nearest, and ties to even.
    static unsigned short narrow(float value) {
        unsigned bits = __builtin_bit_cast(unsigned, value);
        return value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
    }

    static float widen(unsigned short bits) { return __builtin_bit_cast(float, unsigned(bits) << 16); }
};

using __nv_bfloat16 = Half<Bf16>;
using __nv_bfloat162 = Pair<Bf16>;
