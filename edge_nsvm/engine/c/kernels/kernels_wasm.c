/* WebAssembly's 128-bit SIMD. Its standard instructions multiply nothing narrower than 16 bits.
 * Relaxed SIMD adds dot products of bytes, which are exact where one side is below 128, as cells
 * are. A browser refuses a whole module for one unknown instruction, so that is a second build. */
#include "kernels.h"

#if defined(NSVM_WASM)
#include <wasm_simd128.h>

#define LOOP _Pragma("clang loop unroll(disable)")

INLINE v128_t load(const void *at) { return wasm_v128_load(at); }
INLINE void store(void *at, v128_t value) { wasm_v128_store(at, value); }
INLINE v128_t add16(v128_t a, v128_t b) { return wasm_i16x8_add(a, b); }
INLINE v128_t add32(v128_t a, v128_t b) { return wasm_i32x4_add(a, b); }
INLINE v128_t excess16(v128_t a, v128_t b) { return wasm_u16x8_sub_sat(a, b); }

/* Browsers turn these shuffles into one instruction, and most others into a table look-up. */
INLINE v128_t zip8(v128_t a, v128_t b, int high) {
    return high ? wasm_i8x16_shuffle(a, b, 8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15,
                                     31)
                : wasm_i8x16_shuffle(a, b, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
}
INLINE v128_t zip16(v128_t a, v128_t b, int high) {
    return high ? wasm_i16x8_shuffle(a, b, 4, 12, 5, 13, 6, 14, 7, 15)
                : wasm_i16x8_shuffle(a, b, 0, 8, 1, 9, 2, 10, 3, 11);
}
INLINE v128_t zip32(v128_t a, v128_t b, int high) {
    return high ? wasm_i32x4_shuffle(a, b, 2, 6, 3, 7) : wasm_i32x4_shuffle(a, b, 0, 4, 1, 5);
}
INLINE v128_t zip64(v128_t a, v128_t b, int high) {
    return high ? wasm_i64x2_shuffle(a, b, 1, 3) : wasm_i64x2_shuffle(a, b, 0, 2);
}
INLINE v128_t add_neighbours32(v128_t a, v128_t b) {
    return add32(wasm_i32x4_shuffle(a, b, 0, 2, 4, 6), wasm_i32x4_shuffle(a, b, 1, 3, 5, 7));
}

/* A lane holds an even and an odd pixel, and is multiplied whole. The odd pixels are summed alone
 * too, and taking them away leaves the even ones. */
INLINE void blend_row(const uint8_t *first, ptrdiff_t stride, const uint8_t *weights, int count,
                      int bytes, uint8_t *restrict target) {
    enum { HALF = 1 << (BLEND_BITS - 1) };
    for (int next = 0; next < bytes; next += 32) {
        int x = min_int(next, bytes - 32);
        v128_t both[2], odd[2];
        both[0] = both[1] = wasm_i16x8_splat(HALF * 257), odd[0] = odd[1] = wasm_i16x8_splat(HALF);
        for (int tap = 0; tap < count; tap++)
            UNROLL for (int k = 0; k < 2; k++) {
                v128_t pixels = load(first + tap * stride + x + 16 * k);
                v128_t weight = wasm_i16x8_splat(weights[tap]);
                both[k] = add16(both[k], wasm_i16x8_mul(pixels, weight));
                odd[k] = add16(odd[k], wasm_i16x8_mul(wasm_u16x8_shr(pixels, 8), weight));
            }
        UNROLL for (int k = 0; k < 2; k++) {
            v128_t even = wasm_i16x8_sub(both[k], wasm_i16x8_shl(odd[k], 8));
            store(target + x + 16 * k,
                  wasm_v128_or(wasm_u16x8_shr(even, BLEND_BITS),
                               wasm_i16x8_shl(wasm_u16x8_shr(odd[k], BLEND_BITS), 8)));
        }
    }
}

static void blend_wasm(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                       int bytes, uint8_t *target, ptrdiff_t target_stride) {
    if (bytes < 32) {
        nsvm_blend_c(source, source_stride, taps, rows, bytes, target, target_stride);
        return;
    }
    for (int row = 0; row < rows; row++, taps++, target += target_stride) {
        const uint8_t *first = source + taps->first * source_stride;
        /* A constant count unrolls the taps and keeps their weights in registers. */
#define BLEND(count) blend_row(first, source_stride, taps->weights, count, bytes, target)
        if (taps->count == 2)
            BLEND(2);
        else if (taps->count == 3)
            BLEND(3);
        else if (taps->count == 4)
            BLEND(4);
        else
            BLEND(taps->count);
    }
}

/* 8 columns at a time, so that the rows fit x86's 16 registers. */
static void transpose_wasm(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                           uint8_t *target, ptrdiff_t target_stride) {
    for (int y = 0; y < rows; y += 16)
        for (int x = 0; x < columns; x += 8) {
            const uint8_t *in = source + y * source_stride + x;
            v128_t v[8], zipped[8];
            UNROLL for (int i = 0; i < 8; i++) v[i] =
                zip8(wasm_v128_load64_zero(in + i * source_stride),
                     wasm_v128_load64_zero(in + (i + 8) * source_stride), 0);
            UNROLL for (int pass = 0; pass < 3; pass++) {
                UNROLL for (int i = 0; i < 8; i++) zipped[i] = zip8(v[i / 2], v[i / 2 + 4], i % 2);
                UNROLL for (int i = 0; i < 8; i++) v[i] = zipped[i];
            }
            UNROLL for (int i = 0; i < 8; i++) store(target + (x + i) * target_stride + y, v[i]);
        }
}

/* Over four rows, the running totals of a running total weigh 4 3 2 1. Twice that, less the
 * total, weighs 7 5 3 1. */
static void pool_band_wasm(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                           uint16_t *pooled, ptrdiff_t pitch) {
    for (int x = 0; x < columns; x += 8) {
        v128_t total[DIRECTIONS] = {0}, totals[DIRECTIONS] = {0};
        UNROLL for (int row = 1; row <= 4; row++) {
            const uint8_t *at = pixels + row * stride + x + 1;
            v128_t left = wasm_u16x8_load8x8(at - 1), right = wasm_u16x8_load8x8(at + 1);
            v128_t above = wasm_u16x8_load8x8(at - stride), below = wasm_u16x8_load8x8(at + stride);
            v128_t east = excess16(right, left), west = excess16(left, right);
            v128_t south = excess16(below, above), north = excess16(above, below);
            v128_t gx = wasm_v128_or(east, west), gy = wasm_v128_or(south, north);
            v128_t part[DIRECTIONS] = {excess16(east, gy),  wasm_i16x8_min(east, south),
                                       excess16(south, gx), wasm_i16x8_min(west, south),
                                       excess16(west, gy),  wasm_i16x8_min(west, north),
                                       excess16(north, gx), wasm_i16x8_min(east, north)};
            UNROLL for (int d = 0; d < DIRECTIONS; d++) {
                total[d] = add16(total[d], part[d]);
                totals[d] = add16(totals[d], total[d]);
            }
        }
        UNROLL for (int d = 0; d < DIRECTIONS; d++) {
            v128_t down = wasm_i16x8_sub(add16(totals[d], totals[d]), total[d]);
            store(pooled + d * pitch + x, add16(load(rising + d * pitch + x), down));
            store(rising + d * pitch + x, wasm_i16x8_sub(wasm_i16x8_shl(total[d], 3), down));
        }
    }
}

/* Two partial sums for each of 2 cells. The gain rides on the weights. */
INLINE v128_t pool_two(const uint16_t *at, int64_t gain) {
    return add32(wasm_i32x4_dot_i16x8(load(at), wasm_i64x2_splat(0x0007000500030001 * gain)),
                 wasm_i32x4_dot_i16x8(load(at + 4), wasm_i64x2_splat(0x0001000300050007 * gain)));
}

/* Truncating a float is slow on x86. The root of n + 1/2 is never whole, so adding 2^23 - 1/2
 * rounds it down into the low bits. */
static void finish_cells_wasm(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                              uint8_t *cells) {
    const v128_t most = wasm_i32x4_splat(CELL_MAX * CELL_MAX - floor);
    const v128_t raised = wasm_f32x4_splat((float)floor + 0.5f);
    for (int x = 0; x < count; x += 4) {
        v128_t packed[2] = {0};
        UNROLL for (int d = 0; d < DIRECTIONS; d++) {
            const uint16_t *at = pooled + d * pitch + 4 * x;
            int gain = d & 1 ? DIAGONAL_GAIN : AXIS_GAIN;
            v128_t sum = add_neighbours32(pool_two(at, gain), pool_two(at + 8, gain));
            v128_t square = wasm_f32x4_convert_i32x4(wasm_i32x4_min(wasm_i32x4_shr(sum, 8), most));
            v128_t root = wasm_f32x4_add(wasm_f32x4_sqrt(wasm_f32x4_add(square, raised)),
                                         wasm_f32x4_splat(0x1p23f - 0.5f));
            packed[d / 4] =
                wasm_v128_or(wasm_u32x4_shr(packed[d / 4], 8), wasm_i32x4_shl(root, 24));
        }
        store(cells + x * DIRECTIONS, zip32(packed[0], packed[1], 0));
        store(cells + x * DIRECTIONS + 16, zip32(packed[0], packed[1], 1));
    }
}

/* The ways to multiply 4 outputs' weights by a group of 4 bytes. */
typedef enum {
    WIDENED, /* even and odd bytes apart, as 16-bit numbers */
    PAIRS,   /* two sums of 16 bits for each output: one instruction on x86 */
    QUADS    /* one sum of 32 bits: one instruction on ARM */
} Dot;

/* The one for sums that must not wrap. */
#if defined(__wasm_relaxed_simd__)
#define WHOLE QUADS
#else
#define WHOLE WIDENED
#endif

/* Gives `weights` as `dot` reads them: WIDENED takes two vectors of `room` for each. */
INLINE const int8_t *prepared(Dot dot, const int8_t *weights, int bytes, v128_t *room) {
    if (dot != WIDENED)
        return weights;
    UNROLL_4 for (int i = 0; i < bytes / 16; i++) {
        v128_t both = load(weights + 16 * i);
        room[2 * i] = wasm_i16x8_shr(wasm_i16x8_shl(both, 8), 8);
        room[2 * i + 1] = wasm_i16x8_shr(both, 8);
    }
    return (const int8_t *)room;
}

INLINE v128_t add_products(Dot dot, v128_t sum, const int8_t *weights, int vector, v128_t group) {
#if defined(__wasm_relaxed_simd__)
    if (dot == PAIRS)
        return add16(sum, wasm_i16x8_relaxed_dot_i8x16_i7x16(load(weights + 16 * vector), group));
    if (dot == QUADS)
        return wasm_i32x4_relaxed_dot_i8x16_i7x16_add(load(weights + 16 * vector), group, sum);
#endif
    (void)dot;
    v128_t even = wasm_v128_and(group, wasm_i16x8_splat(255)), odd = wasm_u16x8_shr(group, 8);
    return add32(sum, add32(wasm_i32x4_dot_i16x8(load(weights + 32 * vector), even),
                            wasm_i32x4_dot_i16x8(load(weights + 32 * vector + 16), odd)));
}

/* The low 16 bits of eight outputs' sums, in the order 0 4 1 5 2 6 3 7. */
INLINE v128_t wrapped(Dot dot, v128_t a, v128_t b) {
    v128_t low = dot == PAIRS ? add16(a, wasm_u32x4_shr(a, 16)) : a;
    v128_t high = dot == PAIRS ? add16(b, wasm_i32x4_shl(b, 16)) : wasm_i32x4_shl(b, 16);
    return wasm_i16x8_shuffle(low, high, 0, 9, 2, 11, 4, 13, 6, 15);
}

INLINE v128_t in_wrapped_order(const int16_t *eight) {
    return zip16(wasm_v128_load64_zero(eight), wasm_v128_load64_zero(eight + 4), 0);
}

INLINE void project(Dot dot, const uint8_t *cells, ptrdiff_t stride, int count,
                    const int8_t *projection, const int16_t *biases, uint8_t *blocks) {
    v128_t room[PROJECTION_BYTES / 8], bias = in_wrapped_order(biases);
    const int8_t *weights = prepared(dot, projection, PROJECTION_BYTES, room);
    for (int next = 0; next < count; next += 2) {
        int x = min_int(next, count - 2) * DIRECTIONS;
        v128_t sums[4] = {0}, two[2];
        UNROLL for (int g = 0; g < 8; g++) UNROLL for (int k = 0; k < 4; k++) sums[k] =
            add_products(dot, sums[k], weights, 2 * g + k % 2,
                         wasm_v128_load32_splat(cells + x + k / 2 * DIRECTIONS + g / 4 * stride +
                                                g % 4 * 4));
        UNROLL for (int k = 0; k < 2; k++) two[k] = wasm_i16x8_shr(
            add16(wrapped(dot, sums[2 * k], sums[2 * k + 1]), bias), PROJECTION_BITS);
        v128_t bytes = wasm_i8x16_max(wasm_i8x16_narrow_i16x8(two[0], two[1]), wasm_i8x16_splat(0));
        store(blocks + x, wasm_i8x16_shuffle(bytes, bytes, 0, 2, 4, 6, 1, 3, 5, 7, 8, 10, 12, 14, 9,
                                             11, 13, 15));
    }
}

/* Two descriptors share each load of the weights. The loop over blocks stays a loop, or browsers
 * would load everything first and spill it. */
INLINE void descend(Dot dot, const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,
                    int count, const int8_t *node, const int16_t *biases, uint8_t *children) {
    v128_t room[NODE_BYTES / 8], bias[2] = {in_wrapped_order(biases), in_wrapped_order(biases + 8)};
    const int8_t *weights = prepared(dot, node, NODE_BYTES, room);
    for (int next = 0; next < count; next += 2) {
        int i = min_int(next, count - 2);
        v128_t sums[2][4] = {0}, keys[2];
        const uint8_t *at[2] = {blocks + offsets[i], blocks + offsets[i + 1]};
        LOOP for (int block = 0; block < 4; block++) UNROLL for (int g = 0; g < 2; g++)
            UNROLL for (int k = 0; k < 8; k++) sums[k % 2][k / 2] = add_products(
                dot, sums[k % 2][k / 2], weights, 8 * block + 4 * g + k / 2,
                wasm_v128_load32_splat(at[k % 2] + block_offset(block, stride) + 4 * g));
        UNROLL for (int k = 0; k < 2; k++) {
            v128_t halves[2];
            UNROLL for (int h = 0; h < 2; h++) halves[h] = wasm_v128_or(
                wasm_v128_and(add16(wrapped(dot, sums[k][2 * h], sums[k][2 * h + 1]), bias[h]),
                              wasm_i16x8_splat(~15)),
                add16(wasm_i16x8_const(0, 4, 1, 5, 2, 6, 3, 7), wasm_i16x8_splat(8 * h)));
            keys[k] = wasm_i16x8_max(halves[0], halves[1]);
        }
        v128_t best = wasm_i16x8_max(zip16(keys[0], keys[1], 0), zip16(keys[0], keys[1], 1));
        best = wasm_i16x8_max(best, zip64(best, best, 1));
        int both = wasm_i32x4_extract_lane(wasm_i16x8_max(best, wasm_u64x2_shr(best, 32)), 0);
        children[i] = both & 15, children[i + 1] = both >> 16 & 15;
    }
}

/* Two windows share each load of the weights. A last odd one is done twice. */
static void convolve_wasm(const uint8_t *source, int step, int count, const Filters *given,
                          uint8_t *target) {
    const Filters filters = *given;
    for (int i = 0; i < count; i += 2) {
        int windows[2] = {i, min_int(i + 1, count - 1)};
        v128_t sums[2][4], room[8];
        UNROLL for (int q = 0; q < 4; q++) sums[0][q] = sums[1][q] = load(filters.biases + 4 * q);
        LOOP for (int g = 0; g < filters.groups; g++) {
            const int8_t *weights =
                prepared(WHOLE, filters.weights + g * 4 * FILTERS, 4 * FILTERS, room);
            UNROLL for (int k = 0; k < 8; k++) sums[k % 2][k / 2] = add_products(
                WHOLE, sums[k % 2][k / 2], weights, k / 2,
                wasm_v128_load32_splat(source + windows[k % 2] * step + filters.offsets[g]));
        }
        UNROLL for (int k = 0; k < 2; k++) {
            UNROLL for (int q = 0; q < 4; q++) sums[k][q] =
                wasm_i32x4_shr(sums[k][q], filters.shift);
            v128_t bytes = wasm_i8x16_narrow_i16x8(wasm_i16x8_narrow_i32x4(sums[k][0], sums[k][1]),
                                                   wasm_i16x8_narrow_i32x4(sums[k][2], sums[k][3]));
            store(target + windows[k] * FILTERS, wasm_i8x16_max(bytes, wasm_i8x16_splat(0)));
        }
    }
}

/* Two cells add bytewise without a carry. */
static void sum_cells_wasm(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums) {
    for (int x = 0; x < count; x += 8) {
        v128_t halves[4];
        UNROLL for (int k = 0; k < 4; k++) {
            const uint8_t *at = cells + (x + 2 * k) * DIRECTIONS;
            v128_t upper = wasm_i8x16_add(load(at), load(at + stride));
            v128_t lower = wasm_i8x16_add(load(at + 2 * stride), load(at + 3 * stride));
            halves[k] = wasm_i32x4_extadd_pairwise_i16x8(add16(
                wasm_u16x8_extadd_pairwise_u8x16(upper), wasm_u16x8_extadd_pairwise_u8x16(lower)));
        }
        store(sums + x, wasm_i16x8_narrow_i32x4(add_neighbours32(halves[0], halves[1]),
                                                add_neighbours32(halves[2], halves[3])));
    }
}

static void lbp_wasm(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (int x = 0; x < count; x += 16) {
        v128_t limit =
            wasm_u8x16_add_sat(load(pixels + stride + x + 1), wasm_i8x16_splat(LBP_MARGIN));
        v128_t word = wasm_i8x16_splat(0);
        UNROLL for (int bit = 7; bit >= 0; bit--) {
            v128_t excess = wasm_u8x16_sub_sat(load(pixels + x + neighbour(bit, stride)), limit);
            word = wasm_v128_or(wasm_u8x16_add_sat(word, word),
                                wasm_u8x16_min(excess, wasm_i8x16_splat(1)));
        }
        store(words + x, wasm_u16x8_extend_low_u8x16(word));
        store(words + x + 8, wasm_u16x8_extend_high_u8x16(word));
    }
}

/* For each mask of 4 bits, the lanes of those that are set. */
static const uint8_t LANES[16][4] = {{0},    {0},       {1},       {0, 1},      {2},    {0, 2},
                                     {1, 2}, {0, 1, 2}, {3},       {0, 3},      {1, 3}, {0, 1, 3},
                                     {2, 3}, {0, 2, 3}, {1, 2, 3}, {0, 1, 2, 3}};

static int collect_wasm(const uint32_t *counts, int count, uint32_t first, float unit,
                        uint32_t *bins, float *values) {
    v128_t bin = wasm_u32x4_splat(first), lanes[16], bytes[16];
    for (int mask = 0; mask < 16; mask++) {
        lanes[mask] = wasm_u32x4_extend_low_u16x8(
            wasm_u16x8_extend_low_u8x16(wasm_v128_load32_zero(LANES[mask])));
        bytes[mask] = add32(wasm_i32x4_mul(lanes[mask], wasm_i32x4_splat(0x04040404)),
                            wasm_i32x4_splat(0x03020100));
    }
    int found = 0;
    for (int i = 0; i < count; i += 4, bin = add32(bin, wasm_i32x4_splat(4))) {
        v128_t four = load(counts + i);
        unsigned mask = wasm_i32x4_bitmask(wasm_i32x4_neg(four));
        v128_t kept = wasm_f32x4_convert_i32x4(wasm_i8x16_swizzle(four, bytes[mask]));
        store(bins + found, add32(bin, lanes[mask]));
        store(values + found, wasm_f32x4_mul(kept, wasm_f32x4_splat(unit)));
        found += __builtin_popcount(mask);
    }
    return found;
}

INLINE void score_lanes(Term term, const uint32_t *bins, const float *values, int count,
                        const uint16_t *weights, int classes, const float *scales, float *sums) {
    const v128_t sign = wasm_f32x4_splat(-0.0f), scale = load(scales);
    v128_t sum = wasm_f32x4_splat(0);
    for (int i = 0; i < count; i++) {
        /* As from_half: the sign is extended, and its copies are masked off. */
        v128_t bits = wasm_i32x4_shl(wasm_i32x4_load16x4(weights + (size_t)bins[i] * classes), 13);
        v128_t w = wasm_v128_and(bits, wasm_u32x4_splat(0x8fffe000));
        w = wasm_f32x4_mul(wasm_f32x4_mul(w, wasm_f32x4_splat(0x1p112f)), scale);
        v128_t x = wasm_v128_load32_splat(values + i), size = wasm_v128_andnot(w, sign);
        v128_t part = wasm_f32x4_mul(x, w);
        if (term == TERM_CHI2)
            part = wasm_f32x4_div(part, wasm_f32x4_add(x, size));
        else if (term == TERM_INTERSECTION)
            part = wasm_v128_or(wasm_f32x4_pmin(x, size), wasm_v128_and(sign, w));
        sum = wasm_f32x4_add(sum, part);
    }
    store(sums, sum);
}

static void score_wasm(Term term, const uint32_t *bins, const float *values, int count,
                       const uint16_t *weights, int classes, const float *scales, float *sums) {
    for (int c = 0; c < classes; c += 4)
        if (term == TERM_CHI2)
            score_lanes(TERM_CHI2, bins, values, count, weights + c, classes, scales + c, sums + c);
        else
            score_lanes(term, bins, values, count, weights + c, classes, scales + c, sums + c);
}

#define DEFINE_SET(set, dot)                                                                       \
    static void project_##set(const uint8_t *cells, ptrdiff_t stride, int count,                   \
                              const int8_t *projection, const int16_t *biases, uint8_t *blocks) {  \
        project(dot, cells, stride, count, projection, biases, blocks);                            \
    }                                                                                              \
    static void descend_##set(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,     \
                              int count, const int8_t *node, const int16_t *biases,                \
                              uint8_t *children) {                                                 \
        descend(dot, blocks, stride, offsets, count, node, biases, children);                      \
    }                                                                                              \
    static const Kernels set = {                                                                   \
        .name = #set,                                                                              \
        .blend = blend_wasm,                                                                       \
        .transpose = transpose_wasm,                                                               \
        .pool_band = pool_band_wasm,                                                               \
        .finish_cells = finish_cells_wasm,                                                         \
        .project = project_##set,                                                                  \
        .descend = descend_##set,                                                                  \
        .sum_cells = sum_cells_wasm,                                                               \
        .lbp = lbp_wasm,                                                                           \
        .collect = collect_wasm,                                                                   \
        .score = score_wasm,                                                                       \
        .convolve = convolve_wasm,                                                                 \
    }

#if defined(__wasm_relaxed_simd__)
DEFINE_SET(relaxed16, PAIRS);
DEFINE_SET(relaxed32, QUADS);

/* The CPU shows in the case that the standard leaves open: x86 takes a byte above 127 as unsigned,
 * and ARM as signed. */
int nsvm_kernels_wasm(const Kernels **sets) {
    volatile int8_t byte = -1;
    v128_t product =
        wasm_i16x8_relaxed_dot_i8x16_i7x16(wasm_i8x16_splat(1), wasm_i8x16_splat(byte));
    int is_x86 = wasm_i16x8_extract_lane(product, 0) > 0;
    sets[!is_x86] = &relaxed16, sets[is_x86] = &relaxed32;
    return 2;
}
#else
DEFINE_SET(simd128, WIDENED);

int nsvm_kernels_wasm(const Kernels **sets) {
    sets[0] = &simd128;
    return 1;
}
#endif
#endif
