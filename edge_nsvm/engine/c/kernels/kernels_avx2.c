/* AVX2. Byte products come from maddubs, whose pair sums saturate at 32767. */
#include "kernels.h"

#if defined(NSVM_X86)
#include "set_bits.h"

#include <immintrin.h>

#define AVX2 __attribute__((target("avx2,f16c,popcnt")))

AVX2 INLINE __m256i load(const void *at) { return _mm256_loadu_si256(at); }
AVX2 INLINE void store(void *at, __m256i value) { _mm256_storeu_si256(at, value); }
AVX2 INLINE __m256i byte_pairs(int first, int second) {
    return _mm256_set1_epi16((short)(first | second << 8));
}

/* Two rows at a time. Weights reach 128, which a signed byte holds only as -128, so sums are
 * negative until they are rounded. */
AVX2 INLINE __m256i two_weights(const uint8_t *weights, int tap, int count) {
    uint16_t two = weights[tap];
    if (tap + 1 < count)
        memcpy(&two, weights + tap, sizeof two);
    return _mm256_sub_epi8(_mm256_setzero_si256(), _mm256_set1_epi16((short)two));
}

AVX2 INLINE void blend_vector(const uint8_t *at, ptrdiff_t stride, const uint8_t *weights,
                              int count, uint8_t *restrict target) {
    const __m256i one = _mm256_set1_epi16(-(1 << (15 - BLEND_BITS)));
    __m256i low = _mm256_setzero_si256(), high = low;
    for (int tap = 0; tap < count; tap += 2) {
        __m256i a = load(at + tap * stride), b = load(at + min_int(tap + 1, count - 1) * stride);
        __m256i w = two_weights(weights, tap, count);
        __asm__("" : "+x"(a), "+x"(b)); /* or GCC loads each twice */
        low = _mm256_add_epi16(low, _mm256_maddubs_epi16(_mm256_unpacklo_epi8(a, b), w));
        high = _mm256_add_epi16(high, _mm256_maddubs_epi16(_mm256_unpackhi_epi8(a, b), w));
    }
    store(target,
          _mm256_packus_epi16(_mm256_mulhrs_epi16(low, one), _mm256_mulhrs_epi16(high, one)));
}

AVX2 INLINE void blend_row(const uint8_t *first, ptrdiff_t stride, const uint8_t *restrict weights,
                           int count, ptrdiff_t bytes, uint8_t *restrict target) {
    ptrdiff_t x = 0;
    for (; x + 64 <= bytes; x += 64) {
        /* A frame is seldom in the cache, and the hardware's prefetch stops at each page. */
        for (int tap = 0; bytes > 96 && tap < max_int(count - 1, 1); tap++)
            PREFETCH(first, (count + tap) * stride + x);
        blend_vector(first + x, stride, weights, count, target + x);
        blend_vector(first + x + 32, stride, weights, count, target + x + 32);
    }
    for (; x < bytes; x += 32) {
        x = x < bytes - 32 ? x : bytes - 32;
        blend_vector(first + x, stride, weights, count, target + x);
    }
}

AVX2 INLINE void blend_rows(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps,
                            int rows, int bytes, uint8_t *target, ptrdiff_t target_stride) {
    for (const Taps *end = taps + rows; taps < end; taps++, target += target_stride) {
        const uint8_t *first = source + taps->first * source_stride;
        /* A constant count unrolls the taps and keeps their weights in registers. */
#define BLEND(count) blend_row(first, source_stride, taps->weights, count, bytes, target)
        if (taps->count == 3)
            BLEND(3);
        else if (taps->count == 4)
            BLEND(4);
        else if (taps->count == 2)
            BLEND(2);
        else if (taps->count == 5)
            BLEND(5);
        else if (taps->count == 6)
            BLEND(6);
        else
            BLEND(taps->count);
    }
}

AVX2 DEFINE_BLEND(blend_avx2, blend_rows)

