/* Kernels for the DSP instructions of the Cortex-M4, M7 and M33, which treat a register as four
 * bytes or two halves. The instructions are spelled in assembly, since the compilers of many boards
 * are older than their intrinsics.
 *
 * Words are loaded only from multiples of 4. The engine's own rows start there; a user's may not.
 */
#include "kernels.h"

#if defined(NSVM_DSP)

typedef uint32_t __attribute__((may_alias)) Word;

#define OF_TWO(name, text)                                                                         \
    INLINE uint32_t name(uint32_t a, uint32_t b) {                                                 \
        uint32_t result;                                                                           \
        __asm__(text : "=r"(result) : "r"(a), "r"(b));                                             \
        return result;                                                                             \
    }
#define OF_ONE(name, text)                                                                         \
    INLINE uint32_t name(uint32_t a) {                                                             \
        __asm__(text : "=r"(a) : "r"(a));                                                          \
        return a;                                                                                  \
    }

/* Bytes 0 and 2, or 1 and 3, as halves. */
OF_ONE(even, "uxtb16 %0, %1")
OF_ONE(odd, "uxtb16 %0, %1, ror #8")
OF_TWO(add_even, "uxtab16 %0, %1, %2")
OF_TWO(add_odd, "uxtab16 %0, %1, %2, ror #8")
OF_TWO(low_halves, "pkhbt %0, %1, %2, lsl #16")
OF_TWO(high_halves, "pkhtb %0, %2, %1, asr #16")
OF_ONE(held, "usat %0, #7, %1") /* a signed value, to 0 .. CELL_MAX */
/* Bytewise, held to 0 .. 255. */
OF_TWO(excess, "uqsub8 %0, %1, %2")
OF_TWO(add_held, "uqadd8 %0, %1, %2")
OF_TWO(sum_of_distances, "usad8 %0, %1, %2")

INLINE int is_aligned(const void *start, ptrdiff_t stride) {
    return ((uintptr_t)start | (uintptr_t)stride) % 4 == 0;
}

/* The four bytes from `offset` (0 to 2) past a word on. */
INLINE uint32_t bytes_at(const uint8_t *start, int offset) {
    const Word *words = (const Word *)start;
    return offset ? words[0] >> 8 * offset | words[1] << (32 - 8 * offset) : words[0];
}

/* With doubled weights, each half's sum stays under 2^16 and its high byte is the mean. */
INLINE void blend_row(int aligned, const uint8_t *source, ptrdiff_t stride, Taps taps, int bytes,
                      Word *target) {
    for (const uint8_t *end = source + bytes; source < end; source += 8, target += 2) {
        uint32_t sums[4] = {0x800080, 0x800080, 0x800080, 0x800080};
        const uint8_t *at = source, *weights = taps.weights;
        do {
            uint32_t weight = 2u * *weights++;
            EACH_OF_4(k, {
                const uint8_t *word = at + k / 2 * 4;
                sums[k] += weight * (!aligned ? word[k % 2] | (uint32_t)word[k % 2 + 2] << 16
                                     : k % 2  ? odd(bytes_at(word, 0))
                                              : even(bytes_at(word, 0)));
            })
            at += stride;
        } while (weights < taps.weights + taps.count);
        target[0] = odd(sums[0]) | (sums[1] & 0xff00ff00);
        target[1] = odd(sums[2]) | (sums[3] & 0xff00ff00);
    }
}

static void blend_dsp(const uint8_t *source, ptrdiff_t source_stride, const Taps *taps, int rows,
                      int bytes, uint8_t *target, ptrdiff_t target_stride) {
    int whole = is_aligned(target, target_stride) ? bytes & ~7 : 0;
    for (int row = 0; whole && row < rows; row++) {
        const uint8_t *first = source + taps[row].first * source_stride;
        Word *out = (Word *)(target + row * target_stride);
        if (is_aligned(source, source_stride))
            blend_row(1, first, source_stride, taps[row], whole, out);
        else
            blend_row(0, first, source_stride, taps[row], whole, out);
    }
    if (whole < bytes)
        nsvm_blend_c(source + whole, source_stride, taps, rows, bytes - whole, target + whole,
                     target_stride);
}

static void transpose_dsp(const uint8_t *source, ptrdiff_t source_stride, int rows, int columns,
                          uint8_t *target, ptrdiff_t target_stride) {
    if (!is_aligned(source, source_stride) || !is_aligned(target, target_stride)) {
        nsvm_kernels_c.transpose(source, source_stride, rows, columns, target, target_stride);
        return;
    }
    for (int y = 0; y < rows; y += 4) {
        const uint8_t *at = source + y * source_stride, *end = at + columns;
        for (uint8_t *out = target + y; at < end; at += 4, out += 4 * target_stride) {
            uint32_t a = bytes_at(at, 0), b = bytes_at(at + source_stride, 0);
            uint32_t c = bytes_at(at + 2 * source_stride, 0);
            uint32_t d = bytes_at(at + 3 * source_stride, 0);
            uint32_t upper = even(a) | even(b) << 8, lower = even(c) | even(d) << 8;
            *(Word *)out = low_halves(upper, lower);
            *(Word *)(out + 2 * target_stride) = high_halves(upper, lower);
            upper = odd(a) | odd(b) << 8, lower = odd(c) | odd(d) << 8;
            *(Word *)(out + target_stride) = low_halves(upper, lower);
            *(Word *)(out + 3 * target_stride) = high_halves(upper, lower);
        }
    }
}

