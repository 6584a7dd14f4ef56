/* The two kernels of projected descriptors, for both NEON sets. Eight outputs' weights stay in
 * registers, so a node's 16 children take two passes. The file that includes this defines
 *
 *   int16x8_t eight_dots(const int8x16_t weights[16], const uint8_t *upper, const uint8_t *lower,
 *                        int apart)
 *
 * for the 8 bytes at `upper`, `upper + apart`, `lower` and `lower + apart`. */

INLINE void load_weights(int8x16_t weights[16], const int8_t *first, int step) {
    UNROLL for (int i = 0; i < 16; i++) weights[i] = vld1q_s8(first + i / 2 * step + i % 2 * 16);
}

INLINE void project_blocks(const uint8_t *cells, ptrdiff_t stride, int count,
                           const int8_t *projection, const int16_t *biases, uint8_t *blocks) {
    int8x16_t weights[16];
    load_weights(weights, projection, 4 * COMPONENTS);
    const int16x8_t bias = vld1q_s16(biases);
    const uint8_t *end = cells + count * DIRECTIONS, *lower = cells + stride;
    for (; cells < end; cells += DIRECTIONS, lower += DIRECTIONS, blocks += COMPONENTS) {
        int16x8_t sums = vaddq_s16(eight_dots(weights, cells, lower, DIRECTIONS), bias);
        vst1_u8(blocks, vmin_u8(vqshrun_n_s16(sums, PROJECTION_BITS), vdup_n_u8(CELL_MAX)));
    }
}

INLINE int16x8_t short_maxima(int16x8_t a, int16x8_t b) {
#if defined(__aarch64__)
    return vpmaxq_s16(a, b);
#else
    return vcombine_s16(vpmax_s16(vget_low_s16(a), vget_high_s16(a)),
                        vpmax_s16(vget_low_s16(b), vget_high_s16(b)));
#endif
}

INLINE void descend_blocks(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,
                           int count, const int8_t *node, const int16_t *biases,
                           uint8_t *children) {
    enum { RUN = 128 };
    static const int16_t names[BRANCHES] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    int16_t first_best[RUN / 4][8];
    const uint8_t *lower = blocks + 2 * stride;
    for (; count > 0; count -= RUN, offsets += RUN, children += RUN)
        UNROLL for (int half = 0; half < 2; half++) {
            int8x16_t weights[16];
            load_weights(weights, node + 32 * half, 4 * BRANCHES);
            const int16x8_t bias = vld1q_s16(biases + 8 * half), name = vld1q_s16(names + 8 * half);
            for (int next = 0; next < min_int(count, RUN); next += 4) {
                int i = min_int(next, count - 4);
                int16x8_t keys[4];
                UNROLL for (int k = 0; k < 4; k++) {
                    IN_ORDER();
                    ptrdiff_t at = offsets[i + k];
                    int16x8_t sums = eight_dots(weights, blocks + at, lower + at, 2 * COMPONENTS);
                    keys[k] = vbslq_s16(vdupq_n_u16(15), name, vaddq_s16(sums, bias));
                }
                int16x8_t pairs =
                    short_maxima(short_maxima(keys[0], keys[1]), short_maxima(keys[2], keys[3]));
                if (!half) {
                    vst1q_s16(first_best[next / 4], pairs);
                    continue;
                }
                pairs = vmaxq_s16(pairs, vld1q_s16(first_best[next / 4]));
                int8x8_t best = vmovn_s16(short_maxima(pairs, pairs));
                int32_t four = vget_lane_s32(vreinterpret_s32_s8(best), 0) & 0x0F0F0F0F;
                memcpy(children + i, &four, sizeof four);
            }
        }
}
