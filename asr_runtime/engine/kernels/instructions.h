// All that is written for each instruction set: one step of a product's innermost loop.
//
// A step multiplies four bytes of a row, which are 4 inputs of 8 bits or 2 of 16, by the weights of
// ACROSS registers of outputs, and adds the results to those outputs' sums.
#pragma once

#include <immintrin.h>

#include "vector.h"

#if defined(__AVX512VNNI__)

typedef __m512i Register;
enum { ACROSS = 4 };

INLINE void add_bytes(Register sums[], const Register weights[], int32_t inputs) {
    for (int i = 0; i < ACROSS; i++)
        sums[i] = _mm512_dpbusd_epi32(sums[i], weights[i], _mm512_set1_epi32(inputs));
}

INLINE void add_words(Register sums[], const Register weights[], int32_t inputs) {
    for (int i = 0; i < ACROSS; i++)
        sums[i] = _mm512_dpwssd_epi32(sums[i], weights[i], _mm512_set1_epi32(inputs));
}

#elif defined(__AVXVNNI__)

typedef __m256i Register;
enum { ACROSS = 2 };

INLINE void add_bytes(Register sums[], const Register weights[], int32_t inputs) {
    for (int i = 0; i < ACROSS; i++)
        sums[i] = _mm256_dpbusd_avx_epi32(sums[i], weights[i], _mm256_set1_epi32(inputs));
}

INLINE void add_words(Register sums[], const Register weights[], int32_t inputs) {
    for (int i = 0; i < ACROSS; i++)
        sums[i] = _mm256_dpwssd_avx_epi32(sums[i], weights[i], _mm256_set1_epi32(inputs));
}

#else

typedef __m256i Register;
enum { ACROSS = 2 };

// A tile leaves just two registers spare. Compilers reorder these four instructions, and spill.
#define STEP(multiply, add)                                                                        \
    Register first, second = _mm256_set1_epi32(inputs);                                            \
    __asm__ volatile(#multiply " %3, %4, %2\n" #multiply " %3, %5, %3\n" #add " %2, %0, %0\n" #add \
                               " %3, %1, %1"                                                       \
                     : "+x"(sums[0]), "+x"(sums[1]), "=&x"(first), "+x"(second)                    \
                     : "x"(weights[0]), "x"(weights[1])                                            \
                     : "memory")

INLINE void add_bytes(Register sums[], const Register weights[], int32_t inputs) {
    STEP(vpmaddubsw, vpaddw);
}

INLINE void add_words(Register sums[], const Register weights[], int32_t inputs) {
    STEP(vpmaddwd, vpaddd);
}

#endif

// Without VNNI, an output's sum of bytes is two halves of 16 bits: one for the first two inputs of
// each step, and one for the last two. They are widened only once in a block.
#if defined(__AVX512VNNI__) || defined(__AVXVNNI__)

INLINE uint32_t from_halves(uint32_t first, uint32_t last) {
    return first + last;
}

INLINE Register widened(Register sums) {
    return sums;
}

#else

INLINE uint32_t from_halves(uint32_t first, uint32_t last) {
    return (first & 0xffff) | last << 16;
}

INLINE Register widened(Register sums) {
    return _mm256_madd_epi16(sums, _mm256_set1_epi16(1));
}

#endif
