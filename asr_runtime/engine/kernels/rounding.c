#include "rounding.h"

#include "instructions.h"

enum { BLOCK_VECTORS = BLOCK_BYTES / LANES, WEIGHT_OFFSET = 64 };

#define NORM_EPSILON 1e-5f
#define BYTE_LIMIT 127.0f
// Half of a block is summed in 16 bits, and its sum is at most the product of two lengths: this one,
// and that of the weights, which is at most 160. Rounding adds up to 4 to each. 199 × 164 < 2^15.
#define LONGEST_HALF 195.0f

typedef uint8_t Bytes __attribute__((vector_size(LANES)));

// The scale is NaN if any value is not finite.
INLINE void round_block(Block *block, ptrdiff_t row, Floats values[BLOCK_VECTORS]) {
    Floats peaks = splat(LEAST_PEAK), squares = {0}, sums = {0};
    for (int i = 0; i < BLOCK_VECTORS; i++)
        peaks = larger_magnitude(peaks, values[i]);
    float largest = peak(peaks);
    for (int i = 0; i < BLOCK_VECTORS; i++) {
        values[i] *= 1 / largest;
        squares += values[i] * values[i];
    }
    Quarter square = fold(squares);
    float first = square[0] + square[1], last = square[2] + square[3];
    float longer = __builtin_sqrtf(first > last ? first : last);
    float levels = LONGEST_HALF / longer > BYTE_LIMIT ? BYTE_LIMIT : LONGEST_HALF / longer;
    for (int i = 0; i < BLOCK_VECTORS; i++) {
        Floats rounded = values[i] * levels + ROUNDER;
        Bytes bytes = __builtin_convertvector((Bits)rounded, Bytes);
        memcpy(&block->levels[row][i * LANES], &bytes, sizeof bytes);
        sums += rounded - ROUNDER;
    }
    Quarter sum = fold(sums) * -WEIGHT_OFFSET;
    block->starts[row] = from_halves(_mm_cvt_ss2si(_mm_set_ss(sum[0] + sum[1])),
                                     _mm_cvt_ss2si(_mm_set_ss(sum[2] + sum[3])));
    block->scales[row] = largest / levels;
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

INLINE void round_part(Block *block, ptrdiff_t row, const float *values, ptrdiff_t count,
                       const float *gains, float mean) {
    Floats part[BLOCK_VECTORS] = {0};
    for (ptrdiff_t i = 0, at = 0; i < BLOCK_VECTORS && at < count; i++, at += LANES) {
        part[i] = load_some(values + at, count - at, 0);
        if (gains)
            part[i] = (part[i] - mean) * load_some(gains + at, count - at, 0);
    }
    round_block(block, row, part);
}

void round_to_bytes(Block *blocks, ptrdiff_t row, const float *values, ptrdiff_t width,
                    const float *gains) {
    float mean = gains ? mean_of(values, width) : 0;
    float deviation = gains ? deviation_of(values, width, mean) : 1;
    for (ptrdiff_t at = 0; at < width; at += BLOCK_BYTES, blocks++) {
        const float *own_gains = gains ? gains + at : NULL;
        if (width - at >= BLOCK_BYTES) // Compiled apart, with no checks for the row's end.
            round_part(blocks, row, values + at, BLOCK_BYTES, own_gains, mean);
        else
            round_part(blocks, row, values + at, width - at, own_gains, mean);
        blocks->scales[row] /= deviation;
    }
}

float round_to_words(void *levels, const float *values, ptrdiff_t count, float limit) {
    Floats peaks = splat(LEAST_PEAK);
    for (ptrdiff_t at = 0; at < count; at += LANES)
        peaks = larger_magnitude(peaks, load(values + at));
    float scale = peak(peaks) / limit;
    for (ptrdiff_t at = 0; at < count; at += LANES)
        store_words((int16_t *)levels + at, load(values + at) * (1 / scale));
    return scale;
}
