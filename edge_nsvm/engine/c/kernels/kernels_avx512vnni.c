/* AVX-512, where it pays: wide blends, more than 8 classes, and above all words.
 * One vpdpbusd does 4 bytes against all 16 children.
 * Its latency is 4 to 5 cycles, so four descriptors go down together on two chains each. */
#include "kernels.h"

#if defined(NSVM_X86)
#include <immintrin.h>

#define VNNI __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))

/* As in kernels_avx2.c, a cache line at a time. */
VNNI INLINE void blend_row(const uint8_t *first, ptrdiff_t stride, const uint8_t *weights,
                           int count, int bytes, uint8_t *restrict target) {
    const __m512i middle = _mm512_set1_epi8(-128), one = _mm512_set1_epi16(1 << (15 - BLEND_BITS));
    for (int next = 0; next < bytes; next += 64) {
        int x = min_int(next, bytes - 64);
        __m512i low = _mm512_setzero_si512(), high = low;
        if (bytes > 256)
            for (int tap = 0; tap < count; tap++)
                __builtin_prefetch(first + (count + tap) * stride + x, 0, 2);
        for (int tap = 0; tap < count; tap += 2) {
            int paired = tap + 1 < count;
            __m512i a = _mm512_xor_si512(_mm512_loadu_si512(first + tap * stride + x), middle);
            __m512i b =
                _mm512_xor_si512(_mm512_loadu_si512(first + (tap + paired) * stride + x), middle);
            __m512i w =
                _mm512_set1_epi16((short)(weights[tap] | (paired ? weights[tap + 1] << 8 : 0)));
            low = _mm512_add_epi16(low, _mm512_maddubs_epi16(w, _mm512_unpacklo_epi8(a, b)));
            high = _mm512_add_epi16(high, _mm512_maddubs_epi16(w, _mm512_unpackhi_epi8(a, b)));
        }
        __m512i mean =
            _mm512_packs_epi16(_mm512_mulhrs_epi16(low, one), _mm512_mulhrs_epi16(high, one));
        _mm512_storeu_si512(target + x, _mm512_xor_si512(mean, middle));
    }
}

VNNI void nsvm_blend_avx512vnni(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps,
                                int rows, int bytes, uint8_t *target, ptrdiff_t target_stride) {
    if (bytes < 64) {
        nsvm_blend_avx2(source, source_stride, taps, rows, bytes, target, target_stride);
        return;
    }
    for (int row = 0; row < rows; row++, taps++, target += target_stride) {
        const uint8_t *first = source + taps->first * source_stride;
#define BLEND(count) blend_row(first, source_stride, taps->weights, count, bytes, target)
        if (taps->count == 3)
            BLEND(3);
        else if (taps->count == 4)
            BLEND(4);
        else if (taps->count == 2)
            BLEND(2);
        else
            BLEND(taps->count);
    }
}

VNNI void nsvm_score_avx512vnni(Term term, const uint32_t *bins, const float *values, int count,
                                const uint16_t *weights, int classes, const float *scales,
                                float *sums) {
    if (term != TERM_CHI2 || classes <= 8) {
        nsvm_score_avx2(term, bins, values, count, weights, classes, scales, sums);
        return;
    }
    for (int c = 0; c < classes; c += 16) {
        __mmask16 lanes = (__mmask16)((1 << min_int(16, classes - c)) - 1);
        __m512 scale = _mm512_maskz_loadu_ps(lanes, scales + c), sum = _mm512_setzero_ps();
        for (int i = 0; i < count; i++) {
            __m256i row = _mm256_maskz_loadu_epi16(lanes, weights + (size_t)bins[i] * classes + c);
            __m512 w = _mm512_mul_ps(_mm512_cvtph_ps(row), scale), x = _mm512_set1_ps(values[i]);
            sum = _mm512_add_ps(
                sum, _mm512_div_ps(_mm512_mul_ps(x, w), _mm512_add_ps(x, _mm512_abs_ps(w))));
        }
        _mm512_mask_storeu_ps(sums + c, lanes, sum);
    }
}

VNNI INLINE __m512i max_of_pairs(__m512i a, __m512i b) {
    return _mm512_max_epi32(_mm512_unpacklo_epi32(a, b), _mm512_unpackhi_epi32(a, b));
}

VNNI INLINE int32_t low_bytes_of_maxima(const __m512i key[4]) {
    __m512i all = max_of_pairs(max_of_pairs(key[0], key[2]), max_of_pairs(key[1], key[3]));
    __m256i half = _mm256_max_epi32(_mm512_castsi512_si256(all), _mm512_extracti64x4_epi64(all, 1));
    __m128i best = _mm_max_epi32(_mm256_castsi256_si128(half), _mm256_extracti128_si256(half, 1));
    return _mm_cvtsi128_si32(_mm_shuffle_epi8(best, _mm_set1_epi32(0x0C080400)));
}

VNNI void nsvm_descend_avx512vnni(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,
                                  int count, const int8_t *node, const int16_t *biases,
                                  uint8_t *children) {
    const __m512i names = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
    const __m512i bias = _mm512_cvtepi16_epi32(_mm256_loadu_si256((const __m256i *)biases));
    __m512i centroids[8];
    UNROLL for (int g = 0; g < 8; g++) centroids[g] = _mm512_loadu_si512(node + 64 * g);
    for (int next = 0; next < count; next += 4) {
        int i = min_int(next, count - 4);
        __m512i key[4];
        UNROLL for (int k = 0; k < 4; k++) {
            const uint8_t *at = blocks + offsets[i + k];
            __m512i dots = bias;
            UNROLL for (int g = 0; g < 8; g++) {
                int32_t group;
                memcpy(&group, at + block_offset(g / 2, stride) + g % 2 * 4, sizeof group);
                dots = _mm512_dpbusd_epi32(dots, _mm512_set1_epi32(group), centroids[g]);
            }
            /* The sum's bits 4 to 15 go to the top, which wraps it. */
            dots = _mm512_and_si512(_mm512_slli_epi32(dots, 16), _mm512_set1_epi32(-(1 << 20)));
            key[k] = _mm512_or_si512(dots, names);
        }
        int32_t four = low_bytes_of_maxima(key);
        memcpy(children + i, &four, sizeof four);
    }
}
#endif
