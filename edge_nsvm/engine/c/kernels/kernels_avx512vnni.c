/* AVX-512, which pays only for the words. One vpdpbusd does 4 bytes against all 16 children. Its
 * latency is 4 to 5 cycles, so four descriptors go down together. */
#include "kernels.h"

#if defined(NSVM_X86)
#include <immintrin.h>

#define VNNI __attribute__((target("avx512f,avx512bw,avx512vl,avx512vnni")))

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
            /* The sum's bits 4 to 15 go to the top, above the child's name. */
            dots = _mm512_and_si512(_mm512_slli_epi32(dots, 16), _mm512_set1_epi32(-(1 << 20)));
            key[k] = _mm512_or_si512(dots, names);
        }
        int32_t four = low_bytes_of_maxima(key);
        memcpy(children + i, &four, sizeof four);
    }
}
#endif
