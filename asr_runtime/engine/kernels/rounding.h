// Rounds rows of floats to the blocks that products read.
#pragma once

#include "product.h"

// The largest levels in a product of words. A block's 64 products of those just fit in 32 bits.
#define ROW_WORD_LIMIT 16383.0f
#define WEIGHT_WORD_LIMIT 2047.0f
// No scale comes from a smaller peak, whose inverse could overflow.
#define LEAST_PEAK 1e-30f

// With `gains`, the row is normalised first, as by a layer norm without a bias.
void round_to_bytes(Block *blocks, ptrdiff_t row, const float *values, ptrdiff_t width,
                    const float *gains);

// Stores `count` values, a multiple of 16, as levels within ±limit. Returns their scale.
float round_to_words(void *levels, const float *values, ptrdiff_t count, float limit);

INLINE void store_words(void *to, Floats levels) {
    typedef uint16_t Words __attribute__((vector_size(2 * LANES)));
    Words words = __builtin_convertvector((Bits)(levels + ROUNDER), Words);
    memcpy(to, &words, sizeof words);
}
