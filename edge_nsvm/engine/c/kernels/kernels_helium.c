/* Kernels for Helium (MVE), the vectors of the Cortex-M55 and M85. They use its integer half alone.
 *
 * Helium widens bytes as it loads them, narrows them as it stores them, and adds a whole vector's
 * products into one scalar. A load needs only its element's alignment, so pixels go as bytes. */
#include "kernels.h"

#if defined(NSVM_HELIUM)

#include <arm_mve.h>

static void blend_helium(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                         int bytes, uint8_t *target, ptrdiff_t target_stride) {
    for (int row = 0; row < rows; row++, target += target_stride) {
        const uint8_t *first = source + taps[row].first * source_stride;
        const uint8_t *weights = taps[row].weights;
        int x = 0, count = taps[row].count;
        for (; x + 32 <= bytes; x += 32) {
            uint16x8_t sums[4];
            const uint8_t *at = first + x;
            UNROLL for (int k = 0; k < 4; k++) sums[k] =
                vmulq_n_u16(vldrbq_u16(at + 8 * k), weights[0]);
            for (int tap = 1; tap < count; tap++) {
                at += source_stride;
                UNROLL for (int k = 0; k < 4; k++) sums[k] =
                    vmlaq_n_u16(sums[k], vldrbq_u16(at + 8 * k), weights[tap]);
            }
            UNROLL for (int k = 0; k < 4; k++)
                vstrbq_u16(target + x + 8 * k, vrshrq_n_u16(sums[k], BLEND_BITS));
        }
        for (; x < bytes; x += 8) {
            mve_pred16_t inside = vctp16q((uint32_t)(bytes - x));
            uint16x8_t sum = vdupq_n_u16(0);
            for (int tap = 0; tap < count; tap++)
                sum = vmlaq_n_u16(sum, vldrbq_z_u16(first + tap * source_stride + x, inside),
                                  weights[tap]);
            vstrbq_p_u16(target + x, vrshrq_n_u16(sum, BLEND_BITS), inside);
        }
    }
}

/* The top `bits` of each lane as a byte, whose low bits repeat its high ones. */
#define WIDENED(lanes, bits) vshrq_n_u16(vsriq_n_u16(lanes, lanes, bits), 8)

static void blend_rgb565_helium(const uint8_t *source, ptrdiff_t source_stride, int high_first,
                                const Taps *taps, int rows, int width, uint8_t *target,
                                ptrdiff_t target_stride) {
    uint16x8_t places = vmulq_n_u16(vidupq_n_u16(0, 1), 3);
    for (int row = 0; row < rows; row++, taps++, target += target_stride)
        for (int x = 0; x < width; x += 8) {
            mve_pred16_t inside = vctp16q((uint32_t)(width - x));
            const uint8_t *at = source + taps->first * source_stride + 2 * x;
            uint16x8_t blue = vdupq_n_u16(0), green = blue, red = blue;
            for (int tap = 0; tap < taps->count; tap++, at += source_stride) {
                uint8x16_t bytes = vldrbq_z_u8(at, inside);
                uint16x8_t pixels = vreinterpretq_u16_u8(high_first ? vrev16q_u8(bytes) : bytes);
                uint16x8_t from_green = vshlq_n_u16(pixels, 5), from_blue = vshlq_n_u16(pixels, 11);
                blue = vmlaq_n_u16(blue, WIDENED(from_blue, 5), taps->weights[tap]);
                green = vmlaq_n_u16(green, WIDENED(from_green, 6), taps->weights[tap]);
                red = vmlaq_n_u16(red, WIDENED(pixels, 5), taps->weights[tap]);
            }
            uint8_t *out = target + 3 * x;
            vstrbq_scatter_offset_p_u16(out, places, vrshrq_n_u16(blue, BLEND_BITS), inside);
            vstrbq_scatter_offset_p_u16(out + 1, places, vrshrq_n_u16(green, BLEND_BITS), inside);
            vstrbq_scatter_offset_p_u16(out + 2, places, vrshrq_n_u16(red, BLEND_BITS), inside);
        }
}

/* The target's rows are the engine's own, so 7 strides fit in 16 bits. */
static void transpose_helium(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                             uint8_t *target, ptrdiff_t target_stride) {
    uint16x8_t places = vmulq_n_u16(vidupq_n_u16(0, 1), (uint16_t)target_stride);
    for (int x = 0; x < columns; x += 8) {
        const uint8_t *at = source + x;
        uint8_t *out = target + x * target_stride;
        for (int y = 0; y < rows; y += 8)
            UNROLL for (int k = 0; k < 8; k++, at += source_stride)
                vstrbq_scatter_offset_u16(out++, places, vldrbq_u16(at));
    }
}

/* With a gradient's parts to the right, down, left and up, of which two are 0: an axis gets what
 * its part exceeds the other axis by, and a diagonal the lesser of the parts on its two sides. */
static void pool_band_helium(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                             uint16_t *pooled, ptrdiff_t pitch) {
    for (int x = 0; x < columns; x += 16) {
        uint8_t amounts[DIRECTIONS][4][16] __attribute__((aligned(8)));
        for (int row = 0; row < 4; row++) {
            const uint8_t *at = pixels + (row + 1) * stride + x + 1;
            uint8x16_t left = vldrbq_u8(at - 1), right = vldrbq_u8(at + 1);
            uint8x16_t above = vldrbq_u8(at - stride), below = vldrbq_u8(at + stride);
            uint8x16_t parts[4] = {vqsubq_u8(right, left), vqsubq_u8(below, above),
                                   vqsubq_u8(left, right), vqsubq_u8(above, below)};
            UNROLL for (int k = 0; k < 4; k++) {
                uint8x16_t other_axis = vorrq_u8(parts[(k + 1) % 4], parts[(k + 3) % 4]);
                vstrbq_u8(amounts[2 * k][row], vqsubq_u8(parts[k], other_axis));
                vstrbq_u8(amounts[2 * k + 1][row], vminq_u8(parts[k], parts[(k + 1) % 4]));
            }
        }
        for (int d = 0; d < DIRECTIONS; d++)
            UNROLL for (int half = 0; half < 16; half += 8) {
                ptrdiff_t at = d * pitch + x + half;
                uint16x8_t up = vldrbq_u16(amounts[d][0] + half);
                uint16x8_t down = vmlaq_n_u16(vldrhq_u16(rising + at), up, 7);
                UNROLL for (int row = 1; row < 4; row++) {
                    uint16x8_t amount = vldrbq_u16(amounts[d][row] + half);
                    up = vmlaq_n_u16(up, amount, (uint16_t)(1 + 2 * row));
                    down = vmlaq_n_u16(down, amount, (uint16_t)(7 - 2 * row));
                }
                vstrhq_u16(pooled + at, down);
                vstrhq_u16(rising + at, up);
            }
    }
}

/* Helium has no square root, so the root's 7 bits are found one by one. */
static void finish_cells_helium(const uint16_t *pooled, ptrdiff_t pitch, int count, int floor,
                                uint8_t *cells) {
    static const uint16_t triangle[8] = {1, 3, 5, 7, 7, 5, 3, 1};
    uint16x8_t weights[2] = {vmulq_n_u16(vldrhq_u16(triangle), AXIS_GAIN),
                             vmulq_n_u16(vldrhq_u16(triangle), DIAGONAL_GAIN)};
    for (int x = 0; x < count; x++) {
        uint16_t sums[DIRECTIONS]; /* at most 255 * 32 * 32 * 45 / 256 = 45,900 */
        UNROLL for (int d = 0; d < DIRECTIONS; d++) sums[d] =
            (uint16_t)(vmladavq_u16(vldrhq_u16(pooled + d * pitch + 4 * x), weights[d % 2]) >> 8);
        uint16x8_t square = vaddq_n_u16(vldrhq_u16(sums), (uint16_t)floor), root = vdupq_n_u16(0);
        UNROLL for (int bit = 6; bit >= 0; bit--) {
            uint16x8_t tried = vaddq_n_u16(root, (uint16_t)(1 << bit));
            root = vpselq_u16(tried, root, vcmpcsq_u16(square, vmulq_u16(tried, tried)));
        }
        vstrbq_u16(cells + x * DIRECTIONS, root);
    }
}

/* From [8 groups][outputs][4] to each output's 32 weights in a row. */
static void line_up(const int8_t *weights, int outputs, int32_t (*lines)[8]) {
    uint32x4_t places = vmulq_n_u32(vidupq_n_u32(0, 4), (uint32_t)outputs);
    for (int k = 0; k < outputs; k++)
        UNROLL for (int half = 0; half < 2; half++) {
            const int32_t *first = (const int32_t *)weights + 4 * half * outputs + k;
            vstrwq_s32(lines[k] + 4 * half, vldrwq_gather_offset_s32(first, places));
        }
}

/* Eight outputs' sums, for a descriptor in two vectors. Its bytes are under 128. */
INLINE int16x8_t dot_products(int8x16_t upper, int8x16_t lower, int32_t (*lines)[8],
                              const int16_t *biases) {
    int16_t sums[8];
    UNROLL for (int k = 0; k < 8; k++) {
        const int8_t *line = (const int8_t *)lines[k];
        sums[k] =
            (int16_t)vmladavaq_s8(vmladavq_s8(upper, vldrbq_s8(line)), lower, vldrbq_s8(line + 16));
    }
    return vaddq_s16(vldrhq_s16(sums), vldrhq_s16(biases));
}

/* Keeps the compiler from loading all of `lines` before a loop, only to spill them. */
#define IN_ORDER() __asm__ volatile("" ::: "memory")

static void project_helium(const uint8_t *cells, ptrdiff_t stride, int count,
                           const int8_t *projection, const int16_t *biases, uint8_t *blocks) {
    int32_t lines[COMPONENTS][8];
    line_up(projection, COMPONENTS, lines);
    for (int x = 0; x < count; x++) {
        IN_ORDER();
        const int8_t *at = (const int8_t *)cells + x * DIRECTIONS;
        int16x8_t sums = dot_products(vldrbq_s8(at), vldrbq_s8(at + stride), lines, biases);
        sums = vmaxq_s16(vshrq_n_s16(sums, PROJECTION_BITS), vdupq_n_s16(0));
        vstrbq_s16((int8_t *)blocks + x * COMPONENTS, vminq_s16(sums, vdupq_n_s16(CELL_MAX)));
    }
}

static void descend_helium(const uint8_t *blocks, ptrdiff_t stride, const int32_t *offsets,
                           int count, const int8_t *node, const int16_t *biases,
                           uint8_t *children) {
    static const uint32_t two_blocks[4] = {0, 4, 2 * COMPONENTS, 2 * COMPONENTS + 4};
    uint32x4_t places = vldrwq_u32(two_blocks);
    int32_t lines[BRANCHES][8];
    line_up(node, BRANCHES, lines);
    for (int i = 0; i < count; i++) {
        IN_ORDER();
        const uint8_t *at = blocks + offsets[i];
        int8x16_t upper =
            vreinterpretq_s8_s32(vldrwq_gather_offset_s32((const int32_t *)at, places));
        int8x16_t lower = vreinterpretq_s8_s32(
            vldrwq_gather_offset_s32((const int32_t *)(at + 2 * stride), places));
        int16_t best = INT16_MIN;
        UNROLL for (int first = 0; first < BRANCHES; first += 8) {
            int16x8_t sums = dot_products(upper, lower, lines + first, biases + first);
            int16x8_t names = vreinterpretq_s16_u16(vidupq_n_u16((uint32_t)first, 1));
            best = vmaxvq_s16(best, vsliq_n_s16(names, vshrq_n_s16(sums, 4), 4));
        }
        children[i] = (uint8_t)(best & 15);
    }
}