/* With a gradient's parts to the right, down, left and up, of which two are 0: an axis gets what
 * its part exceeds the other axis by, and a diagonal the lesser of the parts on its two sides. */
static void pool_band_dsp(const uint8_t *pixels, ptrdiff_t stride, int columns, uint16_t *rising,
                          uint16_t *pooled, ptrdiff_t pitch) {
    for (int x = 0; x < columns; x += 4) {
        uint32_t amounts[DIRECTIONS][4];
        for (int row = 0; row < 4; row++) {
            const uint8_t *at = pixels + (row + 1) * stride + x;
            uint32_t left = bytes_at(at, 0), right = bytes_at(at, 2);
            uint32_t above = bytes_at(at - stride, 1), below = bytes_at(at + stride, 1);
            uint32_t parts[4] = {excess(right, left), excess(below, above), excess(left, right),
                                 excess(above, below)};
            EACH_OF_4(k, {
                amounts[2 * k][row] = excess(parts[k], parts[(k + 1) % 4] | parts[(k + 3) % 4]);
                amounts[2 * k + 1][row] = parts[k] - excess(parts[k], parts[(k + 1) % 4]);
            })
        }
        for (int d = 0; d < DIRECTIONS; d++) {
            /* Adding up the running sums from the last row back gives the weights 1 3 5 7. */
            uint32_t evens = even(amounts[d][3]), odds = odd(amounts[d][3]), up[2] = {0, 0};
            EACH_OF_4(
                back, if (back != 0) {
                    up[0] += evens, evens = add_even(evens, amounts[d][3 - back]);
                    up[1] += odds, odds = add_odd(odds, amounts[d][3 - back]);
                })
            up[0] = 2 * up[0] + evens, up[1] = 2 * up[1] + odds;
            evens = 8 * evens - up[0], odds = 8 * odds - up[1];
            Word *carried = (Word *)(rising + d * pitch + x);
            Word *out = (Word *)(pooled + d * pitch + x);
            out[0] = carried[0] + low_halves(evens, odds);
            out[1] = carried[1] + high_halves(evens, odds);
            carried[0] = low_halves(up[0], up[1]), carried[1] = high_halves(up[0], up[1]);
        }
    }
}

#define ADD_PRODUCTS(sum)                                                                          \
    "ldrd %[a], %[b], [%[values]], #8\n\t"                                                         \
    "smlad %" #sum ", %[a], %[evens], %" #sum "\n\t"                                               \
    "smlad %" #sum ", %[b], %[odds], %" #sum "\n\t"

enum { MAX_GROUPS = 9 * FILTERS / 4 };

/* The dot products of four windows with each output's weights, which are widened once for all
 * four. A window has a multiple of 4 groups, each of 4 bytes at one of the `offsets`. */
static void dot_products(const uint8_t *start, const int32_t windows[4], const int32_t *offsets,
                         int groups, const int8_t *weights, int outputs, int32_t (*results)[4]) {
    uint32_t halves[MAX_GROUPS][4][2];
    for (int group = 0; group < groups; group++)
        EACH_OF_4(i, {
            uint32_t bytes = bytes_at(start + offsets[group] + windows[i], 0);
            halves[group][i][0] = even(bytes), halves[group][i][1] = odd(bytes);
        })
    for (int k = 0; k < outputs; k++) {
        int32_t sums[4] = {0};
        const int8_t *own = weights + 4 * k;
        const uint32_t *values = halves[0][0], *end = values + 8 * groups;
        /* In one piece, since GCC would load all the operands first and spill them. */
        do
            EACH_OF_4(group, {
                uint32_t evens, odds, a, b;
                __asm__ volatile(
                    "ldr %[odds], [%[own]]\n\t"
                    "add %[own], %[own], %[step]\n\t"
                    "sxtb16 %[evens], %[odds]\n\t"
                    "sxtb16 %[odds], %[odds], ror #8\n\t" //
                    ADD_PRODUCTS(0) ADD_PRODUCTS(1) ADD_PRODUCTS(2) ADD_PRODUCTS(3)
                    : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]),
                      "+r"(sums[3]), [own] "+r"(own), [values] "+r"(values), [evens] "=&r"(evens),
                      [odds] "=&r"(odds), [a] "=&r"(a), [b] "=&r"(b)
                    : [step] "r"(4 * outputs)
                    : "memory");
            })
        while (values < end);
        EACH_OF_4(i, results[k][i] = sums[i])
    }
}

