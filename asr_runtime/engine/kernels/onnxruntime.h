// The little that is used of onnxruntime's C interface, whose wheel has no header. Its tables only
// ever grow, and a test compares these places with the real header.
#pragma once

#include <stddef.h>
#include <stdint.h>

enum {
    API_VERSION = 17,
    INVALID_ARGUMENT = 2,
    REQUIRED = 0,
    OPTIONAL = 1,
    ARENA = 1,
    ORDINARY_MEMORY = 0
};

typedef void *Status; // NULL for success.

// Each function's place in OrtApi, its name, its result and its parameters.
#define API_FUNCTIONS(X)                                                                           \
    X(0, CreateStatus, Status, int code, const char *message)                                      \
    X(26, CreateCustomOpDomain, Status, const char *name, void **domain)                           \
    X(27, CustomOpDomain_Add, Status, void *domain, const void *op)                                \
    X(28, AddCustomOpDomain, Status, void *options, void *domain)                                  \
    X(51, GetTensorMutableData, Status, void *value, void **data)                                  \
    X(61, GetDimensionsCount, Status, void *info, size_t *count)                                   \
    X(62, GetDimensions, Status, void *info, int64_t *sizes, size_t count)                         \
    X(65, GetTensorTypeAndShape, Status, void *value, void **info)                                 \
    X(69, CreateCpuMemoryInfo, Status, int allocator, int memory, void **info)                     \
    X(75, AllocatorAlloc, Status, void *allocator, size_t bytes, void **memory)                    \
    X(76, AllocatorFree, Status, void *allocator, void *memory)                                    \
    X(78, GetAllocatorWithDefaultOptions, Status, void **allocator)                                \
    X(86, KernelInfoGetAttribute_int64, Status, const void *info, const char *name, int64_t *to)   \
    X(88, KernelContext_GetInputCount, Status, void *context, size_t *count)                       \
    X(90, KernelContext_GetInput, Status, void *context, size_t index, void **value)               \
    X(91, KernelContext_GetOutput, Status, void *context, size_t index, const int64_t *shape,      \
      size_t axes, void **value)                                                                   \
    X(99, ReleaseTensorTypeAndShapeInfo, void, void *info)                                         \
    X(132, ReleaseAllocator, void, void *allocator)                                                \
    X(253, KernelContext_GetAllocator, Status, void *context, void *info, void **allocator)        \
    X(274, KernelContext_ParallelFor, Status, void *context, void (*task)(void *, size_t),         \
      size_t count, size_t batches, void *job)

#define AT_ITS_PLACE(place, name, result, ...)                                                     \
    struct {                                                                                       \
        void *before_##name[place];                                                                \
        result (*name)(__VA_ARGS__);                                                               \
    };

typedef union {
    API_FUNCTIONS(AT_ITS_PLACE)
} Api;

typedef struct {
    const Api *(*GetApi)(uint32_t version);
} ApiBase;

typedef struct CustomOp CustomOp;

struct CustomOp {
    uint32_t version;
    void *CreateKernel;
    const char *(*GetName)(const CustomOp *);
    const char *(*GetExecutionProviderType)(const CustomOp *);
    int (*GetInputType)(const CustomOp *, size_t index);
    size_t (*GetInputTypeCount)(const CustomOp *);
    int (*GetOutputType)(const CustomOp *, size_t index);
    size_t (*GetOutputTypeCount)(const CustomOp *);
    void *KernelCompute;
    void (*KernelDestroy)(void *kernel);
    int (*GetInputCharacteristic)(const CustomOp *, size_t index);
    int (*GetOutputCharacteristic)(const CustomOp *, size_t index);
    int (*GetInputMemoryType)(const CustomOp *, size_t index);
    void *GetVariadicInputMinArity;
    void *GetVariadicInputHomogeneity;
    void *GetVariadicOutputMinArity;
    void *GetVariadicOutputHomogeneity;
    Status (*CreateKernelV2)(const CustomOp *, const Api *, const void *info, void **kernel);
    Status (*KernelComputeV2)(void *kernel, void *context);
    void *InferOutputShapeFn;
    void *GetStartVersion;
    void *GetEndVersion;
};
