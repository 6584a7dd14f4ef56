/* The heads' convolution in AVX2. Inputs are at most 127, so vpmaddubsw cannot saturate. Four
 * positions share each load of weights. */
#include "kernels.h"

#if defined(NSVM_X86)
#include <immintrin.h>

__attribute__((target("avx2"))) void nsvm_convolve_avx2(const uint8_t *source, int step, int count,
                                                        const Filters *filters, uint8_t *target) {
    const __m256i ones = _mm256_set1_epi16(1);
    const __m128i shift = _mm_cvtsi32_si128(filters->shift);
    for (int first = 0; first < count; first += 4) {
        const uint8_t *windows[4];
        __m256i sums[4][2];
        UNROLL for (int p = 0; p < 4; p++) {
            windows[p] = source + min_int(first + p, count - 1) * step;
            UNROLL for (int h = 0; h < 2; h++) sums[p][h] =
                _mm256_loadu_si256((const __m256i *)filters->biases + h);
        }
        const __m256i *weights = (const __m256i *)filters->weights;
        for (int g = 0; g < filters->groups; g++, weights += 2) {
            __m256i halves[2] = {_mm256_loadu_si256(weights), _mm256_loadu_si256(weights + 1)};
            UNROLL for (int p = 0; p < 4; p++) {
                int32_t four;
                memcpy(&four, windows[p] + filters->offsets[g], sizeof four);
                __m256i inputs = _mm256_set1_epi32(four);
                UNROLL for (int h = 0; h < 2; h++) {
                    __m256i pairs = _mm256_maddubs_epi16(inputs, halves[h]);
                    sums[p][h] = _mm256_add_epi32(sums[p][h], _mm256_madd_epi16(pairs, ones));
                }
            }
        }
        UNROLL for (int p = 0; p < 4; p++) {
            __m256i words = _mm256_packs_epi32(_mm256_sra_epi32(sums[p][0], shift),
                                               _mm256_sra_epi32(sums[p][1], shift));
            __m128i bytes =
                _mm_packs_epi16(_mm256_castsi256_si128(words), _mm256_extracti128_si256(words, 1));
            bytes = _mm_max_epi8(_mm_shuffle_epi32(bytes, 0xd8), _mm_setzero_si128());
            _mm_storeu_si128((__m128i *)target + min_int(first + p, count - 1), bytes);
        }
    }
}
#endif
