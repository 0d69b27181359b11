// IEEE half precision.
#pragma once

#include "halves.h"

struct F16 {
    static unsigned short narrow(float value) { return __builtin_bit_cast(unsigned short, _Float16(value)); }
    static float widen(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
};

using __half = Half<F16>;
using __half2 = Pair<F16>;
