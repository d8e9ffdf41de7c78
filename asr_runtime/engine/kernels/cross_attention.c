// A decoder's attention to the audio. Reading the cache is most of its time, so that is int8, with
// a scale for each channel. There are too few queries for tiles, so the arithmetic is in floats.
#include "operator.h"
#include "rounding.h"

enum { MOST_VECTORS = 8 }; // In a head.

#define CACHE_LIMIT 127.0f

typedef struct {
    const float *x;
    int8_t *cache;
    float *scales;
    ptrdiff_t frames, heads, size;
} Cache;

static void cache_head(void *job, size_t head) {
    const Cache layer = *(Cache *)job;
    const float *x = layer.x + head * layer.size;
    ptrdiff_t vectors = layer.size / LANES, width = layer.heads * layer.size;
    Floats factors[MOST_VECTORS];
    find_peaks(factors, x, layer.frames, width, vectors);
    for (ptrdiff_t i = 0; i < vectors; i++) {
        store(layer.scales + head * layer.size + i * LANES, factors[i] / CACHE_LIMIT);
        factors[i] = CACHE_LIMIT / factors[i];
    }
    int8_t *levels = layer.cache + head * layer.frames * layer.size;
    for (ptrdiff_t frame = 0; frame < layer.frames; frame++)
        for (ptrdiff_t i = 0; i < vectors; i++, levels += LANES)
            store_bytes(levels, load(x + frame * width + i * LANES) * factors[i]);
}

static bool is_head_size(int64_t size) {
    return size > 0 && size <= MOST_VECTORS * LANES && size % LANES == 0;
}

// From keys or values [1, frames, heads * size] to levels [1, heads, frames, size], and their
// scales.
static const char *write_cache(Call *call) {
    const Tensor *x = call->inputs;
    int64_t size = call->attributes[0], frames = x->shape[1], width = x->shape[2];
    REQUIRE(is_head_size(size) && has_shape(x, SHAPE(1, frames, width)) && width % size == 0);
    Cache layer = {
        .x = x->data,
        .cache = output(call, 0, SHAPE(1, width / size, frames, size)),
        .scales = output(call, 1, SHAPE(1, 1, width)),
        .frames = frames,
        .heads = width / size,
        .size = size,
    };
    in_parallel(call, cache_head, &layer, layer.heads);
    return NULL;
}

const Operator CROSS_CACHE = {
    .name = "CrossCache",
    .inputs = {FLOAT32},
    .required_inputs = 1,
    .outputs = {INT8, FLOAT32},
    .attributes = {"size"},
    .run = write_cache,
};

typedef struct {
    const float *queries, *key_scales, *value_scales, *biases;
    const int8_t *keys, *values;
    const int32_t *last_frames;
    float *y, *shares;
    ptrdiff_t heads, size, capacity, frames, queries_in_span;
} CrossAttention;

INLINE Floats load_levels(const int8_t *from) {
    typedef int8_t Levels __attribute__((vector_size(LANES), aligned(1)));
    return __builtin_convertvector(*(const Levels *)from, Floats);
}

// In place, but for the division: it returns the sum.
static float softmax(float *scores, ptrdiff_t count) {
    float best = highest(scores, count);
    Floats sums = {0};
    for (ptrdiff_t at = 0; at < count; at += LANES) {
        Floats shares = exponential(load_some(scores + at, count - at, NO_KEY) - best);
        store_some(scores + at, count - at, shares);
        sums += shares;
    }
    return total(sums);
}