/* 16 x 16 bytes in 8 registers: rows i and i + 8 share one. */
AVX2 static void transpose_avx2(const uint8_t *source, ptrdiff_t source_stride, int rows,
                                int columns, uint8_t *target, ptrdiff_t target_stride) {
    for (int x = 0; x < columns; x += 16)
        for (int y = 0; y < rows; y += 16) {
            const uint8_t *in = source + y * source_stride + x;
            uint8_t *out = target + x * target_stride + y;
            __m256i v[8], zipped[8];
            UNROLL for (int i = 0; i < 8; i++) v[i] =
                _mm256_loadu2_m128i((const __m128i *)(in + (i + 8) * source_stride),
                                    (const __m128i *)(in + i * source_stride));
            UNROLL for (int pass = 0; pass < 3; pass++) {
                UNROLL for (int i = 0; i < 4; i++) {
                    zipped[2 * i] = _mm256_unpacklo_epi8(v[i], v[i + 4]);
                    zipped[2 * i + 1] = _mm256_unpackhi_epi8(v[i], v[i + 4]);
                }
                UNROLL for (int i = 0; i < 8; i++) v[i] = zipped[i];
            }
            UNROLL for (int i = 0; i < 8; i++) _mm256_storeu2_m128i(
                (__m128i *)(out + (2 * i + 1) * target_stride),
                (__m128i *)(out + 2 * i * target_stride), _mm256_permute4x64_epi64(v[i], 0xD8));
        }
}

/* 16 pixels of two rows, interleaved. */
AVX2 INLINE __m256i two_rows(const uint8_t *at, ptrdiff_t stride) {
    __m256i upper = _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)at));
    __m256i lower = _mm256_cvtepu8_epi16(_mm_loadu_si128((const __m128i *)(at + stride)));
    return _mm256_or_si256(upper, _mm256_slli_epi16(lower, 8));
}

AVX2 INLINE void split(const uint8_t *at, ptrdiff_t stride, __m256i part[DIRECTIONS]) {
    __m256i left = two_rows(at - 1, stride), right = two_rows(at + 1, stride);
    __m256i above = two_rows(at - stride, stride), below = two_rows(at + stride, stride);
    __m256i east = _mm256_subs_epu8(right, left), west = _mm256_subs_epu8(left, right);
    __m256i south = _mm256_subs_epu8(below, above), north = _mm256_subs_epu8(above, below);
    __m256i gx = _mm256_or_si256(east, west), gy = _mm256_or_si256(south, north);
    part[0] = _mm256_subs_epu8(east, gy);
    part[1] = _mm256_min_epu8(east, south);
    part[2] = _mm256_subs_epu8(south, gx);
    part[3] = _mm256_min_epu8(west, south);
    part[4] = _mm256_subs_epu8(west, gy);
    part[5] = _mm256_min_epu8(west, north);
    part[6] = _mm256_subs_epu8(north, gx);
    part[7] = _mm256_min_epu8(east, north);
}

AVX2 static void pool_band_avx2(const uint8_t *pixels, ptrdiff_t stride, int columns,
                                uint16_t *rising, uint16_t *pooled, ptrdiff_t pitch) {
    for (int x = 0; x < columns; x += 16) {
        __m256i top[DIRECTIONS], bottom[DIRECTIONS];
        split(pixels + stride + x + 1, stride, top);
        split(pixels + 3 * stride + x + 1, stride, bottom);
        UNROLL for (int d = 0; d < DIRECTIONS; d++) {
            __m256i up = _mm256_add_epi16(_mm256_maddubs_epi16(top[d], byte_pairs(1, 3)),
                                          _mm256_maddubs_epi16(bottom[d], byte_pairs(5, 7)));
            __m256i down = _mm256_add_epi16(_mm256_maddubs_epi16(top[d], byte_pairs(7, 5)),
                                            _mm256_maddubs_epi16(bottom[d], byte_pairs(3, 1)));
            store(pooled + d * pitch + x, _mm256_add_epi16(load(rising + d * pitch + x), down));
            store(rising + d * pitch + x, up);
        }
    }
}

