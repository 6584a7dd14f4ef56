/* The kernels in plain C, for 32-bit cores with no vectors. Where sums fit in 16 bits, a register
 * holds two, and one multiplication serves both. Words are loaded only from multiples of 4: the
 * engine's own rows start there, and a user's may not. */
#include "kernels.h"

INLINE int is_aligned(const void *start, ptrdiff_t stride) {
    return ((uintptr_t)start | (uintptr_t)stride) % 4 == 0;
}

INLINE void add_bytes(int aligned, const uint8_t *at, uint32_t weight, uint32_t sums[2]) {
    sums[0] += weight * (aligned ? even(*(const Word *)at) : at[0] | (uint32_t)at[2] << 16);
    sums[1] += weight * (aligned ? odd(*(const Word *)at) : at[1] | (uint32_t)at[3] << 16);
}

/* With doubled weights, each half's sum stays under 2^16 and its high byte is the mean. */
#define HALVES 0x00800080
INLINE uint32_t means(const uint32_t sums[2]) { return odd(sums[0]) | (sums[1] & 0xff00ff00); }

INLINE void blend_words(int aligned, const uint8_t *source, ptrdiff_t stride, Taps taps, int bytes,
                        Word *target) {
    for (const uint8_t *end = source + bytes; source < end; source += 8, target += 2) {
        uint32_t sums[4] = {HALVES, HALVES, HALVES, HALVES};
        const uint8_t *at = source, *weight = taps.weights;
        for (;; at += stride) {
            add_bytes(aligned, at, 2u * *weight, sums);
            add_bytes(aligned, at + 4, 2u * *weight, sums + 2);
            if (++weight == taps.weights + taps.count)
                break;
        }
        target[0] = means(sums), target[1] = means(sums + 2);
    }
}

/* Most pictures are near the working size, where the weights of all taps stay in registers. */
INLINE void blend_few(int count, const uint8_t *source, ptrdiff_t stride, const uint8_t *weights,
                      int bytes, Word *target) {
    uint32_t first = 2u * weights[0], second = 2u * weights[1], third = 256 - first - second;
    for (const uint8_t *end = source + bytes; source < end; source += 4) {
        uint32_t sums[2] = {HALVES, HALVES};
        add_bytes(1, source, first, sums);
        add_bytes(1, source + stride, second, sums);
        if (count == 3)
            add_bytes(1, source + 2 * stride, third, sums);
        *target++ = means(sums);
    }
}

void nsvm_blend_c(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                  int bytes, uint8_t *target, ptrdiff_t target_stride) {
    int whole = is_aligned(target, target_stride) ? bytes & ~7 : 0;
    for (; rows--; taps++, target += target_stride) {
        const uint8_t *first = source + taps->first * source_stride;
        if (!is_aligned(source, source_stride))
            blend_words(0, first, source_stride, *taps, whole, (Word *)target);
        else if (taps->count == 2)
            blend_few(2, first, source_stride, taps->weights, whole, (Word *)target);
        else if (taps->count == 3)
            blend_few(3, first, source_stride, taps->weights, whole, (Word *)target);
        else
            blend_words(1, first, source_stride, *taps, whole, (Word *)target);
        for (int x = whole; x < bytes; x++) {
            int sum = 1 << (BLEND_BITS - 1);
            for (int tap = 0; tap < taps->count; tap++)
                sum += taps->weights[tap] * first[tap * source_stride + x];
            target[x] = (uint8_t)(sum >> BLEND_BITS);
        }
    }
}

INLINE void put_halves(volatile uint8_t *channel, uint32_t sums) {
    channel[0] = (uint8_t)(sums >> BLEND_BITS), channel[3] = (uint8_t)(sums >> (16 + BLEND_BITS));
}

/* Two pixels at a time. The last pair may overlap the one before it. */
void nsvm_blend_rgb565_c(const uint8_t *source, ptrdiff_t source_stride, int high_first,
                         const Taps *taps, int rows, int width, uint8_t *target,
                         ptrdiff_t target_stride) {
    for (; rows--; taps++, target += target_stride) {
        const uint8_t *first = source + taps->first * source_stride;
        const uint8_t *weights = taps->weights, *end = weights + taps->count;
        for (int next = 0; next < width; next += 2) {
            int x = min_int(next, width - 2);
            uint32_t blue = HALVES / 2, green = blue, red = blue;
            const uint8_t *low = first + 2 * x + high_first, *high = first + 2 * x + !high_first;
            for (const uint8_t *weight = weights;; low += source_stride, high += source_stride) {
                uint32_t lows = low[0] | (uint32_t)low[2] << 16;
                uint32_t highs = high[0] | (uint32_t)high[2] << 16;
                uint32_t blues = lows << 3 & 0xf800f8, reds = highs & 0xf800f8;
                uint32_t greens = (lows >> 3 | highs << 5) & 0xfc00fc;
                blue += *weight * even(blues | blues >> 5);
                green += *weight * even(greens | greens >> 6);
                red += *weight * even(reds | reds >> 5);
                if (++weight == end)
                    break;
            }
            /* Or the compiler would join these into a word, at any address. */
            volatile uint8_t *out = target + 3 * x;
            put_halves(out, blue), put_halves(out + 1, green), put_halves(out + 2, red);
        }
    }
}

