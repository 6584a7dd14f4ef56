#include "solver.h"

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <string.h>

/* Lanes never mix, so wider registers change the speed and not the result. */
#if defined(__x86_64__) && defined(__GLIBC__)
#define WIDE __attribute__((target_clones("avx2", "default")))
#else
#define WIDE
#endif

typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4)));
typedef int32_t Mask __attribute__((vector_size(4 * LANES), aligned(4)));

#define AT(array, index) (((Lanes *)(array))[index])
#define POSITIVE(v) ((Lanes)((Mask)(v) & ((v) > 0)))
#define CHI2(w, x) (2 * (x) * (w) / ((x) + FLT_MIN + (Lanes)((Mask)(w)&0x7fffffff)))

/* A value's code is bits 18 and up of its float, less those of 2^-30. */
enum { DROPPED_BITS = 18, LEAST_VALUE = (127 - 30) << 5, VALUE_BITS = 10, VALUE_MASK = 1023 };

static float value_of[VALUE_MASK + 1], root_of[VALUE_MASK + 1];

__attribute__((constructor)) static void fill_tables(void) {
    for (uint32_t code = 1; code <= VALUE_MASK; code++) {
        uint32_t bits = (code + LEAST_VALUE) << DROPPED_BITS;
        memcpy(value_of + code, &bits, sizeof bits);
        root_of[code] = sqrtf(value_of[code]);
    }
}

/* Each `bin` of a row, with the code of its `value`, which is 0 where a code only steps. */
#define EACH_BIN(row, bin, value)                                                                  \
    for (size_t j = 0, bin = 0, value;                                                             \
         j < (size_t)(row).count &&                                                                \
         (bin += (row).codes[j] >> VALUE_BITS, value = (row).codes[j] & VALUE_MASK, 1);            \
         j++)

int pack_row(const uint32_t *bins, const float *values, int count, uint16_t *codes) {
    int written = 0;
    uint32_t at = 0, bits;
    for (int j = 0; j < count; at = bins[j++]) {
        for (; bins[j] - at > MAX_STEP; at += MAX_STEP)
            codes[written++] = MAX_STEP << VALUE_BITS;
        memcpy(&bits, values + j, sizeof bits);
        int value = (int)((bits + (1 << (DROPPED_BITS - 1))) >> DROPPED_BITS) - LEAST_VALUE;
        value = value < 1 ? 1 : value > VALUE_MASK ? VALUE_MASK : value;
        codes[written++] = (uint16_t)((bins[j] - at) << VALUE_BITS | (uint32_t)value);
    }
    return written;
}

int unpack_row(Row row, uint32_t *bins, float *values) {
    int found = 0;
    EACH_BIN(row, bin, value) {
        bins[found] = (uint32_t)bin, values[found] = value_of[value];
        found += value != 0;
    }
    return found;
}

size_t last_bin(Row row) {
    size_t last = 0;
    for (int j = 0; j < row.count; j++)
        last += row.codes[j] >> VALUE_BITS;
    return last;
}

WIDE float dual_pass(const Dual *dual, const Row *rows, const int32_t *order, int count) {
    Lanes *restrict roots = (Lanes *)dual->roots, *totals = (Lanes *)dual->totals, violation = {0};
    const float *prior = dual->prior;
    for (int step = 0; step < count; step++) {
        int i = order[step];
        Row row = rows[i];
        /* Two sums take turns, so that neither waits for its last addition. */
        Lanes even = {0}, odd = {0};
        EACH_BIN(row, bin, value) {
            Lanes sum = even + roots[bin] * root_of[value];
            even = odd, odd = sum;
        }
        Lanes f = even + odd - totals[1] + totals[0] * (dual->constant - dual->along[i]);

        Lanes y = AT(dual->targets, i), alpha = AT(dual->alphas, i);
        float curvature = dual->diagonal[i] + dual->ridge[i];
        Lanes free_change = (y - f - dual->ridge[i] * alpha) / curvature;
        Lanes moved = y * (alpha + free_change);
        Lanes change = dual->hinged ? y * POSITIVE(moved) - alpha : free_change;
        violation += change * change * (curvature * curvature);
        AT(dual->alphas, i) += change;
        totals[0] += change;
        totals[1] += change * dual->along[i];
        Mask changed = change != 0;
        if (memcmp(&changed, &(Mask){0}, sizeof changed))
            EACH_BIN(row, bin, value) { roots[bin] += change * (root_of[value] * prior[bin]); }
    }
    float worst = 0;
    for (int lane = 0; lane < LANES; lane++)
        worst = fmaxf(worst, violation[lane]);
    return worst / (float)count;
}

void bin_moments(const Row *rows, int count, double *moments) {
    for (int i = 0; i < count; i++)
        EACH_BIN(rows[i], bin, value) {
            moments[3 * bin] += value != 0;
            moments[3 * bin + 1] += root_of[value];
            moments[3 * bin + 2] += value_of[value];
        }
}

void row_moments(const Row *rows, int count, const float *first, const float *second, float *out) {
    for (int i = 0; i < count; i++) {
        double a = 0, b = 0;
        EACH_BIN(rows[i], bin, value) {
            a += first[bin] * root_of[value];
            b += second[bin] * value_of[value];
        }
        *out++ = (float)a;
        *out++ = (float)b;
    }
}

WIDE void trial_moments(const Row *rows, int count, const float *trials, float *sums,
                        float *products) {
    for (const Row *end = rows + count; rows < end; rows++) {
        Row row = *rows;
        EACH_BIN(row, bin, value) {
            Lanes term = CHI2(AT(trials, bin), value_of[value]);
            AT(sums, bin) += term;
            AT(products, bin) += term * root_of[value];
        }
    }
}

WIDE void row_scores(const Row *rows, int count, const float *weights, const float *roots,
                     float *chi2, float *linear) {
    for (int i = 0; i < count; i++) {
        Lanes kernel = {0}, dot = {0};
        EACH_BIN(rows[i], bin, value) {
            kernel += CHI2(AT(weights, bin), value_of[value]);
            dot += AT(roots, bin) * root_of[value];
        }
        AT(chi2, i) = kernel;
        AT(linear, i) = dot;
    }
}
