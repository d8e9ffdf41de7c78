// A linear layer in int8, with the layer norm before it and the activation or residual after it.
// A row's result depends on no other row.
#include "operator.h"
#include "rounding.h"

enum {
    GROUP_BYTES = 400 << 10, // Of rounded rows, which then stay in the second-level cache.
};

typedef struct {
    const float *x, *scales, *biases, *gains, *residual;
    const uint8_t *weights;
    float *y;
    Block *blocks; // [tiles, blocks_in_row]
    Operands operands;
    Activation activation;
    ptrdiff_t rows, inputs, outputs, steps, strips, tiles, blocks_in_row, tiles_in_group;
} Linear;

static void round_tile(void *job, size_t tile) {
    const Linear *layer = job;
    ptrdiff_t first = tile * TILE_ROWS;
    for (ptrdiff_t row = 0; row < least(TILE_ROWS, layer->rows - first); row++)
        round_row(layer->blocks + tile * layer->blocks_in_row, row, layer->operands,
                  layer->x + (first + row) * layer->inputs, layer->inputs, layer->gains);
}

// Rows lie too far apart for the processor to foresee them.
INLINE void prefetch_results(const Linear *layer, ptrdiff_t row, ptrdiff_t strip) {
    ptrdiff_t width = layer->activation == GLU ? STRIP / 2 : STRIP, first = strip * width;
    for (ptrdiff_t column = first; column < least(first + width, layer->outputs); column += LANES) {
        __builtin_prefetch(layer->y + row * layer->outputs + column, 0, 2);
        if (layer->residual)
            __builtin_prefetch(layer->residual + row * layer->outputs + column, 0, 2);
    }
}

// In a GLU's strip, the gates' panels follow those of the values.
INLINE void finish_rows(Linear layer, const Tile *tile, ptrdiff_t first, ptrdiff_t strip,
                        Activation activation, bool is_ragged) {
    int panels = activation == GLU ? PANELS / 2 : PANELS;
    const float *scales = layer.scales + strip * STRIP, *biases = layer.biases + strip * STRIP;
    for (ptrdiff_t row = 0; row < least(TILE_ROWS, layer.rows - first); row++) {
        Floats y[PANELS];
        UNROLLED for (int i = 0; i < PANELS; i++) {
            y[i] = tile->sums[row][i] * load(scales + i * LANES) + load(biases + i * LANES);
        }
        UNROLLED for (int i = 0; i < panels; i++) {
            ptrdiff_t column = (strip * panels + i) * LANES;
            ptrdiff_t left = is_ragged ? layer.outputs - column : LANES;
            ptrdiff_t at = (first + row) * layer.outputs + column;
            Floats result =
                activation == GLU ? gated(y[i], y[i + PANELS / 2]) : activate(y[i], activation);
            if (left > 0 && layer.residual)
                result += load_some(layer.residual + at, left, 0);
            if (left > 0)
                store_some(layer.y + at, left, result);
        }
    }
}

// Whole strips are compiled apart for each activation, so that their loop has no choices left.
static void finish_tile(const Linear *layer, const Tile *tile, ptrdiff_t first, ptrdiff_t strip) {
    bool is_ragged = strip == layer->strips - 1 && layer->outputs % STRIP;
    UNROLLED for (Activation known = IDENTITY; known <= GLU; known++) {
        if (known == layer->activation && is_ragged)
            finish_rows(*layer, tile, first, strip, known, true);
        else if (known == layer->activation)
            finish_rows(*layer, tile, first, strip, known, false);
    }
}

