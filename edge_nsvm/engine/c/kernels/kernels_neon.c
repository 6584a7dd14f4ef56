/* NEON, for 64 and 32 bits. A widening multiply-add does 8 products. */
#include "targets.h"

#if defined(NSVM_NEON)
#if defined(__arm__) && !defined(__ARM_NEON)
#pragma GCC target("arch=armv7-a+simd")
#endif
#include "neon.h"
#if defined(__aarch64__)
#include "set_bits.h"
#endif

#if defined(__aarch64__)
enum { BLEND_VECTORS = 6 }; /* a strip's column of three channels */
#else
enum { BLEND_VECTORS = 3 };
#endif

INLINE uint8x16_t blended(const uint16x8_t sums[2]) {
#if defined(__aarch64__)
    return vrshrn_high_n_u16(vrshrn_n_u16(sums[0], BLEND_BITS), sums[1], BLEND_BITS);
#else
    return vcombine_u8(vrshrn_n_u16(sums[0], BLEND_BITS), vrshrn_n_u16(sums[1], BLEND_BITS));
#endif
}

/* The first `held` weights are in registers. */
INLINE void blend_vectors(const uint8_t *at, ptrdiff_t stride, const uint8x16_t *first_weights,
                          int held, const uint8_t *weights, int count, int vectors,
                          uint8_t *target) {
    uint16x8_t sums[BLEND_VECTORS][2];
    UNROLL for (int tap = 0; tap < held; tap++, at += stride) {
        __asm__("" : "+r"(at)); /* or GCC keeps a pointer for each vector, and pairs no loads */
        UNROLL for (int k = 0; k < vectors; k++) {
            uint8x16_t v = vld1q_u8(at + 16 * k), w = first_weights[tap];
            UNROLL for (int h = 0; h < 2; h++) sums[k][h] =
                tap ? WIDE_ADD(u8, h, sums[k][h], v, w) : WIDE(vmull, u8, h, v, w);
        }
    }
    for (int tap = held; tap < count; tap++, at += stride) {
        uint8x16_t w = vld1q_dup_u8(weights + tap);
        UNROLL for (int k = 0; k < vectors; k++) {
            uint8x16_t v = vld1q_u8(at + 16 * k);
            UNROLL for (int h = 0; h < 2; h++) sums[k][h] = WIDE_ADD(u8, h, sums[k][h], v, w);
        }
    }
    __asm__("" : "+r"(target));
    UNROLL for (int k = 0; k < vectors; k++) vst1q_u8(target + 16 * k, blended(sums[k]));
}

INLINE void blend_row(const uint8_t *first, ptrdiff_t stride, const uint8_t *weights, int held,
                      int count, ptrdiff_t bytes, uint8_t *target) {
    uint8x16_t w[5];
    UNROLL for (int tap = 0; tap < held; tap++) w[tap] = vld1q_dup_u8(weights + tap);
    ptrdiff_t x = 0;
    for (; x + 16 * BLEND_VECTORS <= bytes; x += 16 * BLEND_VECTORS)
        blend_vectors(first + x, stride, w, held, weights, count, BLEND_VECTORS, target + x);
    for (; x < bytes; x += 32) {
        x = x < bytes - 32 ? x : bytes - 32;
        blend_vectors(first + x, stride, w, held, weights, count, 2, target + x);
    }
}

INLINE void blend_rows(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                       int bytes, uint8_t *target, ptrdiff_t target_stride) {
    for (const Taps *end = taps + rows; taps < end; taps++, target += target_stride) {
        const uint8_t *first = source + taps->first * source_stride;
        /* A constant count unrolls the taps and keeps their weights in registers. */
#define BLEND(held, count)                                                                         \
    blend_row(first, source_stride, taps->weights, held, count, bytes, target)
        if (taps->count == 3)
            BLEND(3, 3);
        else if (taps->count == 2)
            BLEND(2, 2);
        else if (taps->count == 4)
            BLEND(4, 4);
        else if (taps->count == 5)
            BLEND(5, 5);
        else
            BLEND(1, taps->count);
    }
}

DEFINE_BLEND(blend_neon, blend_rows)

