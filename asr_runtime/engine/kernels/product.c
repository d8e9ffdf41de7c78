#include "product.h"

#include "instructions.h"

typedef int32_t Sums __attribute__((vector_size(sizeof(Register))));
typedef float Totals __attribute__((vector_size(sizeof(Register)), may_alias));

enum {
    PANEL_REGISTERS = PANEL_STEP / sizeof(Register),
    PANELS_AT_ONCE = ACROSS / PANEL_REGISTERS,
};

#define UNROLLED _Pragma("clang loop unroll(full)")

// `rows` and `in_words` are constants wherever this is inlined, so the sums stay in registers.
INLINE void add_block(Tile *tile, const Tile *before, int panel, const Block *block, int rows,
                      const uint8_t *weights, ptrdiff_t panel_bytes, ptrdiff_t steps,
                      Prefetch *prefetch, bool in_words) {
    Register sums[TILE_ROWS][ACROSS], loaded[ACROSS];
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int i = 0; i < ACROSS; i++) {
            sums[row][i] = (Register)((Sums){0} + (in_words ? 0 : (int32_t)block->starts[row]));
        }
    }
    _Pragma("clang loop unroll_count(2)") for (ptrdiff_t step = 0; step < steps; step++) {
        UNROLLED for (int i = 0; i < ACROSS; i++) {
            ptrdiff_t at = i / PANEL_REGISTERS * panel_bytes + i % PANEL_REGISTERS * sizeof *loaded;
            memcpy(&loaded[i], weights + step * PANEL_STEP + at, sizeof *loaded);
        }
        UNROLLED for (int i = 0; i < PANELS_AT_ONCE * !in_words; i++) {
            __builtin_prefetch(prefetch->start, 0, 2);
            prefetch->start += prefetch->pace;
        }
        UNROLLED for (int row = 0; row < rows; row++) {
            int32_t inputs;
            memcpy(&inputs, &block->levels[row][step * STEP_BYTES], STEP_BYTES);
            (in_words ? add_words : add_bytes)(sums[row], loaded, inputs);
        }
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int i = 0; i < ACROSS; i++) {
            Sums whole = (Sums)(in_words ? sums[row][i] : widened(sums[row][i]));
            Totals total = ((const Totals *)&before->sums[row][panel])[i];
            total += __builtin_convertvector(whole, Totals) * block->scales[row];
            ((Totals *)&tile->sums[row][panel])[i] = total;
        }
    }
}

INLINE void multiply(Tile *restrict tile, const Block *blocks, int rows, const uint8_t *strip,
                     ptrdiff_t steps, Prefetch prefetch, bool in_words) {
    static const Tile zeros;
    for (int panel = 0; panel < PANELS; panel += PANELS_AT_ONCE)
        for (ptrdiff_t step = 0; step < steps; step += BLOCK_STEPS)
            add_block(tile, step ? tile : &zeros, panel, blocks + step / BLOCK_STEPS, rows,
                      strip + (panel * steps + step) * PANEL_STEP, steps * PANEL_STEP,
                      least(BLOCK_STEPS, steps - step) & -STEP_MULTIPLE, &prefetch, in_words);
}

void multiply_bytes(Tile *tile, const Block *blocks, ptrdiff_t rows, const uint8_t *strip,
                    ptrdiff_t steps, Prefetch prefetch) {
    UNROLLED for (int known = 1; known <= TILE_ROWS; known++) {
        if (known == rows)
            multiply(tile, blocks, known, strip, steps, prefetch, false);
    }
}

void multiply_words(Tile *tile, const Block *blocks, const void *strip, ptrdiff_t steps) {
    multiply(tile, blocks, TILE_ROWS, strip, steps, (Prefetch){0}, true);
}
