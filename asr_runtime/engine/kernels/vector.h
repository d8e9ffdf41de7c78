// Arithmetic on 16 floats at once. It is that wide for every instruction set, so that sums are
// taken in one order and every processor gives the same bits.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// It is compiled without a C library, whose headers would declare these.
#define memcpy __builtin_memcpy
#define memset __builtin_memset
#define memcmp __builtin_memcmp

#define INLINE static inline __attribute__((always_inline))
#ifndef UNROLLED // A build for a sanitiser does without, and takes a tenth of the time.
#define UNROLLED _Pragma("clang loop unroll(full)")
#endif

enum { LANES = 16 };

typedef float Floats __attribute__((vector_size(4 * LANES)));
typedef uint32_t Bits __attribute__((vector_size(4 * LANES)));
typedef float Quarter __attribute__((vector_size(LANES)));

// Adding this rounds a small float to a whole number, which is then in the sum's lowest bits.
#define ROUNDER 0x1.8p23f

INLINE ptrdiff_t least(ptrdiff_t a, ptrdiff_t b) {
    return a < b ? a : b;
}

INLINE ptrdiff_t parts(ptrdiff_t count, ptrdiff_t size) {
    return (count + size - 1) / size;
}

INLINE Floats splat(float value) {
    return value - (Floats){0};
}

INLINE Floats load(const float *from) {
    Floats values;
    memcpy(&values, from, sizeof values);
    return values;
}

INLINE void store(float *to, Floats values) {
    memcpy(to, &values, sizeof values);
}

// Where only `count` values are left, `filler` stands for the rest.
INLINE Floats load_some(const float *from, ptrdiff_t count, float filler) {
    if (__builtin_expect(count >= LANES, true))
        return load(from);
    Floats values = splat(filler);
    memcpy(&values, from, count * sizeof *from);
    return values;
}

INLINE void store_some(float *to, ptrdiff_t count, Floats values) {
    if (__builtin_expect(count >= LANES, true))
        store(to, values);
    else
        memcpy(to, &values, count * sizeof *to);
}

INLINE Floats choose(Bits mask, Floats chosen, Floats other) {
    return (Floats)((mask & (Bits)chosen) | (~mask & (Bits)other));
}

// These two give `b` where either is NaN.
INLINE Floats larger(Floats a, Floats b) {
    return choose((Bits)(a > b), a, b);
}

INLINE Floats smaller(Floats a, Floats b) {
    return choose((Bits)(a < b), a, b);
}

// Magnitudes are in the same order as their bits, in which NaN is the largest of all.
INLINE Floats larger_magnitude(Floats magnitudes, Floats x) {
    return (Floats)__builtin_elementwise_max((Bits)magnitudes, (Bits)x & INT32_MAX);
}

// The sums of every fourth lane.
INLINE Quarter fold(Floats x) {
    x += __builtin_shufflevector(x, x, 8, 9, 10, 11, 12, 13, 14, 15, 0, 1, 2, 3, 4, 5, 6, 7);
    return __builtin_shufflevector(x, x, 0, 1, 2, 3) + __builtin_shufflevector(x, x, 4, 5, 6, 7);
}

INLINE float total(Floats x) {
    Quarter sums = fold(x);
    return (sums[0] + sums[2]) + (sums[1] + sums[3]);
}

INLINE float peak(Floats magnitudes) {
    uint32_t bits = __builtin_reduce_max((Bits)magnitudes);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

#define NO_KEY (-__builtin_inff()) // The score of padding in a softmax.

INLINE float highest(const float *values, ptrdiff_t count) {
    Floats best = splat(NO_KEY);
    for (ptrdiff_t at = 0; at < count; at += LANES)
        best = larger(load_some(values + at, count - at, NO_KEY), best);
    return __builtin_reduce_max(best);
}

// e to the x, within 4 parts in a million. It levels off at ±40, so that no denormal follows.
INLINE Floats exponential(Floats x) {
    Floats twos = smaller(splat(40), larger(splat(-40), x)) * 1.44269504f;
    Floats whole = twos + ROUNDER, rest = twos - (whole - ROUNDER);
    Floats power = 0.00957008f * rest + 0.05591784f; // Fitted to 2 to the rest.
    power = ((power * rest + 0.24024745f) * rest + 0.69312182f) * rest + 0.99999926f;
    return power * (Floats)(((Bits)whole + 127) << 23);
}

INLINE Floats gated(Floats values, Floats gates) {
    return values / (1 + exponential(-gates));
}

// In the order of `Activation` in graph/operators.py.
typedef enum { IDENTITY, RELU, SILU, GELU, GLU } Activation;

// A GLU takes two inputs, so it is left to the caller.
INLINE Floats activate(Floats x, Activation activation) {
    switch (activation) {
    case RELU:
        return larger(splat(0), x);
    case SILU:
        return gated(x, x);
    case GELU: // Its usual approximation by tanh.
        return gated(x, x * (1.59576912f + 0.07135482f * x * x));
    default:
        return x;
    }
}
