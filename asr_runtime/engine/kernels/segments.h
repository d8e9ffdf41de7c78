// Frames may be cut into segments that do not hear each other, such as clips that share a call.
#pragma once

#include "operator.h"

// It is -1 unless all the lengths are positive, and add up to `frames`.
INLINE ptrdiff_t longest_segment(const Tensor *lengths, ptrdiff_t frames) {
    if (lengths->axes != 1)
        return -1;
    const int64_t *length = lengths->data;
    ptrdiff_t longest = 0;
    for (ptrdiff_t i = 0; i < lengths->shape[0]; frames -= length[i++]) {
        if (length[i] <= 0 || length[i] > frames)
            return -1;
        if (length[i] > longest)
            longest = length[i];
    }
    return frames ? -1 : longest;
}