static void transpose_neon(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                           uint8_t *target, ptrdiff_t target_stride) {
    for (int x = 0; x < columns; x += 16)
        for (int y = 0; y < rows; y += 16) {
            const uint8_t *in = source + y * source_stride + x;
            uint8_t *out = target + x * target_stride + y;
            uint8x16_t v[16];
            UNROLL for (int i = 0; i < 16; i++) v[i] = load_and_step(&in, source_stride);
            UNROLL for (int pass = 0; pass < 4; pass++) {
                uint8x16x2_t zipped[8];
                UNROLL for (int i = 0; i < 8; i++) zipped[i] = vzipq_u8(v[i], v[i + 8]);
                UNROLL for (int i = 0; i < 16; i++) v[i] = zipped[i / 2].val[i % 2];
            }
            UNROLL for (int i = 0; i < 16; i++) store_and_step(&out, target_stride, v[i]);
        }
}

static void pool_band_neon(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                           uint16_t *pooled, ptrdiff_t pitch) {
    uint8x16_t weights[4];
    UNROLL for (int row = 0; row < 4; row++) {
        weights[row] = vdupq_n_u8(1 + 2 * row);
        __asm__("" : "+w"(weights[row])); /* or GCC makes each anew where it is used */
    }
    for (int x = 0; x < columns; x += 16) {
        /* Per row, the gradient's parts towards east, south, west and north. */
        uint8x16_t towards[4][4];
        UNROLL for (int row = 0; row < 4; row++) {
            const uint8_t *at = pixels + (row + 1) * stride + x + 1;
            uint8x16_t left = vld1q_u8(at - 1), right = vld1q_u8(at + 1);
            uint8x16_t above = vld1q_u8(at - stride), below = vld1q_u8(at + stride);
            towards[row][0] = vqsubq_u8(right, left);
            towards[row][1] = vqsubq_u8(below, above);
            towards[row][2] = vqsubq_u8(left, right);
            towards[row][3] = vqsubq_u8(above, below);
        }
        uint16_t *carry = rising + x, *out = pooled + x;
        UNROLL for (int d = 0; d < DIRECTIONS; d++, carry += pitch, out += pitch) {
            __asm__ volatile("" : "+r"(carry), "+r"(out)::"memory");
            uint16x8_t down[2] = {vld1q_u16(carry), vld1q_u16(carry + 8)}, up[2];
            UNROLL for (int row = 0; row < 4; row++) {
                uint8x16_t own = towards[row][d / 2], next = towards[row][(d / 2 + 1) % 4];
                uint8x16_t last = towards[row][(d / 2 + 3) % 4];
                uint8x16_t part =
                    d & 1 ? vminq_u8(own, next) : vqsubq_u8(own, vorrq_u8(next, last));
                UNROLL for (int h = 0; h < 2; h++) {
                    up[h] = row ? WIDE_ADD(u8, h, up[h], part, weights[row])
                                : WIDE(vmull, u8, h, part, weights[row]);
                    down[h] = WIDE_ADD(u8, h, down[h], part, weights[3 - row]);
                }
            }
            UNROLL for (int h = 0; h < 2; h++) vst1q_u16(carry + 8 * h, up[h]);
            UNROLL for (int h = 0; h < 2; h++) vst1q_u16(out + 8 * h, down[h]);
        }
    }
}

/* Roots of squares up to 127^2. 32-bit NEON has no square root, and the A53's is not pipelined, so
 * this rounds an estimate that is within 0.5, and then corrects it. Zero gives NaN, hence 0. */
INLINE uint16x8_t square_roots(uint16x8_t squares) {
#if defined(__aarch64__)
    float32x4_t low = vcvtq_f32_u32(vmovl_u16(vget_low_u16(squares)));
    float32x4_t high = vcvtq_f32_u32(vmovl_high_u16(squares));
    uint16x8_t roots = vuzp1q_u16((uint16x8_t)vcvtnq_u32_f32(low * vrsqrteq_f32(low)),
                                  (uint16x8_t)vcvtnq_u32_f32(high * vrsqrteq_f32(high)));
#else
    uint16x4_t halves[2];
    UNROLL for (int h = 0; h < 2; h++) {
        float32x4_t x = vcvtq_f32_u32(vmovl_u16(HALF(u16, h, squares)));
        halves[h] = vrshrn_n_u32(vcvtq_n_u32_f32(vmulq_f32(x, vrsqrteq_f32(x)), 1), 1);
    }
    uint16x8_t roots = vcombine_u16(halves[0], halves[1]);
#endif
    return vaddq_u16(roots, vcgtq_u16(vmulq_u16(roots, roots), squares)); /* true is -1 */
}