/* Exchanges the bits of `mask` in `b` with those `shift` higher in `a`. */
INLINE void exchange(uint32_t *a, uint32_t *b, int shift, uint32_t mask) {
    uint32_t differing = (*a >> shift ^ *b) & mask;
    *a ^= differing << shift, *b ^= differing;
}

static void transpose_c(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                        uint8_t *target, ptrdiff_t target_stride) {
    if (!is_aligned(source, source_stride) || !is_aligned(target, target_stride)) {
        for (int y = 0; y < rows; y++)
            for (int x = 0; x < columns; x++)
                target[x * target_stride + y] = source[y * source_stride + x];
        return;
    }
    for (int y = 0; y < rows; y += 4) {
        const uint8_t *at = source + y * source_stride, *end = at + columns;
        for (uint8_t *out = target + y; at < end; at += 4, out += 4 * target_stride) {
            uint32_t v[4];
            EACH_OF_4(k, v[k] = *(const Word *)(at + k * source_stride))
            exchange(v, v + 1, 8, 0x00ff00ff), exchange(v + 2, v + 3, 8, 0x00ff00ff);
            exchange(v, v + 2, 16, 0xffff), exchange(v + 1, v + 3, 16, 0xffff);
            EACH_OF_4(k, *(Word *)(out + k * target_stride) = v[k])
        }
    }
}

/* A gradient is a sum of its nearest axis and its nearest diagonal: the axis gets
 * | |gx| - |gy| | and the diagonal sqrt(2) * min(|gx|, |gy|). finish_cells applies the sqrt(2).
 * This is for one quadrant, whose axes get `first` and `second` of the gradient. */
INLINE void add_quadrant(uint32_t sums[DIRECTIONS], int axis, int first, int second,
                         uint32_t weights) {
    if (first > second) {
        sums[axis] += weights * (uint32_t)(first - second);
        sums[axis + 1] += weights * (uint32_t)second;
    } else {
        sums[(axis + 2) % DIRECTIONS] += weights * (uint32_t)(second - first);
        sums[axis + 1] += weights * (uint32_t)first;
    }
}

/* A direction's sum for `pooled` is in the low half, and that for `rising` in the high. */
static void pool_band_c(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                        uint16_t *pooled, ptrdiff_t pitch) {
    for (int x = 0; x < columns; x++) {
        uint32_t sums[DIRECTIONS];
        EACH_OF_8(d, sums[d] = 0)
        const uint8_t *at = pixels + x;
        EACH_OF_4(row, {
            const uint32_t weights = (1 + 2 * row) << 16 | (7 - 2 * row);
            int gy = at[2 * stride + 1] - at[1];
            at += stride;
            int gx = at[2] - at[0];
            if (gx > 0 && gy > 0)
                add_quadrant(sums, 0, gx, gy, weights);
            else if (gx > 0)
                add_quadrant(sums, 6, -gy, gx, weights);
            else if (gy > 0)
                add_quadrant(sums, 2, gy, -gx, weights);
            else
                add_quadrant(sums, 4, -gx, -gy, weights);
        })
        ptrdiff_t to = x;
        EACH_OF_8(d, {
            pooled[to] = (uint16_t)(rising[to] + sums[d]);
            rising[to] = (uint16_t)(sums[d] >> 16), to += pitch;
            KEEP(to);
        })
    }
}

INLINE int cell_root(uint32_t square) {
#if defined(NSVM_FLOAT_ROOT)
    /* Below 2^24 a float's square root truncates to the integer square root. */
    return min_int(CELL_MAX, (int)sqrtf((float)(int32_t)square));
#else
    uint32_t root = 0;
    EACH_OF_8(k, if ((root + (64 >> k)) * (root + (64 >> k)) <= square) root += 64 >> k)
    return (int)root;
#endif
}

void nsvm_finish_cells_c(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                         uint8_t *cells) {
    for (int d = 0; d < DIRECTIONS; d++) {
        const uint16_t *p = pooled + d * pitch;
        uint32_t gain = d & 1 ? DIAGONAL_GAIN : AXIS_GAIN;
        for (uint8_t *out = cells + d; out < cells + count * DIRECTIONS;
             out += DIRECTIONS, p += 4) {
            uint32_t sum = p[0] + p[7] + 3 * (p[1] + p[6]) + 5 * (p[2] + p[5]) + 7 * (p[3] + p[4]);
            *out = (uint8_t)cell_root((sum * gain >> 8) + (uint32_t)floor);
        }
    }
}