INLINE void attend_with(CrossAttention layer, ptrdiff_t task, int vectors) {
    ptrdiff_t head_in_all = task / layer.queries_in_span, span = head_in_all / layer.heads;
    ptrdiff_t row = span * layer.queries_in_span + task % layer.queries_in_span;
    ptrdiff_t size = vectors * LANES,
              place = (row * layer.heads + head_in_all % layer.heads) * size;
    ptrdiff_t count = layer.last_frames[span] + 1;
    const int8_t *keys = layer.keys + head_in_all * layer.capacity * size;
    const int8_t *values = layer.values + head_in_all * layer.capacity * size;
    float *shares = layer.shares + task * layer.frames;

    Floats query[MOST_VECTORS], sums[MOST_VECTORS] = {0};
    for (int i = 0; i < vectors; i++)
        query[i] = load(layer.queries + place + i * LANES) *
                   load(layer.key_scales + head_in_all * size + i * LANES);
    for (ptrdiff_t frame = 0; frame < count; frame++) {
        Floats products = {0};
        for (int i = 0; i < vectors; i++)
            products += query[i] * load_levels(keys + frame * size + i * LANES);
        shares[frame] = total(products) + layer.biases[span * layer.frames + frame];
        __builtin_prefetch(values + frame * size, 0, 2);
    }
    float scale = 1 / softmax(shares, count);
    for (ptrdiff_t frame = 0; frame < count; frame++) {
        float share = shares[frame] *= scale;
        for (int i = 0; i < vectors; i++)
            sums[i] += share * load_levels(values + frame * size + i * LANES);
    }
    memset(shares + count, 0, (layer.frames - count) * sizeof *shares);
    for (int i = 0; i < vectors; i++)
        store(layer.y + place + i * LANES,
              sums[i] * load(layer.value_scales + head_in_all * size + i * LANES));
}

// One query and head. It is compiled apart for each size, so that the sums stay in registers.
static void attend(void *job, size_t task) {
    const CrossAttention *layer = job;
    UNROLLED for (int vectors = 1; vectors <= MOST_VECTORS; vectors++) {
        if (vectors * LANES == layer->size)
            attend_with(*layer, task, vectors);
    }
}

// The queries [rows, tokens, heads * size] are scaled, and the spans share them equally, in order.
// The second output has the attention weights, [spans, heads, a span's queries, frames].
static const char *run(Call *call) {
    const Tensor *x = call->inputs, *keys = x + 1, *key_scales = x + 2, *values = x + 3;
    const Tensor *value_scales = x + 4, *biases = x + 5, *last_frames = x + 6;
    int64_t spans = keys->shape[0], heads = keys->shape[1], capacity = keys->shape[2];
    int64_t size = keys->shape[3], frames = biases->shape[1], queries = x->shape[0] * x->shape[1];
    REQUIRE(keys->axes == 4 && is_head_size(size) && has_shape(values, 4, keys->shape));
    REQUIRE(has_shape(x, SHAPE(x->shape[0], x->shape[1], heads * size)));
    REQUIRE(spans > 0 && queries % spans == 0);
    REQUIRE(has_shape(key_scales, SHAPE(spans, 1, heads * size)));
    REQUIRE(has_shape(value_scales, SHAPE(spans, 1, heads * size)));
    REQUIRE(has_shape(biases, SHAPE(spans, frames)) && has_shape(last_frames, SHAPE(spans)));
    const int32_t *last = last_frames->data;
    for (ptrdiff_t span = 0; span < spans; span++)
        REQUIRE(last[span] >= 0 && last[span] < frames && last[span] < capacity);
    CrossAttention layer = {
        .queries = x->data,
        .key_scales = key_scales->data,
        .value_scales = value_scales->data,
        .biases = biases->data,
        .keys = keys->data,
        .values = values->data,
        .last_frames = last,
        .y = output(call, 0, x->axes, x->shape),
        .shares = output(call, 1, SHAPE(spans, heads, queries / spans, frames)),
        .heads = heads,
        .size = size,
        .capacity = capacity,
        .frames = frames,
        .queries_in_span = queries / spans,
    };
    in_parallel(call, attend, &layer, queries * heads);
    return NULL;
}

const Operator CROSS_ATTENTION = {
    .name = "CrossAttention",
    .inputs = {FLOAT32, INT8, FLOAT32, INT8, FLOAT32, FLOAT32, INT32},
    .required_inputs = 7,
    .outputs = {FLOAT32, FLOAT32},
    .run = run,
};
