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
    Activation activation;
    ptrdiff_t rows, inputs, outputs, steps, strips, tiles, blocks_in_row, tiles_in_group;
} Linear;

static void round_tile(void *job, size_t tile) {
    const Linear *layer = job;
    ptrdiff_t first = tile * TILE_ROWS;
    for (ptrdiff_t row = 0; row < least(TILE_ROWS, layer->rows - first); row++)
        round_to_bytes(layer->blocks + tile * layer->blocks_in_row, row,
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
INLINE void finish_row(const Linear *layer, const Floats sums[PANELS], ptrdiff_t row,
                       ptrdiff_t strip, Activation activation) {
    Floats y[PANELS];
    for (ptrdiff_t panel = 0, at = strip * STRIP; panel < PANELS; panel++, at += LANES)
        y[panel] = sums[panel] * load(layer->scales + at) + load(layer->biases + at);
    int panels = activation == GLU ? PANELS / 2 : PANELS;
    for (int panel = 0; panel < panels; panel++) {
        ptrdiff_t column = (strip * panels + panel) * LANES, left = layer->outputs - column;
        ptrdiff_t at = row * layer->outputs + column;
        if (left <= 0)
            return;
        Floats result = activation == GLU ? gated(y[panel], y[panel + PANELS / 2])
                                          : activate(y[panel], activation);
        if (layer->residual)
            result += load_some(layer->residual + at, left, 0);
        store_some(layer->y + at, left, result);
    }
}

// One group of rows by one strip. Its tiles share the work of fetching the next strip.
static void multiply_group(void *job, size_t task) {
    const Linear *layer = job;
    ptrdiff_t strip = task % layer->strips, first = task / layer->strips * layer->tiles_in_group;
    ptrdiff_t tiles = least(layer->tiles_in_group, layer->tiles - first);
    ptrdiff_t strip_steps = PANELS * layer->steps, strip_bytes = strip_steps * PANEL_STEP;
    Prefetch next = {layer->weights + (strip + 1) % layer->strips * strip_bytes,
                     parts(PANEL_STEP, tiles)};
    for (ptrdiff_t index = first; index < first + tiles; index++) {
        Tile tile;
        ptrdiff_t rows = least(TILE_ROWS, layer->rows - index * TILE_ROWS);
        for (ptrdiff_t row = 0; row < rows; row++)
            prefetch_results(layer, index * TILE_ROWS + row, strip);
        multiply_bytes(&tile, layer->blocks + index * layer->blocks_in_row, rows,
                       layer->weights + strip * strip_bytes, layer->steps, next);
        next.start += next.pace * strip_steps;
        for (ptrdiff_t row = 0; row < rows; row++)
            finish_row(layer, tile.sums[row], index * TILE_ROWS + row, strip, layer->activation);
    }
}

static const char *run(Call *call) {
    const Tensor *x = call->inputs, *weights = x + 1, *scales = x + 2, *biases = x + 3;
    const Tensor *gains = x + 4, *residual = x + 5;
    int64_t outputs = call->attributes[0], activation = call->attributes[1];
    REQUIRE(x->axes >= 1 && x->shape[x->axes - 1] > 0);
    REQUIRE(outputs > 0 && outputs <= INT32_MAX && activation >= IDENTITY && activation <= GLU);
    ptrdiff_t inputs = x->shape[x->axes - 1], rows = 1;
    ptrdiff_t strips = parts(outputs, activation == GLU ? STRIP / 2 : STRIP);
    ptrdiff_t steps = parts(inputs, STEP_BYTES * STEP_MULTIPLE) * STEP_MULTIPLE;
    Tensor y = *x;
    y.shape[y.axes - 1] = outputs;
    REQUIRE(has_shape(weights, SHAPE(strips * PANELS, steps, LANES, STEP_BYTES)));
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
        .blocks = output(call, 1, SHAPE(bytes)),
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
    .outputs = {FLOAT32, UINT8}, // The second is scratch memory, from the session's arena.
    .attributes = {"width", "activation"},
    .run = run,
};
