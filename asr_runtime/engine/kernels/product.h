// Integer matrix products, a tile of 6 rows by 64 outputs at a time.
//
// Rows are cut into blocks of 128 bytes, each with a scale of its own. Weights lie in panels of
// [steps, 16 outputs, 4 bytes], and the four panels that one tile reads are a strip.
#pragma once

#include "vector.h"

enum {
    TILE_ROWS = 6,
    PANELS = 4,
    STRIP = PANELS * LANES,
    STEP_BYTES = 4,
    PANEL_STEP = LANES * STEP_BYTES,
    BLOCK_BYTES = 128,
    BLOCK_STEPS = BLOCK_BYTES / STEP_BYTES,
    BLOCK_WORDS = BLOCK_BYTES / 2,
    STEP_MULTIPLE = 4, // Of the steps in a panel.
};

// One block of each of a tile's rows.
typedef struct {
    _Alignas(64) int8_t levels[TILE_ROWS][BLOCK_BYTES];
    float scales[TILE_ROWS];
    uint32_t starts[TILE_ROWS]; // Of the sums of bytes, which cancel the weights' offset.
} Block;

typedef struct {
    Floats sums[TILE_ROWS][PANELS];
} Tile;

// Memory to draw into the cache during a product.
typedef struct {
    const uint8_t *start;
    ptrdiff_t pace; // The bytes for each step of a panel, at most a cache line.
} Prefetch;

// Signed 8-bit rows by 7-bit weights with an offset.
void multiply_bytes(Tile *tile, const Block *blocks, ptrdiff_t rows, const uint8_t *strip,
                    ptrdiff_t steps, Prefetch prefetch);

// Signed 16-bit rows by signed 16-bit weights. All rows of the blocks are read.
void multiply_words(Tile *tile, const Block *blocks, const void *strip, ptrdiff_t steps);
