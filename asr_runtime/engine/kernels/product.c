#include "product.h"

#include "instructions.h"

typedef int32_t Sums __attribute__((vector_size(sizeof(Register))));
typedef float Totals __attribute__((vector_size(sizeof(Register)), may_alias));

enum {
    PANEL_REGISTERS = sizeof(Floats) / sizeof(Register),
    PANELS_AT_ONCE = ACROSS / PANEL_REGISTERS
};

// A part of a panel's step. `at` is the first of a pair of steps.
INLINE Register weights_at(const uint8_t *at, int step, int part, Operands operands) {
    typedef int8_t Narrow __attribute__((vector_size(sizeof(Register) / 2), aligned(1)));
    typedef int16_t Wide __attribute__((vector_size(sizeof(Register)), aligned(1), may_alias));
    if (operands == BYTES_BY_NIBBLES)
        return (Register)(((const Wide *)at)[part] >> (int16_t)(4 * step) & 0x0f0f);
    part += step * PANEL_REGISTERS;
    if (operands == WORDS_BY_BYTES)
        return (Register) __builtin_convertvector(((const Narrow *)at)[part], Wide);
    return (Register)((const Wide *)at)[part];
}

INLINE void add_step(Register sums[][ACROSS], int rows, const int8_t *levels, const uint8_t *at,
                     int step, Strip *strip) {
    Register weights[ACROSS];
    ptrdiff_t panel_bytes = strip->steps * panel_step_bytes(strip->operands);
    UNROLLED for (int i = 0; i < ACROSS; i++) {
        const uint8_t *own = at + i / PANEL_REGISTERS * panel_bytes;
        weights[i] = weights_at(own, step, i % PANEL_REGISTERS, strip->operands);
    }
    UNROLLED for (int i = 0; i < PANELS_AT_ONCE * (strip->operands != WORDS); i++) {
        __builtin_prefetch(strip->ahead, 0, 2);
        strip->ahead += strip->pace;
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        int32_t inputs;
        memcpy(&inputs, levels + row * BLOCK_BYTES + step * STEP_BYTES, STEP_BYTES);
        (has_byte_rows(strip->operands) ? add_bytes : add_words)(sums[row], weights, inputs);
    }
}

// For the panels that fit in registers at once, from that one on.
INLINE void add_block(Tile *tile, const Block *block, int rows, Strip *strip, int panel,
                      ptrdiff_t first_step) {
    static const Tile zeros;
    const Tile *before = first_step ? tile : &zeros;
    bool in_bytes = has_byte_rows(strip->operands);
    ptrdiff_t step_bytes = panel_step_bytes(strip->operands);
    ptrdiff_t steps = least(BLOCK_STEPS, strip->steps - first_step);
    const uint8_t *at =
        (const uint8_t *)strip->panels + (panel * strip->steps + first_step) * step_bytes;

    Register sums[TILE_ROWS][ACROSS];
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int i = 0; i < ACROSS; i++) {
            sums[row][i] = (Register)((Sums){0} + (in_bytes ? (int32_t)block->starts[row] : 0));
        }
    }
#pragma nounroll
    for (ptrdiff_t step = 0; step < steps; step += 2, at += 2 * step_bytes) {
        add_step(sums, rows, (const int8_t *)block->levels + step * STEP_BYTES, at, 0, strip);
        add_step(sums, rows, (const int8_t *)block->levels + step * STEP_BYTES, at, 1, strip);
    }
    UNROLLED for (int row = 0; row < rows; row++) {
        UNROLLED for (int i = 0; i < ACROSS; i++) {
            Sums whole = (Sums)(in_bytes ? widened(sums[row][i]) : sums[row][i]);
            Totals total = ((const Totals *)&before->sums[row][panel])[i];
            total += __builtin_convertvector(whole, Totals) * block->scales[row];
            ((Totals *)&tile->sums[row][panel])[i] = total;
        }
    }
}

INLINE void add_blocks(Tile *tile, const Block *blocks, int rows, Strip strip, Operands operands) {
    strip.operands = operands;
    for (int panel = 0; panel < PANELS; panel += PANELS_AT_ONCE)
        for (ptrdiff_t step = 0; step < strip.steps; step += BLOCK_STEPS)
            add_block(tile, blocks + step / BLOCK_STEPS, rows, &strip, panel, step);
}

// It is compiled apart for all operands and numbers of rows, so that the sums stay in registers.
void multiply(Tile *restrict tile, const Block *blocks, ptrdiff_t rows, Strip strip) {
    UNROLLED for (Operands operands = BYTES_BY_NIBBLES; operands <= WORDS; operands++) {
        UNROLLED for (int count = 1; count <= TILE_ROWS; count++) {
            if (operands == strip.operands && count == rows)
                add_blocks(tile, blocks, count, strip, operands);
        }
    }
}
