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

INLINE int32x4_t pair_maxima(int32x4_t a, int32x4_t b) {
#if defined(__aarch64__)
    return vpmaxq_s32(a, b);
#else
    return vcombine_s32(vpmax_s32(vget_low_s32(a), vget_high_s32(a)),
                        vpmax_s32(vget_low_s32(b), vget_high_s32(b)));
#endif
}

/* For each of 4 descriptors, the first child with the largest of its 16 dot products. With
 * 15 - child in the low bits, the maximum names it. */
INLINE void best_children(int32x4_t dots[4][4], uint8_t *children) {
    static const int32_t ranks[BRANCHES] = {15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0};
    int32x4_t best[4];
    UNROLL for (int d = 0; d < 4; d++) {
        int32x4_t key[4];
        UNROLL for (int k = 0; k < 4; k++) key[k] =
            vsliq_n_s32(vld1q_s32(ranks + 4 * k), dots[d][k], 4);
        best[d] = vmaxq_s32(vmaxq_s32(key[0], key[1]), vmaxq_s32(key[2], key[3]));
    }
    int16x4_t all =
        vmovn_s32(pair_maxima(pair_maxima(best[0], best[1]), pair_maxima(best[2], best[3])));
    int32_t four = vget_lane_s32(vreinterpret_s32_s8(vmovn_s16(vcombine_s16(all, all))), 0);
    four = ~four & 0x0F0F0F0F;
    memcpy(children, &four, sizeof four);
}

#endif
