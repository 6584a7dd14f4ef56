/* The heads' convolution with the DSP instructions of the Cortex-M4, M7 and M33, which multiply two
 * pairs of halves at once. Its sums pass 16 bits, so plain C cannot. The instructions are spelled
 * in assembly, since the compilers of many boards are older than their intrinsics. */
#include "kernels.h"

#if defined(NSVM_DSP)

#define ADD_PRODUCTS(sum)                                                                          \
    "ldrd %[a], %[b], [%[values]], #8\n\t"                                                         \
    "smlad %" #sum ", %[a], %[evens], %" #sum "\n\t"                                               \
    "smlad %" #sum ", %[b], %[odds], %" #sum "\n\t"

enum { MAX_GROUPS = 9 * FILTERS / 4 };

/* Adds the dot products of four windows with one filter, whose weights are widened once for all. */
INLINE void add_dots(const uint32_t *values, int groups, const int8_t *own, int32_t sums[4]) {
    const uint32_t *end = values + 8 * groups;
    /* In one piece, since GCC would load all the operands first and spill them. */
    do
        EACH_OF_4(group, {
            uint32_t evens, odds, a, b;
            __asm__ volatile("ldr %[odds], [%[own]], %[step]\n\t"
                             "sxtb16 %[evens], %[odds]\n\t"
                             "sxtb16 %[odds], %[odds], ror #8\n\t" //
                             ADD_PRODUCTS(0) ADD_PRODUCTS(1) ADD_PRODUCTS(2) ADD_PRODUCTS(3)
                             : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]),
                               "+r"(sums[3]), [own] "+r"(own), [values] "+r"(values),
                               [evens] "=&r"(evens), [odds] "=&r"(odds), [a] "=&r"(a), [b] "=&r"(b)
                             : [step] "i"(4 * FILTERS)
                             : "memory");
        })
    while (values < end);
}

void nsvm_convolve_dsp(const uint8_t *source, int step, int count, const Filters *filters,
                       uint8_t *target) {
    if ((uintptr_t)filters->weights % 4 || filters->groups % 4 || filters->groups > MAX_GROUPS) {
        nsvm_convolve_c(source, step, count, filters, target);
        return;
    }
    for (int x = 0; x < count; x += 4) {
        uint32_t halves[MAX_GROUPS][4][2];
        int windows[4];
        EACH_OF_4(i, windows[i] = min_int(x + i, count - 1))
        for (int group = 0; group < filters->groups; group++)
            EACH_OF_4(i, {
                Word bytes = *(const Word *)(source + filters->offsets[group] + windows[i] * step);
                halves[group][i][0] = even(bytes), halves[group][i][1] = odd(bytes);
            })
        for (int k = 0; k < FILTERS; k++) {
            int32_t sums[4];
            EACH_OF_4(i, sums[i] = filters->biases[k])
            add_dots(halves[0][0], filters->groups, filters->weights + 4 * k, sums);
            EACH_OF_4(i, target[windows[i] * FILTERS + k] =
                             (uint8_t)clamp_int(sums[i] >> filters->shift, 0, CELL_MAX))
        }
    }
}

#endif