/* The weights of 8 outputs, two to a word. With SUM_ZERO added every sum is positive, so
 * whatever the low half borrows from the high one is paid back by the end. */
typedef struct {
    uint32_t biases[4], weights[32][4];
} Pairs;
enum { SUM_ZERO = 1 << 15 };

/* From [8 groups][outputs][4]. */
static void pair_up(const int8_t *weights, int outputs, const int16_t *biases, Pairs *pairs) {
    for (int k = 0; k < 4; k++) {
        pairs->biases[k] =
            (uint32_t)(biases[2 * k] + SUM_ZERO) | (uint32_t)(biases[2 * k + 1] + SUM_ZERO) << 16;
        for (int group = 0; group < 8; group++) {
            const int8_t *two = weights + 4 * (group * outputs + 2 * k);
            EACH_OF_4(i, pairs->weights[4 * group + i][k] = (uint32_t)(two[i] + two[i + 4] * 65536))
        }
    }
}

/* For the 8 bytes at `at` and at `at + across`, and the same `down` from there. */
OUT_OF_LINE void eight_dots(const Pairs *pairs, const uint8_t *at, ptrdiff_t across, ptrdiff_t down,
                            uint32_t *results) {
    uint32_t sums[4];
    EACH_OF_4(k, sums[k] = pairs->biases[k])
    const uint32_t *weights = pairs->weights[0];
    for (int part = 0; part < 4; part++, weights += 32) {
        const uint8_t *values = at + (part & 1 ? across : 0) + (part & 2 ? down : 0);
        EACH_OF_8(i, {
            uint32_t value = values[i];
            EACH_OF_4(k, sums[k] += value * weights[4 * i + k]; KEEP(sums[k]))
        })
    }
    EACH_OF_4(k, results[k] = sums[k])
}

static void project_c(const uint8_t *cells, ptrdiff_t stride, int count, const int8_t *projection,
                      const int16_t *biases, uint8_t *blocks) {
    Pairs pairs;
    pair_up(projection, COMPONENTS, biases, &pairs);
    for (; count--; cells += DIRECTIONS, blocks += COMPONENTS) {
        uint32_t sums[4];
        eight_dots(&pairs, cells, DIRECTIONS, stride, sums);
        EACH_OF_8(k, {
            int sum = (uint16_t)(sums[k / 2] >> k % 2 * 16) - SUM_ZERO;
            blocks[k] = (uint8_t)clamp_int(sum >> PROJECTION_BITS, 0, CELL_MAX);
        })
    }
}

static void descend_c(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets, int count,
                      const int8_t *node, const int16_t *biases, uint8_t *children) {
    Pairs pairs[2];
    for (int half = 0; half < 2; half++)
        pair_up(node + 32 * half, BRANCHES, biases + 8 * half, &pairs[half]);
    for (int i = 0; i < count; i++) {
        uint32_t sums[8], best = 0, child = 0;
        for (int half = 0; half < 2; half++)
            eight_dots(&pairs[half], blocks + offsets[i], 2 * COMPONENTS, 2 * stride,
                       sums + 4 * half);
        /* Of sums that differ only in their low 4 bits, the last wins. */
        EACH_OF_8(k, {
            if (sums[k] << 16 >= best)
                best = sums[k] << 16 >> 20 << 20, child = 2 * k;
            if (sums[k] >= best)
                best = sums[k] >> 20 << 20, child = 2 * k + 1;
        })
        children[i] = (uint8_t)child;
    }
}

void nsvm_sum_cells_c(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums) {
    for (int x = 0; x < round_up(count, 8); x++, cells += DIRECTIONS) {
        uint32_t halves = 0;
        EACH_OF_4(row, {
            const Word *cell = (const Word *)(cells + row * stride);
            halves += even(cell[0] + cell[1]) + odd(cell[0] + cell[1]); /* no byte carries */
        })
        sums[x] = (uint16_t)(halves + (halves >> 16));
    }
}

/* Each difference's sign is shifted in from below. */
static void lbp_c(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (const uint8_t *end = pixels + count; pixels < end; pixels++) {
        uint32_t limit = pixels[stride + 1] + LBP_MARGIN, word = 0;
        EACH_OF_8(k, word = 2 * word + ((limit - pixels[neighbour(7 - k, stride)]) >> 31))
        *words++ = (uint16_t)word;
    }
}