INLINE uint16x8_t cell_squares(const uint16_t *at, const uint16x8_t weights[4], uint16x8_t floor) {
    uint16x8x4_t a = vld4q_u16(at), b = vld4q_u16(at + 4);
    uint32x4_t sums[2];
    UNROLL for (int tap = 0; tap < 4; tap++) {
        uint16x8_t both = vaddq_u16(a.val[tap], b.val[3 - tap]);
        UNROLL for (int h = 0; h < 2; h++) sums[h] =
            tap ? WIDE_ADD(u16, h, sums[h], both, weights[tap])
                : WIDE(vmull, u16, h, both, weights[tap]);
    }
#if defined(__aarch64__)
    uint16x8_t scaled = vqshrn_high_n_u32(vqshrn_n_u32(sums[0], 8), sums[1], 8);
#else
    uint16x8_t scaled = vcombine_u16(vqshrn_n_u32(sums[0], 8), vqshrn_n_u32(sums[1], 8));
#endif
    return vminq_u16(vqaddq_u16(scaled, floor), vdupq_n_u16(CELL_MAX * CELL_MAX));
}

static void finish_cells_neon(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                              uint8_t *cells) {
    uint16x8_t axis[4], diagonal[4], floors = vdupq_n_u16(floor);
    UNROLL for (int tap = 0; tap < 4; tap++) {
        axis[tap] = vdupq_n_u16((1 + 2 * tap) * AXIS_GAIN);
        diagonal[tap] = vdupq_n_u16((1 + 2 * tap) * DIAGONAL_GAIN);
        __asm__("" : "+w"(axis[tap]), "+w"(diagonal[tap]));
    }
    for (int x = 0; x < count; x += 8) {
        uint16x8x4_t pairs;
        const uint16_t *at = pooled + 4 * x;
        UNROLL for (int k = 0; k < 4; k++, at += 2 * pitch) {
            IN_ORDER();
            uint16x8_t even = square_roots(cell_squares(at, axis, floors));
            uint16x8_t odd = square_roots(cell_squares(at + pitch, diagonal, floors));
            pairs.val[k] = vsliq_n_u16(even, odd, 8);
        }
        vst4q_u16((uint16_t *)(cells + x * DIRECTIONS), pairs);
    }
}

INLINE uint16x8_t pair_sums(uint16x8_t a, uint16x8_t b) {
#if defined(__aarch64__)
    return vpaddq_u16(a, b);
#else
    return vcombine_u16(vpadd_u16(vget_low_u16(a), vget_high_u16(a)),
                        vpadd_u16(vget_low_u16(b), vget_high_u16(b)));
#endif
}

#if defined(__aarch64__)
/* 16 bytes against 8 outputs. As intrinsics, GCC keeps each weight's low half apart, and spills. */
// clang-format off
#define PRODUCTS(multiply, group, first, second)                                                   \
    multiply "  %0.8h, %" #first ".8b,  v" #group ".8b\n"                                          \
    multiply "2 %1.8h, %" #first ".16b, v" #group ".16b\n"                                         \
    multiply "  %2.8h, %" #second ".8b,  v" #group ".8b\n"                                         \
    multiply "2 %3.8h, %" #second ".16b, v" #group ".16b\n"
