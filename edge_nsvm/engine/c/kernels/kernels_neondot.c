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

/* A wide node takes 128. Four descriptors share each load of centroids, and their 16 sums hide
 * sdot's latency. It is assembly because GCC adds a sixth as many instructions again. */
/* v0-7: a row of each descriptor. v28-31: one group of all children. */
// clang-format off
#define DOT(sum, centroids, part, lane)                                                            \
    "sdot %" #sum ".4s, v" #centroids ".16b, v" #part ".4b[" #lane "]\n"
#define DOTS(s0, s1, s2, s3, part, lane)                                                           \
    DOT(s0, 28, part, lane) DOT(s1, 29, part, lane) DOT(s2, 30, part, lane) DOT(s3, 31, part, lane)
#define GROUP(a, b, c, d, lane)                                                                    \
    "ld1 {v28.16b-v31.16b}, [%[node]], 64\n"                                                       \
    DOTS(0, 1, 2, 3, a, lane) DOTS(4, 5, 6, 7, b, lane)                                            \
    DOTS(8, 9, 10, 11, c, lane) DOTS(12, 13, 14, 15, d, lane)
#define PART(...)                                                                                  \
    GROUP(__VA_ARGS__, 0) GROUP(__VA_ARGS__, 1) GROUP(__VA_ARGS__, 2) GROUP(__VA_ARGS__, 3)
#define LOAD(row, first, second)                                                                   \
    "ld1 {v" #first ".16b, v" #second ".16b}, [%[" #row "]], %[stride]\n"
#define ROW                                                                                        \
    LOAD(a, 0, 1) LOAD(b, 2, 3) LOAD(c, 4, 5) LOAD(d, 6, 7) PART(0, 2, 4, 6) PART(1, 3, 5, 7)
#define CLEAR ".irp sum, %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15\n"   \
    "movi \\sum\\().4s, 0\n.endr\n"
#define SUMS(d) "=&w"(dots[d][0]), "=&w"(dots[d][1]), "=&w"(dots[d][2]), "=&w"(dots[d][3])
// clang-format on

void nsvm_descend_wide_neondot(const uint8_t *cells, ptrdiff_t stride, const int32_t *offsets,
                               int count, const int8_t *node, uint8_t *children) {
    for (const int32_t *end = offsets + count; offsets < end; offsets += 4, children += 4) {
        const uint8_t *a = cells + offsets[0], *b = cells + offsets[1];
        const uint8_t *c = cells + offsets[2], *d = cells + offsets[3];
        const int8_t *centroids = node;
        int32x4_t dots[4][4];
        __asm__(CLEAR ROW ROW ROW ROW
                : SUMS(0), SUMS(1), SUMS(2), SUMS(3), [a] "+&r"(a), [b] "+&r"(b), [c] "+&r"(c),
                  [d] "+&r"(d), [node] "+&r"(centroids)
                : [stride] "r"(stride)
                : "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v28", "v29", "v30",
                  "v31");
        best_children(dots, children);
    }
}
#endif