/* Two partial sums for each of 4 cells. The gain rides on the weights. */
AVX2 INLINE __m256i pool_four(const uint16_t *at, int64_t gain) {
    return _mm256_add_epi32(
        _mm256_madd_epi16(load(at), _mm256_set1_epi64x(0x0007000500030001 * gain)),
        _mm256_madd_epi16(load(at + 4), _mm256_set1_epi64x(0x0001000300050007 * gain)));
}

AVX2 static void finish_cells_avx2(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                                   uint8_t *cells) {
    for (int x = 0; x < count; x += 8) {
        __m256i packed[2] = {_mm256_setzero_si256(), _mm256_setzero_si256()};
        UNROLL for (int d = 0; d < DIRECTIONS; d++) {
            const uint16_t *at = pooled + d * pitch + 4 * x;
            int gain = d & 1 ? DIAGONAL_GAIN : AXIS_GAIN;
            /* hadd leaves the cells in the order 0 1 4 5 2 3 6 7, which the unpacks undo. */
            __m256i sum = _mm256_hadd_epi32(pool_four(at, gain), pool_four(at + 16, gain));
            __m256i square = _mm256_add_epi32(_mm256_srli_epi32(sum, 8), _mm256_set1_epi32(floor));
            __m256i root = _mm256_cvttps_epi32(_mm256_sqrt_ps(_mm256_cvtepi32_ps(square)));
            root = _mm256_min_epi32(root, _mm256_set1_epi32(CELL_MAX));
            packed[d / 4] = _mm256_or_si256(packed[d / 4], _mm256_slli_epi32(root, d % 4 * 8));
        }
        store(cells + x * DIRECTIONS, _mm256_unpacklo_epi32(packed[0], packed[1]));
        store(cells + x * DIRECTIONS + 32, _mm256_unpackhi_epi32(packed[0], packed[1]));
    }
}

AVX2 INLINE __m256i four_bytes(const uint8_t *at) {
    int32_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return _mm256_set1_epi32(bytes);
}

/* Two partial sums for each component. A pair of products cannot saturate: 2 * 127 * 128 < 2^15. */
AVX2 INLINE __m256i dot_halves(const __m256i groups[8], const int8_t *weights) {
    __m256i sum = _mm256_maddubs_epi16(groups[0], load(weights));
    UNROLL for (int g = 1; g < 8; g++) {
        sum = _mm256_add_epi16(sum, _mm256_maddubs_epi16(groups[g], load(weights + 32 * g)));
        __asm__("" : "+x"(sum)); /* or GCC does every product first, and spills them */
    }
    return sum;
}

AVX2 static void project_avx2(const uint8_t *cells, ptrdiff_t stride, int count,
                              const int8_t *projection, const int16_t *biases, uint8_t *blocks) {
    const __m256i bias = _mm256_permute4x64_epi64(
        _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)biases)), 0x50);
    for (int next = 0; next < count; next += 2) {
        int x = min_int(next, count - 2) * DIRECTIONS;
        __m256i halves[2], groups[8];
        UNROLL for (int k = 0; k < 2; k++) {
            UNROLL for (int g = 0; g < 8; g++) groups[g] =
                four_bytes(cells + x + k * DIRECTIONS + g / 4 * stride + g % 4 * 4);
            halves[k] = dot_halves(groups, projection);
        }
        /* The low lane has components 0 to 3 of both blocks, and the high lane 4 to 7. */
        __m256i sums = _mm256_add_epi16(_mm256_hadd_epi16(halves[0], halves[1]), bias);
        sums = _mm256_srai_epi16(sums, PROJECTION_BITS);
        sums = _mm256_max_epi8(_mm256_packs_epi16(sums, sums), _mm256_setzero_si256());
        _mm_storeu_si128(
            (__m128i *)(blocks + x),
            _mm_unpacklo_epi32(_mm256_castsi256_si128(sums), _mm256_extracti128_si256(sums, 1)));
    }
}

