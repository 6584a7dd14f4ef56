/* The heads' convolution in NEON. Inputs are at most 127, so they may be taken as signed, and two
 * products add up within 16 bits. */
#include "targets.h"

#if defined(NSVM_NEON)
#if defined(__arm__) && !defined(__ARM_NEON)
#pragma GCC target("arch=armv7-a+simd")
#endif
#include "neon.h"

#if defined(__aarch64__)
enum { POSITIONS = 2 }; /* that share each load of weights */
#else
enum { POSITIONS = 1 };
#endif

INLINE int8x16_t four_inputs(const uint8_t *at) {
    int32_t four;
    memcpy(&four, at, sizeof four);
    return vreinterpretq_s8_s32(vdupq_n_s32(four));
}

INLINE void store_filters(const int32x4_t sums[4], const Filters *filters, uint8_t *target) {
    int16x4_t words[4];
    UNROLL for (int k = 0; k < 4; k++) words[k] = vqmovn_s32(vshlq_s32(
        vaddq_s32(sums[k], vld1q_s32(filters->biases + 4 * k)), vdupq_n_s32(-filters->shift)));
    uint8x16_t bytes = vcombine_u8(vqmovun_s16(vcombine_s16(words[0], words[1])),
                                   vqmovun_s16(vcombine_s16(words[2], words[3])));
    vst1q_u8(target, vminq_u8(bytes, vdupq_n_u8(CELL_MAX)));
}

INLINE int32x2_t pair_sums(int32x4_t v) { return vpadd_s32(vget_low_s32(v), vget_high_s32(v)); }

void nsvm_convolve_neon(const uint8_t *source, int step, int count, const Filters *filters,
                        uint8_t *target) {
    for (int first = 0; first < count; first += POSITIONS) {
        const uint8_t *windows[POSITIONS];
        int32x4_t halves[POSITIONS][8]; /* two lanes for each filter */
        UNROLL for (int p = 0; p < POSITIONS; p++) {
            windows[p] = source + min_int(first + p, count - 1) * step;
            UNROLL for (int k = 0; k < 8; k++) halves[p][k] = vdupq_n_s32(0);
        }
        const int8_t *weights = filters->weights;
        for (int g = 0; g < filters->groups; g += 2, weights += 8 * FILTERS) {
            int8x16_t inputs[POSITIONS][2];
            UNROLL for (int i = 0; i < 2 * POSITIONS; i++) inputs[i / 2][i % 2] =
                four_inputs(windows[i / 2] + filters->offsets[g + i % 2]);
            UNROLL for (int k = 0; k < 4; k++) {
                int8x16_t a = vld1q_s8(weights + 16 * k), b = vld1q_s8(weights + 64 + 16 * k);
                UNROLL for (int p = 0; p < POSITIONS; p++) UNROLL for (int h = 0; h < 2; h++) {
                    int16x8_t products = WIDE(vmull, s8, h, a, inputs[p][0]);
                    products = WIDE_ADD(s8, h, products, b, inputs[p][1]);
                    halves[p][2 * k + h] = vpadalq_s16(halves[p][2 * k + h], products);
                }
                IN_ORDER();
            }
        }
        UNROLL for (int p = 0; p < POSITIONS; p++) {
            int32x4_t sums[4];
            UNROLL for (int k = 0; k < 4; k++) sums[k] =
                vcombine_s32(pair_sums(halves[p][2 * k]), pair_sums(halves[p][2 * k + 1]));
            store_filters(sums, filters, target + FILTERS * min_int(first + p, count - 1));
        }
    }
}

#if defined(NSVM_NEONDOT)
#pragma GCC target("arch=armv8.2-a+dotprod")

void nsvm_convolve_neondot(const uint8_t *source, int step, int count, const Filters *filters,
                           uint8_t *target) {
    for (int first = 0; first < count; first += 4) {
        const uint8_t *windows[4];
        int32x4_t sums[4][4];
        UNROLL for (int p = 0; p < 4; p++) {
            windows[p] = source + min_int(first + p, count - 1) * step;
            UNROLL for (int k = 0; k < 4; k++) sums[p][k] = vdupq_n_s32(0);
        }
        const int8_t *weights = filters->weights;
        for (int g = 0; g < filters->groups; g++, weights += 4 * FILTERS) {
            int8x16x4_t group = vld1q_s8_x4(weights);
            UNROLL for (int p = 0; p < 4; p++) {
                int8x16_t inputs = four_inputs(windows[p] + filters->offsets[g]);
                UNROLL for (int k = 0; k < 4; k++) sums[p][k] =
                    vdotq_s32(sums[p][k], group.val[k], inputs);
            }
        }
        UNROLL for (int p = 0; p < 4; p++)
            store_filters(sums[p], filters, target + FILTERS * min_int(first + p, count - 1));
    }
}
#endif
#endif
