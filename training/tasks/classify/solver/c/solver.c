#include "solver.h"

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
#define CHI2(w, x) (2 * (x) * (w) / ((x) + (Lanes)((Mask)(w)&0x7fffffff)))

/* A value's code is bits 18 and up of its float, less those of 2^-30. */
enum { DROPPED_BITS = 18, LEAST_VALUE = (127 - 30) << 5, VALUE_BITS = 10, VALUE_MASK = 1023 };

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

int unpack_row(Row row, Scratch into) {
    size_t found = 0;
    uint32_t at = 0;
#pragma GCC unroll 4
    for (int j = 0; j < row.count; j++) {
        uint32_t code = row.codes[j], value = code & VALUE_MASK;
        uint32_t bits = (value + LEAST_VALUE) << DROPPED_BITS;
        into.bins[found] = at += code >> VALUE_BITS;
        memcpy(into.values + found, &bits, sizeof bits);
        found += value != 0;
    }
    return (int)found;
}

WIDE float dual_pass(const Dual *dual, const Row *rows, const int32_t *order, int count,
                     Scratch scratch) {
    float *root = scratch.values;
    Lanes *roots = (Lanes *)dual->roots, *totals = (Lanes *)dual->totals, violation = {0};
    for (int step = 0; step < count; step++) {
        int i = order[step], n = unpack_row(rows[i], scratch), k = 0;
        const uint32_t *bins = scratch.bins;
        for (int j = 0; j < n; j++)
            root[j] = sqrtf(root[j]);
        Lanes part[4] = {{0}};
        for (; k + 4 <= n; k += 4)
            for (int j = 0; j < 4; j++)
                part[j] += roots[bins[k + j]] * root[k + j];
        for (; k < n; k++)
            part[0] += roots[bins[k]] * root[k];
        Lanes f = part[0] + part[1] + part[2] + part[3] - totals[1] +
                  totals[0] * (dual->constant - dual->along[i]);

        Lanes y = AT(dual->targets, i), alpha = AT(dual->alphas, i);
        float curvature = dual->diagonal[i] + dual->ridge[i];
        Lanes free_change = (y - f - dual->ridge[i] * alpha) / curvature;
        Lanes moved = y * (alpha + free_change);
        Lanes change = dual->hinged ? y * POSITIVE(moved) - alpha : free_change;
        violation += change * change * (curvature * curvature);
        AT(dual->alphas, i) += change;
        totals[0] += change;
        totals[1] += change * dual->along[i];
        const float *prior = dual->prior;
        for (int j = 0; j < n; j++)
            roots[bins[j]] += change * (root[j] * prior[bins[j]]);
    }
    float worst = 0;
    for (int lane = 0; lane < LANES; lane++)
        worst = fmaxf(worst, violation[lane]);
    return worst / (float)count;
}

void bin_moments(const Row *rows, int count, double *moments, Scratch scratch) {
    for (const Row *row = rows; row < rows + count; row++)
        for (int j = 0, n = unpack_row(*row, scratch); j < n; j++) {
            double *at = moments + 3 * (size_t)scratch.bins[j];
            at[0] += 1;
            at[1] += sqrtf(scratch.values[j]);
            at[2] += scratch.values[j];
        }
}

void row_moments(const Row *rows, int count, const float *first, const float *second, float *out,
                 Scratch scratch) {
    for (const Row *row = rows; row < rows + count; row++) {
        double a = 0, b = 0;
        for (int j = 0, n = unpack_row(*row, scratch); j < n; j++) {
            a += first[scratch.bins[j]] * sqrtf(scratch.values[j]);
            b += second[scratch.bins[j]] * scratch.values[j];
        }
        *out++ = (float)a;
        *out++ = (float)b;
    }
}

WIDE void trial_moments(const Row *rows, int count, const float *trials, float *sums,
                        float *products, Scratch scratch) {
    for (const Row *row = rows; row < rows + count; row++)
        for (int j = 0, n = unpack_row(*row, scratch); j < n; j++) {
            uint32_t bin = scratch.bins[j];
            float x = scratch.values[j];
            Lanes term = CHI2(AT(trials, bin), x);
            AT(sums, bin) += term;
            AT(products, bin) += term * sqrtf(x);
        }
}

WIDE void row_scores(const Row *rows, int count, const float *weights, const float *roots,
                     float *chi2, float *linear, Scratch scratch) {
    for (int i = 0; i < count; i++) {
        Lanes kernel = {0}, dot = {0};
        for (int j = 0, n = unpack_row(rows[i], scratch); j < n; j++) {
            uint32_t bin = scratch.bins[j];
            float x = scratch.values[j];
            kernel += CHI2(AT(weights, bin), x);
            dot += AT(roots, bin) * sqrtf(x);
        }
        AT(chi2, i) = kernel;
        AT(linear, i) = dot;
    }
}
