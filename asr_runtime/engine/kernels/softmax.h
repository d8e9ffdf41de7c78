// What both kinds of attention do to a query's scores. Those are padded with NO_KEY to whole vectors.
#pragma once

#include "vector.h"

#define NO_KEY (-__builtin_inff())

enum { MOST_KEYS = 2048 }; // Their scores lie on the stack. Whisper has 1,500.

INLINE float highest(const float *scores, ptrdiff_t count) {
    Floats best = splat(NO_KEY);
    for (ptrdiff_t at = 0; at < count; at += LANES)
        best = larger(load(scores + at), best);
    return __builtin_reduce_max(best);
}
