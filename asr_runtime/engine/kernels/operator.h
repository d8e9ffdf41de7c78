// What an operator is given and may ask for. Only operator.c knows onnxruntime.
#pragma once

#include "vector.h"

enum { MOST_AXES = 4, MOST_INPUTS = 8, MOST_OUTPUTS = 2, MOST_ATTRIBUTES = 3 };

typedef enum { FLOAT32 = 1, UINT8 = 2, INT8 = 3, INT16 = 5, INT32 = 6, INT64 = 7 } ElementType;

typedef struct {
    void *data; // NULL if it is empty, or if an optional input was not given.
    bool is_given;
    size_t axes;
    int64_t shape[MOST_AXES];
} Tensor;

typedef struct {
    Tensor inputs[MOST_INPUTS];
    const int64_t *attributes;
    void *context, *failure, *allocator, *scratch;
} Call;

typedef struct {
    const char *name;
    ElementType inputs[MOST_INPUTS], outputs[MOST_OUTPUTS];
    size_t required_inputs;
    const char *attributes[MOST_ATTRIBUTES];
    // Returns what is wrong with its inputs, or NULL.
    const char *(*run)(Call *call);
} Operator;

extern const Operator LINEAR, ATTENTION, CROSS_CACHE, CROSS_ATTENTION, DEPTHWISE_CONVOLUTION;

#define REQUIRE(condition)                                                                         \
    if (!(condition))                                                                              \
    return "its inputs must satisfy " #condition

#define SHAPE(...)                                                                                 \
    sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) {                              \
        __VA_ARGS__                                                                                \
    }

bool has_shape(const Tensor *tensor, size_t axes, const int64_t *shape);

// The memory of an output. It is NULL if that is empty or there is no room, and the call then ends.
void *output(Call *call, size_t index, size_t axes, const int64_t *shape);

// Once in a call, and until it ends. It comes from the session's arena, and is NULL as an output
// is.
void *scratch(Call *call, size_t bytes);

// Does the tasks from 0 up to `count` on the session's threads. Neighbours mostly share a thread.
void in_parallel(Call *call, void (*task)(void *job, size_t index), void *job, ptrdiff_t count);

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif
