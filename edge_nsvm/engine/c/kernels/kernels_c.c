/* The kernels in plain C: the definition that the vector ones must match. */
#include "kernels.h"

void nsvm_blend_c(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                  int bytes, uint8_t *target, ptrdiff_t target_stride) {
    for (int row = 0; row < rows; row++, taps++) {
        const uint8_t *first = source + taps->first * source_stride;
        for (int x = 0; x < bytes; x++) {
            int sum = 1 << (BLEND_BITS - 1);
            for (int tap = 0; tap < taps->count; tap++)
                sum += taps->weights[tap] * first[tap * source_stride + x];
            target[row * target_stride + x] = (uint8_t)(sum >> BLEND_BITS);
        }
    }
}

/* Blue and red go through the sums together, 16 bits apart. */
void nsvm_blend_rgb565_c(const uint8_t *source, ptrdiff_t source_stride, int high_first,
                         const Taps *taps, int rows, int width, uint8_t *target,
                         ptrdiff_t target_stride) {
    const uint32_t half = 1 << (BLEND_BITS - 1);
    for (int row = 0; row < rows; row++, taps++) {
        const uint8_t *first = source + taps->first * source_stride;
        const uint8_t *weights = taps->weights, *end = weights + taps->count;
        uint8_t *out = target + row * target_stride;
        for (int x = 0; x < width; x++) {
            uint32_t blue_red = half << 16 | half, green = half;
            ptrdiff_t at = 2 * x;
            for (const uint8_t *weight = weights; weight < end; weight++, at += source_stride) {
                uint32_t low = first[at + high_first], high = first[at + !high_first];
                uint32_t both = (low << 3 | high << 16) & 0xf800f8;
                uint32_t middle = (low >> 3 | high << 5) & 0xfc;
                blue_red += *weight * (both | (both >> 5 & 0x70007));
                green += *weight * (middle | middle >> 6);
            }
            *out++ = (uint8_t)(blue_red >> BLEND_BITS);
            *out++ = (uint8_t)(green >> BLEND_BITS);
            *out++ = (uint8_t)(blue_red >> (16 + BLEND_BITS));
        }
    }
}

static void transpose_c(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                        uint8_t *target, ptrdiff_t target_stride) {
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++)
            target[x * target_stride + y] = source[y * source_stride + x];
}

/* A gradient is a sum of its nearest axis and its nearest diagonal: the axis gets
 * | |gx| - |gy| | and the diagonal sqrt(2) * min(|gx|, |gy|). finish_cells applies the sqrt(2). */
static void pool_band_c(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                        uint16_t *pooled, ptrdiff_t pitch) {
    for (int x = 0; x < columns; x++) {
        int up[DIRECTIONS] = {0}, down[DIRECTIONS] = {0};
        for (int row = 0; row < 4; row++) {
            const uint8_t *at = pixels + (row + 1) * stride + x + 1;
            int gx = at[1] - at[-1], gy = at[stride] - at[-stride];
            int axis = abs(gx) > abs(gy) ? (gx > 0 ? 0 : 4) : (gy > 0 ? 2 : 6);
            int diagonal = gy > 0 ? (gx > 0 ? 1 : 3) : (gx > 0 ? 7 : 5);
            int along = abs(abs(gx) - abs(gy)), across = min_int(abs(gx), abs(gy));
            up[axis] += (1 + 2 * row) * along;
            up[diagonal] += (1 + 2 * row) * across;
            down[axis] += (7 - 2 * row) * along;
            down[diagonal] += (7 - 2 * row) * across;
        }
        for (int d = 0; d < DIRECTIONS; d++) {
            pooled[d * pitch + x] = (uint16_t)(rising[d * pitch + x] + down[d]);
            rising[d * pitch + x] = (uint16_t)up[d];
        }
    }
}

void nsvm_finish_cells_c(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                         uint8_t *cells) {
    for (int x = 0; x < count; x++)
        for (int d = 0; d < DIRECTIONS; d++) {
            const uint16_t *p = pooled + d * pitch + 4 * x;
            int sum = p[0] + p[7] + 3 * (p[1] + p[6]) + 5 * (p[2] + p[5]) + 7 * (p[3] + p[4]);
            int square = (sum * (d & 1 ? DIAGONAL_GAIN : AXIS_GAIN) >> 8) + floor;
            /* Below 2^24 a float's square root truncates to the integer square root. */
            cells[x * DIRECTIONS + d] = (uint8_t)min_int(CELL_MAX, (int)sqrtf((float)square));
        }
}

