#include "rounding.h"

#include "instructions.h"

enum { BYTE_VECTORS = BLOCK_BYTES / LANES, WORD_VECTORS = BLOCK_WORDS / LANES };

#define NORM_EPSILON 1e-5f // As in graph/layers.py.
#define BYTE_LIMIT 127.0f
// Half of a block is summed in 16 bits, and its sum is at most the product of two lengths: this
// one, and that of the weights, which is at most 160. Rounding adds up to 4 to each. 199 × 164 <
// 2^15.
#define LONGEST_HALF 195.0f

// These two take values whose peak is 1, and return the level that it is given.
INLINE float round_to_bytes(Block *block, ptrdiff_t row, const Floats values[], float offset) {
    Floats squares = {0}, sums = {0};
    for (int i = 0; i < BYTE_VECTORS; i++)
        squares += values[i] * values[i];
    Quarter square = fold(squares);
    float first = square[0] + square[1], last = square[2] + square[3];
    float limit = LONGEST_HALF / __builtin_sqrtf(first > last ? first : last);
    limit = limit > BYTE_LIMIT ? BYTE_LIMIT : limit;
    for (int i = 0; i < BYTE_VECTORS; i++) {
        Floats levels = values[i] * limit;
        store_bytes(&block->levels[row][i * LANES], levels);
        sums += levels + ROUNDER - ROUNDER;
    }
    Quarter sum = fold(sums) * -offset;
    block->starts[row] = from_halves(_mm_cvt_ss2si(_mm_set_ss(sum[0] + sum[1])),
                                     _mm_cvt_ss2si(_mm_set_ss(sum[2] + sum[3])));
    return limit;
}

INLINE float round_to_words(Block *block, ptrdiff_t row, const Floats values[]) {
    for (int i = 0; i < WORD_VECTORS; i++)
        store_words(&block->levels[row][2 * i * LANES], values[i] * ROW_WORD_LIMIT);
    return ROW_WORD_LIMIT;
}

INLINE int block_vectors(Operands operands) {
    return has_byte_rows(operands) ? BYTE_VECTORS : WORD_VECTORS;
}

INLINE void round_block(Block *block, ptrdiff_t row, Operands operands, const float *values,
                        ptrdiff_t count, const float *gains, float mean) {
    int vectors = block_vectors(operands);
    Floats part[BYTE_VECTORS], peaks = splat(LEAST_PEAK);
    UNROLLED for (int i = 0; i < vectors; i++) {
        ptrdiff_t at = least(i * LANES, count);
        part[i] = load_some(values + at, count - at, 0);
        if (gains)
            part[i] = (part[i] - mean) * load_some(gains + at, count - at, 0);
        peaks = larger_magnitude(peaks, part[i]);
    }
    float largest = peak(peaks), inverse = 1 / largest;
    for (int i = 0; i < vectors; i++)
        part[i] *= inverse;
    float limit = has_byte_rows(operands)
                      ? round_to_bytes(block, row, part, weight_offset(operands))
                      : round_to_words(block, row, part);
    block->scales[row] = largest / limit;
}

static float mean_of(const float *values, ptrdiff_t width) {
    Floats sums = {0};
    for (ptrdiff_t at = 0; at < width; at += LANES)
        sums += load_some(values + at, width - at, 0);
    return total(sums) / width;
}

static float deviation_of(const float *values, ptrdiff_t width, float mean) {
    Floats squares = {0};
    for (ptrdiff_t at = 0; at < width; at += LANES) {
        Floats centred = load_some(values + at, width - at, mean) - mean;
        squares += centred * centred;
    }
    return __builtin_sqrtf(total(squares) / width + NORM_EPSILON);
}

INLINE void round_blocks(Block *blocks, ptrdiff_t row, Operands operands, const float *values,
                         ptrdiff_t width, const float *gains) {
    float mean = gains ? mean_of(values, width) : 0;
    float deviation = gains ? deviation_of(values, width, mean) : 1;
    for (ptrdiff_t at = 0, count = block_vectors(operands) * LANES; at < width;
         at += count, blocks++) {
        const float *own_gains = gains ? gains + at : NULL;
        if (width - at >= count) // Compiled apart, with no checks for the row's end.
            round_block(blocks, row, operands, values + at, count, own_gains, mean);
        else
            round_block(blocks, row, operands, values + at, width - at, own_gains, mean);
        blocks->scales[row] /= deviation;
    }
}

void round_row(Block *blocks, ptrdiff_t row, Operands operands, const float *values,
               ptrdiff_t width, const float *gains) {
    if (has_byte_rows(operands))
        round_blocks(blocks, row, operands, values, width, gains);
    else
        round_blocks(blocks, row, WORDS, values, width, gains);
}

void find_peaks(Floats *peaks, const float *values, ptrdiff_t rows, ptrdiff_t stride,
                ptrdiff_t vectors) {
    for (ptrdiff_t i = 0; i < vectors; i++)
        peaks[i] = splat(LEAST_PEAK);
    for (ptrdiff_t row = 0; row < rows; row++)
        for (ptrdiff_t i = 0; i < vectors; i++)
            peaks[i] = larger_magnitude(peaks[i], load(values + row * stride + i * LANES));
}
