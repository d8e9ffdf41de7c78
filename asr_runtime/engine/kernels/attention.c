// An encoder's self-attention, in 16-bit integers. A score may also depend on its key alone, and on
// the distance from its query. Frames attend only to those of their own segment.
#include "operator.h"
#include "rounding.h"
#include "segments.h"

enum {
    LARGEST_HEAD = 256,
    MOST_KEYS = 2048, // Their scores lie on the stack. Whisper has 1,500.
    TASK_QUERIES = 8 * TILE_ROWS,
    MARGIN = STRIP + LANES, // Beside a row of scores, for strips of distances that overhang it.
};

// Vectors packed as weights. A query's score is its product with one, times its scale, plus its
// bias.
typedef struct {
    int16_t *panels;
    float *scales, *biases;
} Scorer;

typedef struct {
    const float *x, *key_biases; // [frames, 3, heads, size] and [frames]
    float *y;
    uint8_t *packed;  // A Head for each.
    Scorer distances; // For each head, from `reach` - 1 down to -`reach`, and a strip of padding.
    ptrdiff_t heads, size, reach, frames, keys; // The keys are the frames, padded to whole strips.
} Segment;

typedef struct {
    Scorer keys;
    int16_t *values; // Panels with a channel for each output, and a key for each input.
    float *value_scales;
} Head;

typedef float Scores[TILE_ROWS][MARGIN + MOST_KEYS + MARGIN];

static ptrdiff_t head_bytes(ptrdiff_t keys, ptrdiff_t size) {
    return 2 * keys * size * sizeof(int16_t) + (2 * keys + size) * sizeof(float);
}

static Head head_of(const Segment *segment, ptrdiff_t index) {
    ptrdiff_t keys = segment->keys, size = segment->size;
    int16_t *words = (int16_t *)(segment->packed + index * head_bytes(keys, size));
    float *floats = (float *)(words + 2 * keys * size);
    return (Head){{words, floats, floats + keys}, words + keys * size, floats + 2 * keys};
}

enum Part { QUERY, KEY, VALUE };

static const float *part_of(const Segment *segment, enum Part part, ptrdiff_t head,
                            ptrdiff_t frame) {
    return segment->x + ((frame * 3 + part) * segment->heads + head) * segment->size;
}

static void pack_keys(const Segment *segment, ptrdiff_t head, Scorer keys) {
    for (ptrdiff_t key = 0, size = segment->size; key < segment->keys; key++) {
        int16_t levels[LARGEST_HEAD];
        const float *vector = part_of(segment, KEY, head, least(key, segment->frames - 1));
        Floats peaks;
        find_peaks(&peaks, vector, size / LANES, LANES, 1);
        float scale = keys.scales[key] = peak(peaks) / WEIGHT_WORD_LIMIT;
        for (ptrdiff_t channel = 0; channel < size; channel += LANES)
            store_words(levels + channel, load(vector + channel) * (1 / scale));
        keys.biases[key] = key >= segment->frames ? NO_KEY
                           : segment->key_biases  ? segment->key_biases[key]
                                                  : 0;
        int16_t *column = keys.panels + key / LANES * LANES * size + key % LANES * 2;
        for (ptrdiff_t channel = 0; channel < size; channel += 2)
            memcpy(column + channel * LANES, levels + channel, STEP_BYTES);
    }
}

static void pack_values(const Segment *segment, ptrdiff_t head, int16_t *panels, float *scales) {
    ptrdiff_t vectors = segment->size / LANES, last = segment->frames - 1;
    Floats factors[LARGEST_HEAD / LANES];
    ptrdiff_t stride = 3 * segment->heads * segment->size;
    find_peaks(factors, part_of(segment, VALUE, head, 0), segment->frames, stride, vectors);
    for (ptrdiff_t i = 0; i < vectors; i++) {
        store(scales + i * LANES, factors[i] / WEIGHT_WORD_LIMIT);
        factors[i] = WEIGHT_WORD_LIMIT / factors[i];
    }
    for (ptrdiff_t key = 0; key < segment->keys; key += 2) {
        const float *even = part_of(segment, VALUE, head, least(key, last));
        const float *odd = part_of(segment, VALUE, head, least(key + 1, last));
        for (ptrdiff_t i = 0; i < vectors; i++) {
            Bits low = (Bits)(load(even + i * LANES) * factors[i] + ROUNDER);
            Bits high = (Bits)(load(odd + i * LANES) * factors[i] + ROUNDER);
            Bits pairs = (low & 0xffff) | high << 16;
            memcpy(panels + (i * segment->keys + key) * LANES, &pairs, sizeof pairs);
        }
    }
}

