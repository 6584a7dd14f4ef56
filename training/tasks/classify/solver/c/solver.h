/* The solver's passes over sparse histograms. LANES classes, or trial weights, go side by side. */
#ifndef NSVM_SOLVER_H
#define NSVM_SOLVER_H

#include <stddef.h>
#include <stdint.h>

enum { LANES = 8 };

/* A packed histogram. A code's top 6 bits step to the next bin. Its low 10 are the value, as a
 * float with 5 bits of exponent and 5 of mantissa, from 2^-30 to 4. A value of 0 only steps. */
typedef struct {
    const uint16_t *codes;
    int count;
} Row;
enum { MAX_STEP = 63 };

/* The bins must rise. `codes` needs room for count + the last bin / MAX_STEP. Both functions
 * return how many they wrote. */
int pack_row(const uint32_t *bins, const float *values, int count, uint16_t *codes);
int unpack_row(Row row, uint32_t *bins, float *values);
size_t last_bin(Row row);

/* The dual of LANES squared-hinge SVMs under the kernel
 *     K(x, z) = 1 + sum of prior[d] * (sqrt(x[d]) - mean[d]) * (sqrt(z[d]) - mean[d]).
 * The mean is never subtracted from a row, which stays sparse. The function learned is
 *     f(x) = roots . sqrt(x) - total * along(x) - along_total + total * constant. */
typedef struct {
    const float *prior;    /* [bin] */
    const float *along;    /* [row] sum of prior * mean * sqrt(x) */
    const float *diagonal; /* [row] K(x, x) */
    const float *ridge;    /* [row] */
    const float *targets;  /* [row][LANES] */
    int hinged;            /* The targets are +1 or -1. Otherwise it is a ridge regression. */
    float constant;        /* 1 + sum of prior * mean^2 */
    float *alphas;         /* [row][LANES], with the target's sign */
    float *roots;          /* [bin][LANES] */
    float *totals;         /* [2][LANES]: total, along_total */
} Dual;

/* One pass of coordinate descent. Returns the mean squared violation of optimality. */
float dual_pass(const Dual *dual, const Row *rows, const int32_t *order, int count);

/* Per bin: the count of non-zeros, and the sums of sqrt(x) and of x. */
void bin_moments(const Row *rows, int count, double *moments);

/* Per row, the sums of first[d] * sqrt(x[d]) and of second[d] * x[d]. */
void row_moments(const Row *rows, int count, const float *first, const float *second, float *out);

/* Per bin and lane, adds up chi2(trials[d], x[d]) in `sums`, and that times sqrt(x[d]) in
 * `products`. */
void trial_moments(const Row *rows, int count, const float *trials, float *sums, float *products);

/* Per row and lane, the chi-squared kernel with `weights`, and roots . sqrt(x). */
void row_scores(const Row *rows, int count, const float *weights, const float *roots, float *chi2,
                float *linear);

#endif