static void project_dsp(const uint8_t *cells, ptrdiff_t stride, int count, const int8_t *projection,
                        const int16_t *biases, uint8_t *blocks) {
    int32_t offsets[8], windows[4], sums[COMPONENTS][4];
    for (int group = 0; group < 8; group++)
        offsets[group] = group / 4 * stride + group % 4 * 4;
    for (int x = 0; x < count; x += 4) {
        EACH_OF_4(i, windows[i] = min_int(x + i, count - 1) * DIRECTIONS)
        dot_products(cells, windows, offsets, 8, projection, COMPONENTS, sums);
        for (int k = 0; k < COMPONENTS; k++)
            EACH_OF_4(i, blocks[windows[i] + k] = (uint8_t)held(
                             (uint32_t)((int16_t)(sums[k][i] + biases[k]) >> PROJECTION_BITS)))
    }
}

static void descend_dsp(const uint8_t *blocks, ptrdiff_t stride, const int32_t *windows, int count,
                        const int8_t *node, const int16_t *biases, uint8_t *children) {
    int32_t offsets[8], sums[BRANCHES][4];
    EACH_OF_8(k, offsets[k] = block_offset(k / 2, stride) + k % 2 * 4)
    for (int first = 0; first < count; first += 4) {
        dot_products(blocks, windows + first, offsets, 8, node, BRANCHES, sums);
        int best[4] = {INT16_MIN, INT16_MIN, INT16_MIN, INT16_MIN};
        for (int child = 0; child < BRANCHES; child++)
            EACH_OF_4(i, best[i] = max_int(
                             best[i], ((int16_t)(sums[child][i] + biases[child]) & ~15) | child))
        /* Or the compiler would store the four as one word, at any address. */
        volatile uint8_t *out = children + first;
        EACH_OF_4(i, out[i] = (uint8_t)(best[i] & 15))
    }
}

static void convolve_dsp(const uint8_t *source, int step, int count, const Filters *filters,
                         uint8_t *target) {
    if (!is_aligned(filters->weights, 0) || filters->groups % 4 || filters->groups > MAX_GROUPS) {
        nsvm_convolve_c(source, step, count, filters, target);
        return;
    }
    int32_t windows[4], sums[FILTERS][4], shift = filters->shift;
    for (int x = 0; x < count; x += 4) {
        EACH_OF_4(i, windows[i] = min_int(x + i, count - 1) * step)
        dot_products(source, windows, filters->offsets, filters->groups, filters->weights, FILTERS,
                     sums);
        for (int i = 0; i < min_int(4, count - x); i++)
            for (int k = 0; k < FILTERS; k++)
                *target++ = (uint8_t)held((uint32_t)((sums[k][i] + filters->biases[k]) >> shift));
    }
}

void nsvm_sum_cells_dsp(const uint8_t *cells, ptrdiff_t stride, int count, uint16_t *sums) {
    for (int x = 0; x < round_up(count, 8); x++, cells += DIRECTIONS) {
        uint32_t sum = 0;
        EACH_OF_8(k, sum += sum_of_distances(bytes_at(cells + k / 2 * stride + k % 2 * 4, 0), 0))
        sums[x] = (uint16_t)sum;
    }
}

static void lbp_dsp(const uint8_t *pixels, ptrdiff_t stride, int count, uint16_t *words) {
    for (int x = 0; x < count; x += 4) {
        uint32_t limit = add_held(bytes_at(pixels + stride + x, 1), LBP_MARGIN * 0x01010101);
        uint32_t bits = 0;
        EACH_OF_8(bit, {
            int place = bit + (bit >= 4);
            uint32_t other = bytes_at(pixels + place / 3 * stride + x, place % 3);
            /* Keeps the bytes of `bits` where limit >= other, and elsewhere sets the bit. */
            __asm__("usub8 %1, %2, %1\n\tsel %0, %0, %3"
                    : "+r"(bits), "+&r"(other)
                    : "r"(limit), "r"(bits | 0x01010101u << bit)
                    : "cc");
        })
        Word *out = (Word *)(words + x);
        out[0] = low_halves(even(bits), odd(bits)), out[1] = high_halves(even(bits), odd(bits));
    }
}

const Kernels nsvm_kernels_dsp = {
    .name = "dsp",
    .blend = blend_dsp,
    .blend_rgb565 = nsvm_blend_rgb565_c,
    .transpose = transpose_dsp,
    .pool_band = pool_band_dsp,
    .finish_cells = nsvm_finish_cells_c,
    .project = project_dsp,
    .descend = descend_dsp,
    .sum_cells = nsvm_sum_cells_dsp,
    .lbp = lbp_dsp,
    .collect = nsvm_collect_c,
    .score = nsvm_score_c,
    .convolve = convolve_dsp,
};

#endif
