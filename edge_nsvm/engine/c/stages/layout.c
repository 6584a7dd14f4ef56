/* The layout block: where the edges lie, which words in coarse regions lose.
 *
 * The view is squeezed into 8 x 8 cells, whatever its shape, and smoothed, so that noise and the
 * dots of a display do not hide its strokes. Opposite directions are joined, so light on dark is
 * dark on light. Each sum is divided by the energy around it, and kept as a square root in a byte:
 *     sqrt(2^13 sum / (the 3 x 3 cells' energy / 8 + the mean cell's + FAINT)).
 * The 3 x 3 include the cell, so that is under 2^8. */
#include "frame.h"

enum { SIDE = LAYOUT_SIDE, JOINED = DIRECTIONS / 2, PIXELS = 4 * SIDE + 8, FAINT = 256 };

void nsvm_lay_out_layout(Frame *frame, Arena *arena) {
    Level *level = &frame->layout.level;
    Picture base = plane_picture(&frame->levels->luma);
    level->rows = level->columns = SIDE;
    level->resize = nsvm_take_resize(arena, &base, &(Plane){NULL, PIXELS, PIXELS, 0});
    uint64_t used = arena->used;
    level->luma = nsvm_take_plane(arena, PIXELS, PIXELS);
    frame->layout.strip = borrow(arena, nsvm_strip_bytes(&base, PIXELS));
    frame->layout.cells = take(arena, SIDE * SIDE * DIRECTIONS);
    frame->layout.bands = take(arena, band_values(level) * sizeof(uint16_t));
    frame->layout.energies = take(arena, SIDE * SIDE * sizeof(int32_t));
    arena->used = used;
}

/* By 1 2 1 each way, in place. The last two rows and columns are left over. */
VECTORISED static void smooth(uint8_t *row, ptrdiff_t stride) {
    for (int y = 0; y < PIXELS - 2; y++, row += stride) {
        uint16_t sums[PIXELS];
        for (int x = 0; x < PIXELS; x++)
            sums[x] = (uint16_t)(row[x] + 2 * row[stride + x] + row[2 * stride + x]);
        for (int x = 0; x < PIXELS - 2; x++)
            row[x] = (uint8_t)((uint16_t)(sums[x] + 2 * sums[x + 1] + sums[x + 2] + 8) >> 4);
    }
}

INLINE int32_t joined(const uint8_t *cell, int d) {
    return cell[d] * cell[d] + cell[d + JOINED] * cell[d + JOINED];
}

VECTORISED static void normalise(const uint8_t *cells, int32_t *restrict energies,
                                 uint8_t *restrict bins) {
    int32_t total = 0;
    for (int i = 0; i < SIDE * SIDE; i++) {
        energies[i] = 0;
        for (int d = 0; d < JOINED; d++)
            energies[i] += joined(cells + i * DIRECTIONS, d);
        total += energies[i];
    }
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++, cells += DIRECTIONS) {
            int32_t around = 0;
            for (int row = y - 1; row <= y + 1; row++)
                for (int column = x - 1; column <= x + 1; column++)
                    around += energies[clamp_int(row, 0, SIDE - 1) * SIDE +
                                       clamp_int(column, 0, SIDE - 1)];
            int32_t unit = ((8 * around + total) >> 6) + FAINT;
            /* Below 2^24 a float's square root truncates to the integer square root. */
            for (int d = 0; d < JOINED; d++)
                *bins++ = (uint8_t)sqrtf((float)((joined(cells, d) << 13) / unit));
        }
}

void nsvm_layout(Frame *frame) {
    const Level *level = &frame->layout.level;
    Picture base = plane_picture(&frame->levels->luma);
    for (int strip = 0; strip < plane_strips(&level->luma); strip++)
        nsvm_resize_strip(frame->kernels, &level->resize, &base, &level->luma, strip,
                          frame->layout.strip);
    smooth(level->luma.data, level->luma.stride);
    nsvm_cell_rows(frame->kernels, level, 0, 0, SIDE, frame->layout.bands, frame->layout.cells,
                   SIDE);
    normalise(frame->layout.cells, frame->layout.energies, frame->layout.bins);
}
