// Which of the wider instruction sets this processor and its system have. Python asks the library
// that was compiled for AVX2, once it knows that there is that.
#include <cpuid.h>

#include "operator.h"

enum { EXTENDED_FEATURES = 7, AVX512_REGISTERS = 0xe6 };

EXPORTED int has_avx_vnni(void) {
    unsigned a, b, c, d;
    return __get_cpuid_count(EXTENDED_FEATURES, 0, &a, &b, &c, &d) && a >= 1 &&
           __get_cpuid_count(EXTENDED_FEATURES, 1, &a, &b, &c, &d) && a & bit_AVXVNNI;
}

EXPORTED int has_avx512_vnni(void) {
    unsigned a, b, c, d, saved, basics = bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    return (saved & AVX512_REGISTERS) == AVX512_REGISTERS &&
           __get_cpuid_count(EXTENDED_FEATURES, 0, &a, &b, &c, &d) && (b & basics) == basics &&
           c & bit_AVX512VNNI;
}
