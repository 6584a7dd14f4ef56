/* The heads' convolution in plain C. */
#include "kernels.h"

void nsvm_convolve_c(const uint8_t *source, int step, int count, const Filters *filters,
                     uint8_t *target) {
    for (; count--; source += step) {
        /* Each of a group's 4 inputs has sums of its own, so that this loop runs over vectors. */
        int32_t sums[4 * FILTERS] = {0};
        const int8_t *weights = filters->weights;
        for (int g = 0; g < filters->groups; g++, weights += 4 * FILTERS) {
            const uint8_t *four = source + filters->offsets[g];
            for (int k = 0; k < 4 * FILTERS; k += 4)
                UNROLL for (int i = 0; i < 4; i++) sums[k + i] +=
                    (int16_t)(four[i] * weights[k + i]);
        }
        for (int k = 0; k < FILTERS; k++) {
            const int32_t *own = sums + 4 * k;
            int32_t sum = filters->biases[k] + own[0] + own[1] + own[2] + own[3];
            *target++ = (uint8_t)clamp_int(sum >> filters->shift, 0, CELL_MAX);
        }
    }
}
