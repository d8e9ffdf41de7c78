// Frames may be cut into segments that do not hear each other, such as clips that share a call.
#pragma once

#include "operator.h"

// From the frame at which each ends. It is -1 unless those rise, and the last is `frames`.
INLINE ptrdiff_t longest_segment(const Tensor *ends, ptrdiff_t frames) {
    if (ends->axes != 1)
        return -1;
    const int64_t *end = ends->data;
    ptrdiff_t longest = 0, start = 0;
    for (ptrdiff_t i = 0; i < ends->shape[0]; start = end[i++]) {
        if (end[i] <= start)
            return -1;
        if (end[i] - start > longest)
            longest = end[i] - start;
    }
    return start == frames ? longest : -1;
}
