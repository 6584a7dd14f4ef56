/* ARMv8.2 dot product (Pi 5). One sdot does 4 bytes against 4 children. */
#include "targets.h"

#if defined(NSVM_NEONDOT)
#pragma GCC target("arch=armv8.2-a+dotprod")
#include "neon.h"

INLINE int16x8_t eight_dots(const int8x16_t weights[16], const uint8_t *upper, const uint8_t *lower,
                            int apart) {
    int32x4_t sums[2] = {vdupq_n_s32(0), vdupq_n_s32(0)};
    UNROLL for (int part = 0; part < 4; part++) {
        int8x8_t v = vld1_s8((const int8_t *)(part / 2 ? lower : upper) + part % 2 * apart);
        UNROLL for (int k = 0; k < 2; k++) {
            sums[k] = vdotq_lane_s32(sums[k], weights[4 * part + k], v, 0);
            sums[k] = vdotq_lane_s32(sums[k], weights[4 * part + 2 + k], v, 1);
        }
    }
    return vuzp1q_s16((int16x8_t)sums[0], (int16x8_t)sums[1]);
}

#include "projected_neon.h"

void nsvm_project_neondot(const uint8_t *cells, ptrdiff_t stride, int count,
                          const int8_t *projection, const int16_t *biases, uint8_t *blocks) {
    project_blocks(cells, stride, count, projection, biases, blocks);
}

void nsvm_descend_neondot(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,
                          int count, const int8_t *node, const int16_t *biases, uint8_t *children) {
    descend_blocks(blocks, stride, offsets, count, node, biases, children);
}
#endif
