// Integer matrix products, a tile of 6 rows by 64 outputs at a time.
//
// Rows are cut into blocks of 128 bytes, each with a scale of its own. A step takes 4 of those
// bytes. Weights lie in panels of [steps, 16 outputs, a step's inputs], and the four panels that one
// tile reads are a strip.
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
    STEP_MULTIPLE = 4, // Of the steps in a panel.
};

// What a product multiplies. All but the weights of BYTES are signed.
typedef enum {
    BYTES,          // Rows of 8 bits by weights of 7, which are stored plus 64.
    WORDS_BY_BYTES, // Rows of 15 bits by weights of 8. It takes twice the instructions.
    WORDS,          // Rows of 15 bits by weights of 12.
} Operands;

// One block of each of a tile's rows.
typedef struct {
    _Alignas(64) int8_t levels[TILE_ROWS][BLOCK_BYTES];
    float scales[TILE_ROWS];
    uint32_t starts[TILE_ROWS]; // Of the sums of BYTES, so that they cancel the weights' offset.
} Block;

typedef struct {
    Floats sums[TILE_ROWS][PANELS];
} Tile;

typedef struct {
    Operands operands;
    const void *panels;
    ptrdiff_t steps;
    // Meanwhile, memory from here is drawn into the cache: `pace` bytes for each step of a panel.
    const uint8_t *ahead;
    ptrdiff_t pace;
} Strip;

INLINE ptrdiff_t step_inputs(Operands operands) {
    return operands == BYTES ? STEP_BYTES : STEP_BYTES / 2;
}

INLINE ptrdiff_t panel_step_bytes(Operands operands) {
    return LANES * (operands == WORDS_BY_BYTES ? STEP_BYTES / 2 : STEP_BYTES);
}

void multiply(Tile *tile, const Block *blocks, ptrdiff_t rows, Strip strip);