/* Without a branch, which would be mispredicted for every third bin. */
int nsvm_collect_c(const uint32_t *counts, int count, uint32_t first, float unit, uint32_t *bins,
                   float *values) {
    uint32_t *next = bins;
    for (int i = 0; i < count; i += COLLECT_LANES)
        EACH_OF_8(k, *next = first + (uint32_t)(i + k), next += counts[i + k] != 0)
    for (const uint32_t *bin = bins; bin < next; bin++)
        *values++ = (float)(int32_t)counts[*bin - first] * unit;
    return (int)(next - bins);
}

#if defined(NSVM_SOFT_FLOAT)
/* A number without its sign: fraction * 2^(exponent - 30). */
typedef struct {
    uint32_t fraction;
    int exponent;
} Size;

INLINE Size size_of(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return (Size){(bits << 8 | 1u << 31) >> 1, (int)(bits >> 23 & 255) - 127};
}

/* One class's chi-squared terms in integers, to five digits, which is several times faster than
 * floats in software. With `a` the lesser of x and |w|, a term is a - a * a / (a + b). The values
 * add up to 1, so the sum fits in units of 2^-30. */
static float sum_chi2(const uint32_t *bins, const float *values, int count, const uint16_t *weights,
                      int classes, float scale) {
    Size unit = size_of(scale);
    uint32_t sum = 0;
    for (int i = 0; i < count; i++) {
        uint32_t half = weights[(size_t)bins[i] * classes];
        int exponent = half >> 10 & 31;
        uint32_t fraction = exponent ? (half & 1023) | 1024 : (half & 1023) * 2;
        Size x = size_of(values[i]);
        Size w = {fraction * (unit.fraction >> 11), exponent - 14 + unit.exponent};
        Size a = w.exponent <= x.exponent ? w : x, b = w.exponent <= x.exponent ? x : w;
        if (a.exponent < -31 || a.exponent > 0 || !fraction)
            continue;
        uint32_t aligned = a.fraction >> min_int(b.exponent - a.exponent, 31);
        uint32_t both = ((aligned + b.fraction) >> 16) + 1;
        uint32_t size = a.fraction - (a.fraction >> 16) * ((aligned + both / 2) / both);
        size = (size + (1u << -a.exponent >> 1)) >> -a.exponent;
        sum += half >> 15 ? 0 - size : size;
    }
    return (float)(int32_t)sum * copysignf(0x1p-30f, scale);
}
#endif

void nsvm_score_c(Term kind, const uint32_t *bins, const float *values, int count,
                  const uint16_t *weights, int classes, const float *scales, float *sums) {
#if defined(NSVM_SOFT_FLOAT)
    if (kind == TERM_CHI2) {
        for (int c = 0; c < classes; c++)
            sums[c] = sum_chi2(bins, values, count, weights + c, classes, scales[c]);
        return;
    }
#endif
    memset(sums, 0, classes * sizeof *sums);
    for (int i = 0; i < count; i++) {
        const uint16_t *row = weights + (size_t)bins[i] * classes;
        for (int c = 0; c < classes; c++)
            sums[c] += term(kind, values[i], from_half(row[c]) * scales[c]);
    }
}

void nsvm_convolve_c(const uint8_t *source, int step, int count, const Filters *filters,
                     uint8_t *target) {
    for (; count--; source += step)
        for (int first = 0; first < FILTERS; first += 4) {
            int32_t sums[4];
            EACH_OF_4(k, sums[k] = filters->biases[first + k])
            const int8_t *weights = filters->weights + 4 * first;
            for (int group = 0; group < filters->groups; group++, weights += 4 * FILTERS) {
                const uint8_t *values = source + filters->offsets[group];
                EACH_OF_4(i, {
                    int value = values[i];
                    EACH_OF_4(k, sums[k] += value * weights[4 * k + i]; KEEP(sums[k]))
                })
            }
            for (int k = 0; k < 4; k++)
                *target++ = (uint8_t)clamp_int(sums[k] >> filters->shift, 0, CELL_MAX);
        }
}

#define SET(set, convolution)                                                                      \
    const Kernels nsvm_kernels_##set = {                                                           \
        .name = #set,                                                                              \
        .blend = nsvm_blend_c,                                                                     \
        .blend_rgb565 = nsvm_blend_rgb565_c,                                                       \
        .transpose = transpose_c,                                                                  \
        .pool_band = pool_band_c,                                                                  \
        .finish_cells = nsvm_finish_cells_c,                                                       \
        .project = project_c,                                                                      \
        .descend = descend_c,                                                                      \
        .sum_cells = nsvm_sum_cells_c,                                                             \
        .lbp = lbp_c,                                                                              \
        .collect = nsvm_collect_c,                                                                 \
        .score = nsvm_score_c,                                                                     \
        .convolve = convolution,                                                                   \
    }
SET(c, nsvm_convolve_c);
#if defined(NSVM_DSP)
SET(dsp, nsvm_convolve_dsp);
#endif