#define TOGETHER "ld4r {v0.4s-v3.4s}, [%4]\n"
#define APART "ld2r {v0.4s, v1.4s}, [%4], %13\nld2r {v2.4s, v3.4s}, [%4]\n"
#define ROW(load, multiply, use, at, w)                                                            \
    __asm__ volatile(load PRODUCTS(multiply, 0, 5, 6) PRODUCTS("smlal", 1, 7, 8)                   \
                     PRODUCTS("smlal", 2, 9, 10) PRODUCTS("smlal", 3, 11, 12)                      \
                     : use(sums[0]), use(sums[1]), use(sums[2]), use(sums[3]), "+r"(at)            \
                     : "w"((w)[0]), "w"((w)[1]), "w"((w)[2]), "w"((w)[3]), "w"((w)[4]),            \
                       "w"((w)[5]), "w"((w)[6]), "w"((w)[7]), "r"((ptrdiff_t)apart)                \
                     : "memory", "v0", "v1", "v2", "v3")
// clang-format on
#endif

/* Sums fit in 16 bits, so no product is widened twice. */
INLINE int16x8_t eight_dots(const int8x16_t weights[16], const uint8_t *upper, const uint8_t *lower,
                            int apart) {
    int16x8_t sums[4];
#if defined(__aarch64__)
    if (apart == 8) {
        ROW(TOGETHER, "smull", "=&w", upper, weights);
        ROW(TOGETHER, "smlal", "+w", lower, weights + 8);
    } else {
        ROW(APART, "smull", "=&w", upper, weights);
        ROW(APART, "smlal", "+w", lower, weights + 8);
    }
#else
    UNROLL for (int group = 0; group < 8; group++) {
        const uint8_t *at = (group / 4 ? lower : upper) + group / 2 % 2 * apart + group % 2 * 4;
        int8x16_t v = vreinterpretq_s8_s32(vld1q_dup_s32((const int32_t *)at));
        UNROLL for (int k = 0; k < 4; k++) {
            int8x16_t w = weights[2 * group + k / 2];
            sums[k] = group ? WIDE_ADD(s8, k % 2, sums[k], w, v) : WIDE(vmull, s8, k % 2, w, v);
        }
    }
#endif
    return (int16x8_t)pair_sums(pair_sums((uint16x8_t)sums[0], (uint16x8_t)sums[1]),
                                pair_sums((uint16x8_t)sums[2], (uint16x8_t)sums[3]));
}

#include "projected_neon.h"

static void project_neon(const uint8_t *cells, ptrdiff_t stride, int count,
                         const int8_t *projection, const int16_t *biases, uint8_t *blocks) {
    project_blocks(cells, stride, count, projection, biases, blocks);
}

static void descend_neon(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets, int count,
                         const int8_t *node, const int16_t *biases, uint8_t *children) {
    descend_blocks(blocks, stride, offsets, count, node, biases, children);
}

static void sum_cells_neon(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums) {
    for (int x = 0; x < count; x += 8) {
        uint16x8_t two[4];
        UNROLL for (int k = 0; k < 4; k++) {
            const uint8_t *at = cells + (x + 2 * k) * DIRECTIONS;
            uint8x16_t upper = vld1q_u8(at) + vld1q_u8(at + stride);
            uint8x16_t lower = vld1q_u8(at + 2 * stride) + vld1q_u8(at + 3 * stride);
            two[k] = vpadalq_u8(vpaddlq_u8(upper), lower);
        }
        vst1q_u16(sums + x, pair_sums(pair_sums(two[0], two[1]), pair_sums(two[2], two[3])));
    }
}

static void lbp_neon(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (int x = 0; x < count; x += 16) {
        uint8x16_t limit = vqaddq_u8(vld1q_u8(pixels + stride + x + 1), vdupq_n_u8(LBP_MARGIN));
        uint8x16_t word = vdupq_n_u8(0);
        UNROLL for (int bit = 0; bit < 8; bit++) word =
            vsriq_n_u8(vcgtq_u8(vld1q_u8(pixels + x + neighbour(bit, stride)), limit), word, 1);
        vst1q_u16(words + x, vmovl_u8(vget_low_u8(word)));
        vst1q_u16(words + x + 8, vmovl_u8(vget_high_u8(word)));
    }
}