AVX2 static void descend_avx2(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,
                              int count, const int8_t *node, const int16_t *biases,
                              uint8_t *children) {
    /* hadd leaves the children in this order. */
    const __m256i names = _mm256_setr_epi16(0, 1, 2, 3, 8, 9, 10, 11, 4, 5, 6, 7, 12, 13, 14, 15);
    const __m256i bias = _mm256_permute4x64_epi64(load(biases), 0xD8);
    for (int next = 0; next < count; next += 4) {
        int i = min_int(next, count - 4);
        const uint8_t *at[4];
        __m256i keys[4], halves[4][2];
        UNROLL for (int k = 0; k < 4; k++) at[k] = blocks + offsets[i + k];
        __asm__ volatile("" : "+r"(node)); /* or GCC copies the node to the stack */
        /* Loads are the limit, so each of the node's serves four descriptors. */
        UNROLL for (int g = 0; g < 8; g++) {
            __m256i weights[2] = {load(node + 64 * g), load(node + 64 * g + 32)};
            __asm__ volatile("" : "+x"(weights[0]), "+x"(weights[1]));
            UNROLL for (int k = 0; k < 4; k++) {
                __m256i group = four_bytes(at[k] + block_offset(g / 2, stride) + g % 2 * 4);
                UNROLL for (int h = 0; h < 2; h++) {
                    __m256i products = _mm256_maddubs_epi16(group, weights[h]);
                    halves[k][h] = g ? _mm256_add_epi16(halves[k][h], products) : products;
                    __asm__ volatile("" : "+x"(halves[k][h]));
                }
            }
        }
        UNROLL for (int k = 0; k < 4; k++) {
            __m256i sums = _mm256_hadd_epi16(halves[k][0], halves[k][1]);
            sums = _mm256_and_si256(_mm256_add_epi16(sums, bias), _mm256_set1_epi16(~15));
            keys[k] = _mm256_or_si256(sums, names);
        }
        UNROLL for (int k = 0; k < 4; k += 2) keys[k] =
            _mm256_max_epi16(_mm256_unpacklo_epi16(keys[k], keys[k + 1]),
                             _mm256_unpackhi_epi16(keys[k], keys[k + 1]));
        __m256i all = _mm256_max_epi16(_mm256_unpacklo_epi32(keys[0], keys[2]),
                                       _mm256_unpackhi_epi32(keys[0], keys[2]));
        __m128i best = _mm_max_epi16(_mm256_castsi256_si128(all), _mm256_extracti128_si256(all, 1));
        best = _mm_max_epi16(best, _mm_unpackhi_epi64(best, best));
        int32_t four =
            _mm_cvtsi128_si32(_mm_shuffle_epi8(best, _mm_set1_epi32(0x06040200))) & 0x0F0F0F0F;
        memcpy(children + i, &four, sizeof four);
    }
}

AVX2 static void sum_cells_avx2(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums) {
    const __m256i zero = _mm256_setzero_si256();
    for (int x = 0; x < count; x += 8) {
        __m256i four[2] = {zero, zero};
        UNROLL for (int k = 0; k < 8; k++) four[k / 4] = _mm256_add_epi64(
            four[k / 4],
            _mm256_sad_epu8(load(cells + k % 4 * stride + (x + k / 4 * 4) * DIRECTIONS), zero));
        __m256i eight = _mm256_permute4x64_epi64(_mm256_packus_epi32(four[0], four[1]), 0xD8);
        _mm_storeu_si128(
            (__m128i *)(sums + x),
            _mm_packus_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1)));
    }
}

AVX2 static void lbp_avx2(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (int x = 0; x < count; x += 32) {
        __m256i limit =
            _mm256_adds_epu8(load(pixels + stride + x + 1), _mm256_set1_epi8(LBP_MARGIN));
        __m256i word = _mm256_setzero_si256();
        UNROLL for (int bit = 7; bit >= 0; bit--) {
            __m256i excess = _mm256_subs_epu8(load(pixels + x + neighbour(bit, stride)), limit);
            word = _mm256_or_si256(_mm256_add_epi8(word, word),
                                   _mm256_min_epu8(excess, _mm256_set1_epi8(1)));
        }
        store(words + x, _mm256_cvtepu8_epi16(_mm256_castsi256_si128(word)));
        store(words + x + 16, _mm256_cvtepu8_epi16(_mm256_extracti128_si256(word, 1)));
    }
}