/* `weights` is [8 groups][outputs][4], and the four `parts` have 8 bytes each. */
INLINE void dot_products(const uint8_t *const parts[4], const int8_t *weights,
                         const int16_t *biases, int outputs, int16_t *results) {
    int sums[BRANCHES];
    for (int k = 0; k < outputs; k++)
        sums[k] = biases[k];
    for (int group = 0; group < 8; group++) {
        const uint8_t *v = parts[group / 2] + group % 2 * 4;
        for (int k = 0; k < outputs; k++, weights += 4)
            sums[k] +=
                v[0] * weights[0] + v[1] * weights[1] + v[2] * weights[2] + v[3] * weights[3];
    }
    for (int k = 0; k < outputs; k++)
        results[k] = (int16_t)sums[k];
}

static void project_c(const uint8_t *cells, ptrdiff_t stride, int count, const int8_t *projection,
                      const int16_t *biases, uint8_t *blocks) {
    for (int x = 0; x < count; x++, cells += DIRECTIONS) {
        const uint8_t *parts[4] = {cells, cells + DIRECTIONS, cells + stride,
                                   cells + stride + DIRECTIONS};
        int16_t sums[COMPONENTS];
        dot_products(parts, projection, biases, COMPONENTS, sums);
        for (int k = 0; k < COMPONENTS; k++)
            *blocks++ = (uint8_t)clamp_int(sums[k] >> PROJECTION_BITS, 0, CELL_MAX);
    }
}

static void descend_c(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets, int count,
                      const int8_t *node, const int16_t *biases, uint8_t *children) {
    for (int i = 0; i < count; i++) {
        const uint8_t *parts[4];
        for (int k = 0; k < 4; k++)
            parts[k] = blocks + offsets[i] + block_offset(k, stride);
        int16_t sums[BRANCHES];
        dot_products(parts, node, biases, BRANCHES, sums);
        int best = INT16_MIN;
        for (int child = 0; child < BRANCHES; child++)
            best = max_int(best, (sums[child] & ~15) | child);
        children[i] = (uint8_t)(best & 15);
    }
}

static void sum_cells_c(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums) {
    for (int x = 0; x < round_up(count, 8); x++) {
        /* Two cells add bytewise without a carry; then as four 16-bit lanes. */
        const uint64_t even = 0x00FF00FF00FF00FF;
        uint64_t c[4];
        for (int k = 0; k < 4; k++)
            memcpy(&c[k], cells + k * stride + x * DIRECTIONS, sizeof *c);
        uint64_t a = c[0] + c[1], b = c[2] + c[3];
        uint64_t lanes = (a & even) + (a >> 8 & even) + (b & even) + (b >> 8 & even);
        lanes += lanes >> 32;
        sums[x] = (uint16_t)(lanes + (lanes >> 16));
    }
}

static void lbp_c(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (int x = 0; x < count; x++) {
        int limit = pixels[stride + x + 1] + LBP_MARGIN, word = 0;
        for (int bit = 0; bit < 8; bit++)
            word |= (pixels[x + neighbour(bit, stride)] > limit) << bit;
        words[x] = (uint16_t)word;
    }
}

/* Without a branch, which would be mispredicted for every third bin. */
int nsvm_collect_c(const uint32_t *counts, int count, uint32_t first, float unit, uint32_t *bins,
                   float *values) {
    size_t found = 0;
    UNROLL_4 for (int i = 0; i < count; i++) {
        bins[found] = first + (uint32_t)i;
        found += counts[i] != 0;
    }
    for (size_t i = 0; i < found; i++)
        values[i] = (float)(int32_t)counts[bins[i] - first] * unit;
    return (int)found;
}

void nsvm_score_c(Term kind, const uint32_t *bins, const float *values, int count,
                  const uint16_t *weights, int classes, const float *scales, float *sums) {
    memset(sums, 0, classes * sizeof *sums);
    for (int i = 0; i < count; i++) {
        const uint16_t *row = weights + (size_t)bins[i] * classes;
        for (int c = 0; c < classes; c++)
            sums[c] += term(kind, values[i], from_half(row[c]) * scales[c]);
    }
}

const Kernels nsvm_kernels_c = {
    .name = "c",
    .blend = nsvm_blend_c,
    .blend_rgb565 = nsvm_blend_rgb565_c,
    .transpose = transpose_c,
    .pool_band = pool_band_c,
    .finish_cells = nsvm_finish_cells_c,
    .project = project_c,
    .descend = descend_c,
    .sum_cells = sum_cells_c,
    .lbp = lbp_c,
    .collect = nsvm_collect_c,
    .score = nsvm_score_c,
};