static void convolve_helium(const uint8_t *source, int step, int count, const Filters *filters,
                            uint8_t *target) {
    enum { MAX_VECTORS = 9, TOGETHER = 4 };
    int vectors = filters->groups / 4;
    if ((uintptr_t)filters->weights % 4 || filters->groups % 4 || vectors > MAX_VECTORS) {
        nsvm_convolve_c(source, step, count, filters, target);
        return;
    }
    uint32x4_t places = vmulq_n_u32(vidupq_n_u32(0, 4), FILTERS);
    int32x4_t shift = vdupq_n_s32(-filters->shift);
    /* A few filters at a time, so that their weights in a row take little of the stack. */
    for (int first = 0; first < FILTERS; first += TOGETHER) {
        int32_t lines[MAX_VECTORS][TOGETHER][4];
        const int32_t *weights = (const int32_t *)filters->weights + first;
        for (int v = 0; v < vectors; v++, weights += 4 * FILTERS)
            UNROLL for (int k = 0; k < TOGETHER; k++)
                vstrwq_s32(lines[v][k], vldrwq_gather_offset_s32(weights + k, places));
        for (int x = 0; x < count; x++) {
            const int32_t *window = (const int32_t *)(source + x * step);
            int32_t sums[TOGETHER];
            UNROLL for (int k = 0; k < TOGETHER; k++) sums[k] = filters->biases[first + k];
            for (int v = 0; v < vectors; v++) {
                uint32x4_t offsets = vreinterpretq_u32_s32(vldrwq_s32(filters->offsets + 4 * v));
                int8x16_t bytes = vreinterpretq_s8_s32(vldrwq_gather_offset_s32(window, offsets));
                UNROLL for (int k = 0; k < TOGETHER; k++) sums[k] =
                    vmladavaq_s8(sums[k], bytes, vldrbq_s8((const int8_t *)lines[v][k]));
            }
            int32x4_t all = vdupq_n_s32(sums[0]);
            all = vsetq_lane_s32(sums[1], all, 1), all = vsetq_lane_s32(sums[2], all, 2);
            all = vmaxq_s32(vshlq_s32(vsetq_lane_s32(sums[3], all, 3), shift), vdupq_n_s32(0));
            vstrbq_s32((int8_t *)target + x * FILTERS + first,
                       vminq_s32(all, vdupq_n_s32(CELL_MAX)));
        }
    }
}

static void lbp_helium(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (int x = 0; x < count; x += 8) {
        uint16x8_t limit = vaddq_n_u16(vldrbq_u16(pixels + stride + x + 1), LBP_MARGIN);
        uint16x8_t bits = limit;
        /* Each difference's sign is shifted in from the top. */
        UNROLL for (int bit = 0; bit < 8; bit++) bits =
            vsriq_n_u16(vsubq_u16(limit, vldrbq_u16(pixels + x + neighbour(bit, stride))), bits, 1);
        vstrhq_u16(words + x, vshrq_n_u16(bits, 8));
    }
}

const Kernels nsvm_kernels_helium = {
    .name = "helium",
    .blend = blend_helium,
    .blend_rgb565 = blend_rgb565_helium,
    .transpose = transpose_helium,
    .pool_band = pool_band_helium,
    .finish_cells = finish_cells_helium,
    .project = project_helium,
    .descend = descend_helium,
    .sum_cells = nsvm_sum_cells_c,
    .lbp = lbp_helium,
    .collect = nsvm_collect_c,
    .score = nsvm_score_c,
    .convolve = convolve_helium,
};

#endif