AVX2 static int collect_avx2(const uint32_t *counts, int count, uint32_t first, float unit,
                             uint32_t *bins, float *values) {
    __m256i bin = _mm256_set1_epi32((int)first);
    size_t found = 0;
    for (int i = 0; i < count; i += 8, bin = _mm256_add_epi32(bin, _mm256_set1_epi32(8))) {
        __m256i eight = load(counts + i),
                filled = _mm256_cmpgt_epi32(eight, _mm256_setzero_si256());
        unsigned mask = (unsigned)_mm256_movemask_ps(_mm256_castsi256_ps(filled));
        __m256i places = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&SET_BITS[mask]));
        __m256 kept = _mm256_cvtepi32_ps(_mm256_permutevar8x32_epi32(eight, places));
        store(bins + found, _mm256_add_epi32(bin, places));
        _mm256_storeu_ps(values + found, _mm256_mul_ps(kept, _mm256_set1_ps(unit)));
        found += (size_t)__builtin_popcount(mask);
    }
    return (int)found;
}

AVX2 INLINE void score_lanes(Term term, int vectors, const uint32_t *bins, const float *values,
                             int count, const uint16_t *weights, int classes, const float *scales,
                             float *sums) {
    enum { AHEAD = 64 }; /* The frame has pushed the weights out of the cache. */
    const __m256 sign = _mm256_set1_ps(-0.0f);
    __m256 sum[2] = {_mm256_setzero_ps(), _mm256_setzero_ps()};
    for (int i = 0; i < count; i++) {
        const __m128i *row = (const __m128i *)(weights + (size_t)bins[i] * classes);
        if (vectors > 1)
            __builtin_prefetch(weights + (size_t)bins[min_int(i + AHEAD, count - 1)] * classes + 8);
        UNROLL for (int k = 0; k < vectors; k++) {
            __m256 w = _mm256_cvtph_ps(_mm_loadu_si128(row + k)) * _mm256_loadu_ps(scales + 8 * k);
            __m256 x = _mm256_set1_ps(values[i]), size = _mm256_andnot_ps(sign, w);
            if (term == TERM_INTERSECTION)
                sum[k] += _mm256_or_ps(_mm256_min_ps(x, size), _mm256_and_ps(sign, w));
            else
                sum[k] += term == TERM_CHI2 ? x * w / (x + size) : x * w;
        }
    }
    UNROLL for (int k = 0; k < vectors; k++) _mm256_storeu_ps(sums + 8 * k, sum[k]);
}

AVX2 static void score_avx2(Term term, const uint32_t *bins, const float *values, int count,
                            const uint16_t *weights, int classes, const float *scales,
                            float *sums) {
#define SCORE(term, vectors)                                                                       \
    score_lanes(term, vectors, bins, values, count, weights + c, classes, scales + c, sums + c)
    for (int c = 0; c < classes; c += 8)
        if (term == TERM_CHI2 && classes - c > 8)
            SCORE(TERM_CHI2, 2), c += 8;
        else if (term == TERM_CHI2)
            SCORE(TERM_CHI2, 1);
        else
            SCORE(term, 1);
}

#define SET(set, descent)                                                                          \
    const Kernels nsvm_kernels_##set = {                                                           \
        .name = #set,                                                                              \
        .blend = blend_avx2,                                                                       \
        .transpose = transpose_avx2,                                                               \
        .pool_band = pool_band_avx2,                                                               \
        .finish_cells = finish_cells_avx2,                                                         \
        .project = project_avx2,                                                                   \
        .descend = descent,                                                                        \
        .sum_cells = sum_cells_avx2,                                                               \
        .lbp = lbp_avx2,                                                                           \
        .collect = collect_avx2,                                                                   \
        .score = score_avx2,                                                                       \
        .convolve = nsvm_convolve_avx2,                                                            \
    }
SET(avx2, descend_avx2);
SET(avx512vnni, nsvm_descend_avx512vnni);
#endif