static void pack_head(void *job, size_t index) {
    Head head = head_of(job, index);
    pack_keys(job, index, head.keys);
    pack_values(job, index, head.values, head.value_scales);
}

// One strip's scores, from its place among the scorer's vectors.
INLINE void score_strip(Tile *tile, const Block *queries, ptrdiff_t rows, Scorer scorer,
                        ptrdiff_t place, ptrdiff_t size) {
    multiply(tile, queries, rows,
             (Strip){.operands = WORDS, .panels = scorer.panels + place * size, .steps = size / 2});
    for (int panel = 0; panel < PANELS; panel++, place += LANES) {
        Floats scales = load(scorer.scales + place), biases = load(scorer.biases + place);
        for (ptrdiff_t row = 0; row < rows; row++)
            tile->sums[row][panel] = tile->sums[row][panel] * scales + biases;
    }
}

// Each later query finds the same distance one key further on.
static void add_distances(const Segment *segment, ptrdiff_t head, ptrdiff_t first, ptrdiff_t rows,
                          const Block *queries, Scores scores) {
    ptrdiff_t first_key = head * (2 * segment->reach + STRIP) + segment->reach - 1 - first;
    ptrdiff_t place = (first_key - (rows - 1)) / LANES * LANES;
    for (; place < first_key + segment->frames; place += STRIP) {
        Tile tile;
        score_strip(&tile, queries, rows, segment->distances, place, segment->size);
        for (ptrdiff_t row = 0; row < rows; row++)
            for (int panel = 0; panel < PANELS; panel++) {
                float *at = scores[row] + MARGIN + (place - first_key) + row + panel * LANES;
                store(at, load(at) + tile.sums[row][panel]);
            }
    }
}

// A softmax, with its division left to the blocks' scales.
static void round_shares(Block *blocks, ptrdiff_t row, const float *scores, ptrdiff_t keys) {
    float best = highest(scores, keys);
    Floats sums = {0};
    for (ptrdiff_t block = 0; block < keys / BLOCK_WORDS; block++)
        for (int at = 0; at < BLOCK_WORDS; at += LANES, scores += LANES) {
            Floats shares = exponential(load(scores) - best);
            store_words(&blocks[block].levels[row][2 * at], shares * ROW_WORD_LIMIT);
            sums += shares;
        }
    float scale = 1 / (ROW_WORD_LIMIT * total(sums));
    for (ptrdiff_t block = 0; block < keys / BLOCK_WORDS; block++)
        blocks[block].scales[row] = scale;
}

