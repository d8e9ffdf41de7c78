// A depthwise convolution over [time, bands, channels], with the activation after it. An input with
// one channel is shared by all. Each segment is padded with zeros, as if it were alone.
#include "segments.h"

enum { WIDE = 4, TASK_FRAMES = 8 }; // So many vectors of channels are summed side by side.

typedef struct {
    const float *x, *weights, *biases;
    float *y;
    Activation activation;
    ptrdiff_t stride, height, width; // The kernel's height is in time, and its width in bands.
    ptrdiff_t frames, bands, input_channels, channels, padded_channels;
} Convolution;

// All channels at one place, where the kernel's first weight lies on that frame and band.
INLINE void convolve_at(const Convolution *layer, ptrdiff_t top, ptrdiff_t left, float *y,
                        bool is_shared, bool is_ragged) {
    ptrdiff_t bottom = least(layer->height, layer->frames - top), channels = layer->channels;
    ptrdiff_t right = least(layer->width, layer->bands - left);
    for (ptrdiff_t first = 0; first < channels; first += WIDE * LANES) {
        Floats sums[WIDE];
        memcpy(sums, layer->biases + first, sizeof sums);
        for (ptrdiff_t row = -least(top, 0); row < bottom; row++)
            for (ptrdiff_t column = -least(left, 0); column < right; column++) {
                ptrdiff_t place = (top + row) * layer->bands + left + column;
                const float *x = layer->x + place * layer->input_channels;
                const float *weights =
                    layer->weights + (row * layer->width + column) * layer->padded_channels;
                for (ptrdiff_t i = 0, at = first; i < WIDE; i++, at += LANES)
                    if (!is_ragged || at < channels)
                        sums[i] +=
                            load(weights + at) *
                            (is_shared ? splat(*x)
                                       : load_some(x + at, is_ragged ? channels - at : LANES, 0));
            }
        for (ptrdiff_t i = 0, at = first; i < WIDE; i++, at += LANES)
            if (!is_ragged || at < channels)
                store_some(y + at, is_ragged ? channels - at : LANES,
                           activate(sums[i], layer->activation));
    }
}

static void convolve(void *job, size_t task) {
    const Convolution layer = *(Convolution *)job;
    ptrdiff_t stride = layer.stride, first = task * TASK_FRAMES, bands = parts(layer.bands, stride);
    bool is_shared = layer.input_channels == 1;
    for (ptrdiff_t frame = first; frame < least(first + TASK_FRAMES, parts(layer.frames, stride));
         frame++)
        for (ptrdiff_t band = 0; band < bands; band++) {
            ptrdiff_t top = frame * stride - layer.height / 2,
                      left = band * stride - layer.width / 2;
            float *y = layer.y + (frame * bands + band) * layer.channels;
            // The usual cases are compiled apart, with no choices left in their loops.
            if (layer.channels != layer.padded_channels)
                convolve_at(&layer, top, left, y, is_shared, true);
            else if (is_shared)
                convolve_at(&layer, top, left, y, true, false);
            else
                convolve_at(&layer, top, left, y, false, false);
        }
}

static const char *run(Call *call) {
    const Tensor *x = call->inputs, *lengths = x + 1, *weights = x + 2, *biases = x + 3;
    int64_t channels = call->attributes[0], stride = call->attributes[1];
    int64_t activation = call->attributes[2];
    REQUIRE(channels > 0 && channels <= INT32_MAX && stride > 0 && stride <= INT32_MAX);
    REQUIRE(activation >= IDENTITY && activation < GLU);
    REQUIRE(x->axes >= 3 && x->shape[0] == 1 && longest_segment(lengths, x->shape[1]) >= 0);
    Convolution layer = {
        .x = x->data,
        .weights = weights->data,
        .biases = biases->data,
        .activation = activation,
        .stride = stride,
        .height = weights->shape[0],
        .width = weights->shape[1],
        .bands = x->axes == 4 ? x->shape[2] : 1,
        .input_channels = x->shape[x->axes - 1],
        .channels = channels,
        .padded_channels = parts(channels, WIDE * LANES) * WIDE * LANES,
    };
    REQUIRE(layer.input_channels == 1 || layer.input_channels == channels);
    REQUIRE(has_shape(weights, SHAPE(layer.height, layer.width, layer.padded_channels)));
    REQUIRE(has_shape(biases, SHAPE(layer.padded_channels)) && layer.height % 2 && layer.width % 2);

    const int64_t *length = lengths->data, count = lengths->shape[0];
    Tensor y = *x;
    y.shape[1] = 0;
    y.shape[2] = parts(layer.bands, stride);
    y.shape[y.axes - 1] = channels;
    for (ptrdiff_t i = 0; i < count; i++)
        y.shape[1] += parts(length[i], stride);
    layer.y = output(call, 0, y.axes, y.shape);
    for (ptrdiff_t i = 0; layer.y && i < count; i++) {
        layer.frames = length[i];
        in_parallel(call, convolve, &layer, parts(parts(layer.frames, stride), TASK_FRAMES));
        layer.x += layer.frames * layer.bands * layer.input_channels;
        layer.y += parts(layer.frames, stride) * parts(layer.bands, stride) * channels;
    }
    return NULL;
}

const Operator DEPTHWISE_CONVOLUTION = {
    .name = "DepthwiseConvolution",
    .inputs = {FLOAT32, INT64, FLOAT32, FLOAT32},
    .required_inputs = 4,
    .outputs = {FLOAT32},
    .attributes = {"channels", "stride", "activation"},
    .run = run,
};
