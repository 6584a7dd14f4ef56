/* What the NEON files share, and the few operations that 32-bit ARM spells differently. */
#ifndef NSVM_NEON_H
#define NSVM_NEON_H

#include "kernels.h"

#include <arm_neon.h>

/* `half` is 0 for the low lanes and 1 for the high. Given vget_high, GCC moves lanes that a
 * 64-bit instruction could read in place. */
#if defined(__aarch64__)
#define WIDE(operation, type, half, a, b)                                                          \
    (half ? operation##_high_##type(a, b)                                                          \
          : operation##_##type(vget_low_##type(a), vget_low_##type(b)))
#define WIDE_ADD(type, half, sum, a, b)                                                            \
    (half ? vmlal_high_##type(sum, a, b)                                                           \
          : vmlal_##type(sum, vget_low_##type(a), vget_low_##type(b)))
#else
#define HALF(type, half, v) (half ? vget_high_##type(v) : vget_low_##type(v))
/* `b` is the same in every lane. */
#define WIDE(operation, type, half, a, b)                                                          \
    operation##_##type(HALF(type, half, a), vget_low_##type(b))
#define WIDE_ADD(type, half, sum, a, b) vmlal_##type(sum, HALF(type, half, a), vget_low_##type(b))
#endif

/* Keeps GCC from moving later loads up to here, which it does until registers spill. */
#define IN_ORDER() __asm__ volatile("" ::: "memory")

/* These step `*at` within the instruction, where GCC would keep a pointer for each row. */
INLINE uint8x16_t load_and_step(const uint8_t **at, ptrdiff_t step) {
    uint8x16_t v;
#if defined(__aarch64__)
    __asm__ volatile("ld1 {%0.16b}, [%1], %2" : "=w"(v), "+r"(*at) : "r"(step) : "memory");
#else
    v = vld1q_u8(*at);
    *at += step;
#endif
    return v;
}

INLINE void store_and_step(uint8_t **at, ptrdiff_t step, uint8x16_t v) {
#if defined(__aarch64__)
    __asm__ volatile("st1 {%1.16b}, [%0], %2" : "+r"(*at) : "w"(v), "r"(step) : "memory");
#else
    vst1q_u8(*at, v);
    *at += step;
#endif
}

#endif