static void attend_tile(const Segment *segment, ptrdiff_t index, ptrdiff_t first, Scores scores) {
    Head head = head_of(segment, index);
    ptrdiff_t size = segment->size, keys = segment->keys;
    ptrdiff_t rows = least(TILE_ROWS, segment->frames - first);
    Block queries[LARGEST_HEAD / BLOCK_WORDS], shares[MOST_KEYS / BLOCK_WORDS];
    Tile tile;
    for (ptrdiff_t row = 0; row < rows; row++)
        round_row(queries, row, WORDS, part_of(segment, QUERY, index, first + row), size, NULL);
    for (ptrdiff_t key = 0; key < keys; key += STRIP) {
        score_strip(&tile, queries, rows, head.keys, key, size);
        for (ptrdiff_t row = 0; row < rows; row++)
            memcpy(scores[row] + MARGIN + key, tile.sums[row], sizeof *tile.sums);
    }
    if (segment->reach)
        add_distances(segment, index, first, rows, queries, scores);
    for (ptrdiff_t row = 0; row < rows; row++)
        round_shares(shares, row, scores[row] + MARGIN, keys);
    for (ptrdiff_t channel = 0; channel < size; channel += STRIP) {
        multiply(
            &tile, shares, rows,
            (Strip){.operands = WORDS, .panels = head.values + channel * keys, .steps = keys / 2});
        for (ptrdiff_t row = 0; row < rows; row++) {
            float *y = segment->y + ((first + row) * segment->heads + index) * size;
            for (ptrdiff_t panel = 0, at = channel; panel < PANELS; panel++, at += LANES)
                store(y + at, tile.sums[row][panel] * load(head.value_scales + at));
        }
    }
}

static void attend(void *job, size_t task) {
    const Segment *segment = job;
    ptrdiff_t tasks = parts(segment->frames, TASK_QUERIES), first = task % tasks * TASK_QUERIES;
    Scores scores;
    for (int row = 0; row < TILE_ROWS; row++) {
        memset(scores[row], 0, MARGIN * sizeof(float));
        memset(scores[row] + MARGIN + segment->keys, 0, MARGIN * sizeof(float));
    }
    for (ptrdiff_t at = first; at < least(first + TASK_QUERIES, segment->frames); at += TILE_ROWS)
        attend_tile(segment, task / tasks, at, scores);
}

static const char *run(Call *call) {
    const Tensor *x = call->inputs, *lengths = x + 1, *key_biases = x + 2;
    const Tensor *distances = x + 3, *scales = x + 4, *biases = x + 5;
    int64_t heads = call->attributes[0], size = call->attributes[1], frames = x->shape[1];
    REQUIRE(heads > 0 && heads <= INT32_MAX && size > 0 && size <= LARGEST_HEAD && !(size % STRIP));
    REQUIRE(has_shape(x, SHAPE(1, frames, 3 * heads * size)));
    REQUIRE(!key_biases->is_given || has_shape(key_biases, SHAPE(frames)));
    ptrdiff_t longest = longest_segment(lengths, frames), reach = 0;
    REQUIRE(longest >= 0 && longest <= MOST_KEYS);
    if (distances->is_given) {
        ptrdiff_t places = distances->shape[1] * LANES;
        reach = (places - STRIP) / 2;
        REQUIRE(has_shape(distances, SHAPE(heads, places / LANES, size / 2, 2 * LANES)));
        REQUIRE(has_shape(scales, SHAPE(heads, places)) && has_shape(biases, SHAPE(heads, places)));
        REQUIRE(longest <= reach);
    }
    float *y = output(call, 0, SHAPE(1, frames, heads * size));
    uint8_t *packed = scratch(call, heads * head_bytes(parts(longest, STRIP) * STRIP, size));
    if (!y || !packed)
        return NULL;
    const int64_t *length = lengths->data;
    for (ptrdiff_t start = 0; start < frames; start += *length++) {
        Segment segment = {
            .x = (float *)x->data + start * x->shape[2],
            .key_biases = key_biases->is_given ? (float *)key_biases->data + start : NULL,
            .y = y + start * heads * size,
            .packed = packed,
            .distances = {distances->data, scales->data, biases->data},
            .heads = heads,
            .size = size,
            .reach = reach,
            .frames = *length,
            .keys = parts(*length, STRIP) * STRIP,
        };
        in_parallel(call, pack_head, &segment, heads);
        in_parallel(call, attend, &segment, heads * parts(segment.frames, TASK_QUERIES));
    }
    return NULL;
}

const Operator ATTENTION = {
    .name = "Attention",
    .inputs = {FLOAT32, INT64, FLOAT32, INT16, FLOAT32, FLOAT32},
    .required_inputs = 2,
    .outputs = {FLOAT32},
    .attributes = {"heads", "size"},
    .run = run,
};
