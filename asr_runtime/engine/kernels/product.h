// Integer matrix products, a tile of 6 rows by 64 outputs at a time.
//
// Rows are cut into blocks of 128 bytes, each with a scale of its own. A step takes 4 of those
// bytes. Weights lie in panels of [steps, 16 outputs, a step's inputs], and the four panels that
// one tile reads are a strip.
#pragma once

#include "vector.h"

enum {
    TILE_ROWS = 6,
    PANELS = 4,
    STRIP = PANELS * LANES,
    STEP_BYTES = 4,
    BLOCK_BYTES = 128,
    BLOCK_STEPS = BLOCK_BYTES / STEP_BYTES,
    BLOCK_WORDS = BLOCK_BYTES / 2,
};

// What a product multiplies. Rows are signed. The instructions for bytes take unsigned weights, so
// those are stored with an offset. Those for words do half as many products.
typedef enum {
    BYTES_BY_NIBBLES, // Rows of 8 bits by weights of 4, with two steps in the halves of a byte.
    BYTES,            // Rows of 8 bits by weights of 7.
    WORDS_BY_BYTES,   // Rows of 15 bits by weights of 8.
    WORDS,            // Rows of 15 bits by weights of 12.
} Operands;

// One block of each of a tile's rows.
typedef struct {
    _Alignas(64) int8_t levels[TILE_ROWS][BLOCK_BYTES];
    float scales[TILE_ROWS];
    uint32_t starts[TILE_ROWS]; // Of the sums of bytes, so that they cancel the weights' offset.
} Block;

typedef struct {
    Floats sums[TILE_ROWS][PANELS];
} Tile;

typedef struct {
    Operands operands;
    const void *panels;
    ptrdiff_t steps; // In each panel: an even number.
    // Meanwhile, memory from here is drawn into the cache: `pace` bytes for each step of a panel.
    const uint8_t *ahead;
    ptrdiff_t pace;
} Strip;

INLINE bool has_byte_rows(Operands operands) {
    return operands <= BYTES;
}

// Of weights for rows of bytes, as graph/packing.py stores them.
INLINE int weight_offset(Operands operands) {
    return operands == BYTES ? 64 : 8;
}

INLINE ptrdiff_t panel_step_bytes(Operands operands) {
    return LANES * (operands == BYTES || operands == WORDS ? STEP_BYTES : STEP_BYTES / 2);
}

void multiply(Tile *tile, const Block *blocks, ptrdiff_t rows, Strip strip);
