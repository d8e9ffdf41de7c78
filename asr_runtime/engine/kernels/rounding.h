// Rounds rows of floats to the blocks that products read.
#pragma once

#include "product.h"

// The largest levels of WORDS. A block's 64 products of those just fit in 32 bits.
#define ROW_WORD_LIMIT 16383.0f
#define WEIGHT_WORD_LIMIT 2047.0f
// No scale comes from a smaller peak, whose inverse could overflow.
#define LEAST_PEAK 1e-30f

// Into that row of the blocks. With `gains`, it is normalised first, as by a layer norm without a
// bias. A block's scale is NaN if any of its values is not finite.
void round_row(Block *blocks, ptrdiff_t row, Operands operands, const float *values,
               ptrdiff_t width, const float *gains);

// Each channel's largest magnitude, in rows that lie `stride` floats apart.
void find_peaks(Floats *peaks, const float *values, ptrdiff_t rows, ptrdiff_t stride,
                ptrdiff_t vectors);

INLINE void store_bytes(void *to, Floats levels) {
    typedef uint8_t Bytes __attribute__((vector_size(LANES)));
    Bytes bytes = __builtin_convertvector((Bits)(levels + ROUNDER), Bytes);
    memcpy(to, &bytes, sizeof bytes);
}

INLINE void store_words(void *to, Floats levels) {
    typedef uint16_t Words __attribute__((vector_size(2 * LANES)));
    Words words = __builtin_convertvector((Bits)(levels + ROUNDER), Words);
    memcpy(to, &words, sizeof words);
}