#if defined(__aarch64__)
static int collect_neon(const uint32_t *counts, int count, uint32_t first, float unit,
                        uint32_t *bins, float *values) {
    /* Their sum is the mask of the filled lanes, and above it their number. */
    const uint16x8_t marks = {0x101, 0x102, 0x104, 0x108, 0x110, 0x120, 0x140, 0x180};
    uint32x4_t bin = vdupq_n_u32(first);
    uint32_t *next = bins;
    for (const uint32_t *at = counts; at < counts + count; at += 8, bin += 8) {
        uint16x8_t eight = vqmovn_high_u32(vqmovn_u32(vld1q_u32(at)), vld1q_u32(at + 4));
        size_t marked = vaddvq_u16(vtstq_u16(eight, eight) & marks);
        uint16x8_t places = vmovl_u8(vld1_u8((const uint8_t *)&SET_BITS[marked & 255]));
        vst1q_u32(next, vaddw_u16(bin, vget_low_u16(places)));
        vst1q_u32(next + 4, vaddw_high_u16(bin, places));
        next += marked >> 8;
    }
    ptrdiff_t found = next - bins;
    UNROLL_4 for (ptrdiff_t i = 0; i < found; i++) values[i] =
        (float)(int32_t)counts[bins[i] - first] * unit;
    return (int)found;
}

INLINE void score_lanes(Term term, int vectors, const uint32_t *bins, const float *values,
                        int count, const uint16_t *weights, int classes, const float *scales,
                        float *sums) {
    float32x4_t sum[2] = {vdupq_n_f32(0), vdupq_n_f32(0)};
    float32x4_t scale[2] = {vld1q_f32(scales), vld1q_f32(scales + 4)};
    for (int i = 0; i < count; i++) {
        float16x8_t row = vreinterpretq_f16_u16(vld1q_u16(weights + (size_t)bins[i] * classes));
        float32x4_t x = vld1q_dup_f32(values + i);
        UNROLL for (int k = 0; k < vectors; k++) {
            float32x4_t w =
                (k ? vcvt_high_f32_f16(row) : vcvt_f32_f16(vget_low_f16(row))) * scale[k];
            float32x4_t part = vmulq_f32(x, w);
            if (term == TERM_CHI2)
                part = vdivq_f32(part, vaddq_f32(x, vabsq_f32(w)));
            else if (term == TERM_INTERSECTION)
                part = vbslq_f32(vdupq_n_u32(0x80000000), w, vminq_f32(x, vabsq_f32(w)));
            sum[k] = vaddq_f32(sum[k], part);
        }
    }
    UNROLL for (int k = 0; k < vectors; k++) vst1q_f32(sums + 4 * k, sum[k]);
}

static void score_neon(Term term, const uint32_t *bins, const float *values, int count,
                       const uint16_t *weights, int classes, const float *scales, float *sums) {
    for (int c = 0; c < classes; c += 8)
        if (term == TERM_CHI2 && classes - c > 4)
            score_lanes(TERM_CHI2, 2, bins, values, count, weights + c, classes, scales + c,
                        sums + c);
        else if (term == TERM_CHI2)
            score_lanes(TERM_CHI2, 1, bins, values, count, weights + c, classes, scales + c,
                        sums + c);
        else
            score_lanes(term, 2, bins, values, count, weights + c, classes, scales + c, sums + c);
}

#else
#define collect_neon nsvm_collect_c
#define score_neon nsvm_score_c /* 32-bit NEON cannot divide */
#endif

#define SET(set, projection, descent)                                                              \
    const Kernels nsvm_kernels_##set = {                                                           \
        .name = #set,                                                                              \
        .blend = blend_neon,                                                                       \
        .transpose = transpose_neon,                                                               \
        .pool_band = pool_band_neon,                                                               \
        .finish_cells = finish_cells_neon,                                                         \
        .project = projection,                                                                     \
        .descend = descent,                                                                        \
        .sum_cells = sum_cells_neon,                                                               \
        .lbp = lbp_neon,                                                                           \
        .collect = collect_neon,                                                                   \
        .score = score_neon,                                                                       \
        .convolve = nsvm_convolve_##set,                                                           \
    }
SET(neon, project_neon, descend_neon);
#if defined(NSVM_NEONDOT)
SET(neondot, nsvm_project_neondot, nsvm_descend_neondot);
#endif
#endif