// One group of rows by one strip. Its tiles share the work of fetching the next strip.
static void multiply_group(void *job, size_t task) {
    const Linear *layer = job;
    ptrdiff_t strip = task % layer->strips, first = task / layer->strips * layer->tiles_in_group;
    ptrdiff_t tiles = least(layer->tiles_in_group, layer->tiles - first);
    ptrdiff_t step_bytes = panel_step_bytes(layer->operands);
    ptrdiff_t strip_bytes = PANELS * layer->steps * step_bytes;
    Strip weights = {
        .operands = layer->operands,
        .panels = layer->weights + strip * strip_bytes,
        .steps = layer->steps,
        .ahead = layer->weights + (strip + 1) * strip_bytes,
        .pace = parts(step_bytes, tiles),
    };
    for (ptrdiff_t index = first; index < first + tiles; index++) {
        Tile tile;
        ptrdiff_t rows = least(TILE_ROWS, layer->rows - index * TILE_ROWS);
        for (ptrdiff_t row = 0; row < rows; row++)
            prefetch_results(layer, index * TILE_ROWS + row, strip);
        multiply(&tile, layer->blocks + index * layer->blocks_in_row, rows, weights);
        weights.ahead += weights.pace * PANELS * layer->steps;
        finish_tile(layer, &tile, index * TILE_ROWS, strip);
    }
}

static const char *run(Call *call) {
    const Tensor *x = call->inputs, *weights = x + 1, *scales = x + 2, *biases = x + 3;
    const Tensor *gains = x + 4, *residual = x + 5;
    int64_t outputs = call->attributes[0], activation = call->attributes[1];
    int64_t bits = call->attributes[2];
    REQUIRE(bits == 4 || bits == 7 || bits == 8);
    Operands operands = bits == 4 ? BYTES_BY_NIBBLES : bits == 7 ? BYTES : WORDS_BY_BYTES;
    REQUIRE(x->axes >= 1 && x->shape[x->axes - 1] > 0);
    REQUIRE(outputs > 0 && outputs <= INT32_MAX && activation >= IDENTITY && activation <= GLU);
    ptrdiff_t inputs = x->shape[x->axes - 1], rows = 1;
    ptrdiff_t strips = parts(outputs, activation == GLU ? STRIP / 2 : STRIP);
    ptrdiff_t steps = parts(inputs, LANES) * LANES / (has_byte_rows(operands) ? 4 : 2);
    Tensor y = *x;
    y.shape[y.axes - 1] = outputs;
    REQUIRE(has_shape(weights, SHAPE(strips * PANELS, steps * panel_step_bytes(operands))));
    REQUIRE(has_shape(scales, SHAPE(strips * STRIP)) && has_shape(biases, SHAPE(strips * STRIP)));
    REQUIRE(!gains->is_given || has_shape(gains, SHAPE(inputs)));
    REQUIRE(!residual->is_given || has_shape(residual, y.axes, y.shape));
    for (size_t axis = 0; axis < x->axes - 1; axis++)
        rows *= x->shape[axis];

    ptrdiff_t tiles = parts(rows, TILE_ROWS), blocks_in_row = parts(steps, BLOCK_STEPS);
    ptrdiff_t bytes = tiles * blocks_in_row * sizeof(Block), groups = parts(bytes, GROUP_BYTES);
    Linear layer = {
        .x = x->data,
        .scales = scales->data,
        .biases = biases->data,
        .gains = gains->data,
        .residual = residual->data,
        .weights = weights->data,
        .y = output(call, 0, y.axes, y.shape),
        .blocks = scratch(call, bytes),
        .operands = operands,
        .activation = activation,
        .rows = rows,
        .inputs = inputs,
        .outputs = outputs,
        .steps = steps,
        .strips = strips,
        .tiles = tiles,
        .blocks_in_row = blocks_in_row,
    };
    if (!layer.y || !layer.blocks)
        return NULL;
    layer.tiles_in_group = parts(tiles, groups);
    in_parallel(call, round_tile, &layer, tiles);
    in_parallel(call, multiply_group, &layer, parts(tiles, layer.tiles_in_group) * strips);
    return NULL;
}

const Operator LINEAR = {
    .name = "Linear",
    .inputs = {FLOAT32, UINT8, FLOAT32, FLOAT32, FLOAT32, FLOAT32},
    .required_inputs = 4,
    .outputs = {FLOAT32},
    .attributes = {"width", "activation", "bits"},
    .run = run,
};
