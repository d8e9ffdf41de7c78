// Registers the operators with onnxruntime, and passes its calls on to them.
#include "operator.h"

#include "onnxruntime.h"

#define TRY(call)                                                                                  \
    for (Status status = (call); status;)                                                          \
    return status

typedef struct {
    CustomOp methods;
    const Operator *operator;
} Registration;

// One node of a graph.
typedef struct {
    const Operator *operator;
    int64_t attributes[MOST_ATTRIBUTES];
} Kernel;

static const Api *api;
static void *heap;
static void *host_memory; // Describes it to onnxruntime.

bool has_shape(const Tensor *tensor, size_t axes, const int64_t *shape) {
    return tensor->is_given && tensor->axes == axes &&
           !memcmp(tensor->shape, shape, axes * sizeof *shape);
}

void *output(Call *call, size_t index, size_t axes, const int64_t *shape) {
    void *value = NULL, *data = NULL;
    if (!call->failure)
        call->failure = api->KernelContext_GetOutput(call->context, index, shape, axes, &value);
    if (!call->failure && value)
        call->failure = api->GetTensorMutableData(value, &data);
    for (size_t axis = 0; axis < axes; axis++)
        if (!shape[axis])
            return NULL;
    return data;
}

void *scratch(Call *call, size_t bytes) {
    if (!call->failure)
        call->failure =
            api->KernelContext_GetAllocator(call->context, host_memory, &call->allocator);
    if (!call->failure && bytes)
        call->failure = api->AllocatorAlloc(call->allocator, bytes, &call->scratch);
    return call->scratch;
}

void in_parallel(Call *call, void (*task)(void *job, size_t index), void *job, ptrdiff_t count) {
    if (!call->failure)
        call->failure = api->KernelContext_ParallelFor(call->context, task, count, 0, job);
}

static Status read_input(void *context, size_t index, Tensor *tensor) {
    void *value, *info;
    TRY(api->KernelContext_GetInput(context, index, &value));
    if (!(tensor->is_given = value))
        return NULL;
    TRY(api->GetTensorMutableData(value, &tensor->data));
    TRY(api->GetTensorTypeAndShape(value, &info));
    Status failure = api->GetDimensionsCount(info, &tensor->axes);
    if (!failure && tensor->axes > MOST_AXES)
        failure = api->CreateStatus(INVALID_ARGUMENT, "an input has more than four axes");
    if (!failure)
        failure = api->GetDimensions(info, tensor->shape, tensor->axes);
    api->ReleaseTensorTypeAndShapeInfo(info);
    return failure;
}

static Status compute(void *node, void *context) {
    const Kernel *kernel = node;
    Call call = {.attributes = kernel->attributes, .context = context};
    size_t count;
    TRY(api->KernelContext_GetInputCount(context, &count));
    for (ptrdiff_t index = 0; index < least(count, MOST_INPUTS); index++)
        TRY(read_input(context, index, &call.inputs[index]));
    const char *problem = kernel->operator->run(&call);
    if (call.scratch)
        api->AllocatorFree(call.allocator, call.scratch);
    if (call.allocator)
        api->ReleaseAllocator(call.allocator);
    return problem ? api->CreateStatus(INVALID_ARGUMENT, problem) : call.failure;
}

static const Operator *operator_of(const CustomOp *op) {
    return ((const Registration *)op)->operator;
}

static Status create(const CustomOp *op, const Api *, const void *info, void **node) {
    Kernel kernel = {.operator = operator_of(op)};
    const char *const *names = kernel.operator->attributes;
    for (int i = 0; i < MOST_ATTRIBUTES && names[i]; i++)
        TRY(api->KernelInfoGetAttribute_int64(info, names[i], &kernel.attributes[i]));
    TRY(api->AllocatorAlloc(heap, sizeof kernel, node));
    memcpy(*node, &kernel, sizeof kernel);
    return NULL;
}

static void destroy(void *node) {
    api->AllocatorFree(heap, node);
}

static size_t count_types(const ElementType *types, size_t most) {
    while (!types[most - 1])
        most--;
    return most;
}

static const char *name(const CustomOp *op) {
    return operator_of(op)->name;
}

static const char *provider(const CustomOp *) {
    return "CPUExecutionProvider";
}

static int input_type(const CustomOp *op, size_t index) {
    return operator_of(op)->inputs[index];
}

static size_t input_count(const CustomOp *op) {
    return count_types(operator_of(op)->inputs, MOST_INPUTS);
}

static int output_type(const CustomOp *op, size_t index) {
    return operator_of(op)->outputs[index];
}

static size_t output_count(const CustomOp *op) {
    return count_types(operator_of(op)->outputs, MOST_OUTPUTS);
}

static int input_need(const CustomOp *op, size_t index) {
    return index < operator_of(op)->required_inputs ? REQUIRED : OPTIONAL;
}

static int output_need(const CustomOp *, size_t) {
    return REQUIRED;
}

static int input_memory(const CustomOp *, size_t) {
    return ORDINARY_MEMORY;
}

#define METHODS                                                                                    \
    {.version = API_VERSION,                                                                       \
     .GetName = name,                                                                              \
     .GetExecutionProviderType = provider,                                                         \
     .GetInputType = input_type,                                                                   \
     .GetInputTypeCount = input_count,                                                             \
     .GetOutputType = output_type,                                                                 \
     .GetOutputTypeCount = output_count,                                                           \
     .GetInputCharacteristic = input_need,                                                         \
     .GetOutputCharacteristic = output_need,                                                       \
     .GetInputMemoryType = input_memory,                                                           \
     .CreateKernelV2 = create,                                                                     \
     .KernelComputeV2 = compute,                                                                   \
     .KernelDestroy = destroy}

static const Registration REGISTRATIONS[] = {
    {METHODS, &LINEAR},
    {METHODS, &ATTENTION},
    {METHODS, &CROSS_CACHE},
    {METHODS, &CROSS_ATTENTION},
    {METHODS, &DEPTHWISE_CONVOLUTION},
};

#ifdef _WIN32
int DllMainCRTStartup(void *, unsigned long, void *) {
    return true;
}
#endif

EXPORTED Status RegisterCustomOps(void *options, const ApiBase *base) {
    static void *shared; // It must outlive every session, so it is never released.
    if (!shared) {
        void *domain;
        api = base->GetApi(API_VERSION);
        TRY(api->GetAllocatorWithDefaultOptions(&heap));
        TRY(api->CreateCpuMemoryInfo(ARENA, ORDINARY_MEMORY, &host_memory));
        TRY(api->CreateCustomOpDomain("asr_runtime", &domain));
        for (size_t i = 0; i < sizeof REGISTRATIONS / sizeof *REGISTRATIONS; i++)
            TRY(api->CustomOpDomain_Add(domain, &REGISTRATIONS[i]));
        shared = domain;
    }
    return api->AddCustomOpDomain(options, shared);
}
