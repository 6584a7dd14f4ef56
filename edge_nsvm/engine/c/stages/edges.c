/* A picture's cells, and the probes that tell cheaply whether they need finding again.
 *
 * Brightness is taken on a grid of half cells, each the sum of 3 x 3 samples, so the cost does not
 * grow with the picture. Rows stream through a few small buffers. */
#include "scene.h"

enum { SAMPLES = 3, MAX_POINTS = 2 * MAX_GRID_SIDE + 2, LEAST_STEP = 4 * SAMPLES * SAMPLES };

static int cells_along(const int32_t size[2], const int32_t span[2], int axis) {
    return (min_int(size[axis], span[axis]) + CELL / 2) / CELL;
}

/* Where the samples of `count` points from `first` on lie, in bytes. Cell 0 starts at point 1. */
static void find_offsets(const Picture *plane, const int32_t size[2], const int32_t span[2],
                         int axis, int first, int count, ptrdiff_t *offsets) {
    int pixels = axis ? plane->height : plane->width;
    int64_t step = ((int64_t)pixels << 16) * CELL / (2 * SAMPLES * (int64_t)span[axis]);
    int from_centre = SAMPLES * (first - 1 - cells_along(size, span, axis));
    int64_t at = ((int64_t)pixels << 15) + from_centre * step + step / 2;
    for (int i = 0; i < SAMPLES * count; i++, at += step)
        offsets[i] = (at < 0 ? 0 : min_int((int)(at >> 16), pixels - 1)) *
                     (axis ? plane->row_stride : plane->pixel_stride);
}

INLINE void add_samples(Picture plane, int channels, int rgb565, const ptrdiff_t *xs,
                        const ptrdiff_t *ys, int count, int16_t *restrict points) {
    plane.channels = channels, plane.rgb565 = rgb565;
    for (int x = 0; x < count; x++, xs += SAMPLES) {
        int sum = 0;
        UNROLL for (int k = 0; k < SAMPLES * SAMPLES; k++) sum +=
            sample_at(&plane, plane.data + ys[k / SAMPLES] + xs[k % SAMPLES], (k + k / 3) % 3);
        points[x] = (int16_t)sum;
    }
}

static void find_points(const Picture *plane, const ptrdiff_t *xs, const ptrdiff_t *ys, int count,
                        int16_t *points) {
    if (plane->channels == 1)
        add_samples(*plane, 1, 0, xs, ys, count, points);
    else if (plane->rgb565)
        add_samples(*plane, 3, 1, xs, ys, count, points);
    else
        add_samples(*plane, 3, 0, xs, ys, count, points);
}

/* The squares of Roberts' gradients between two rows, and their energy, pooled 1 2 1 along it. */
VECTORISED static void pool_row(const int16_t *upper, const int16_t *lower, int width,
                                int32_t *restrict sums) {
    for (int x = 0; x < width; x++) {
        int32_t aa = 0, bb = 0, ab = 0;
        UNROLL for (int k = 0; k < 3; k++) {
            int a = upper[2 * x + k] - lower[2 * x + k + 1];
            int b = upper[2 * x + k + 1] - lower[2 * x + k];
            aa += (1 + k % 2) * a * a, bb += (1 + k % 2) * b * b, ab += (1 + k % 2) * a * b;
        }
        sums[x] = aa - bb, sums[width + x] = 2 * ab, sums[2 * width + x] = aa + bb;
    }
}

/* Pools 1 2 1 down, to under 2^28. One division and one product round alike on every CPU. */
VECTORISED static void finish_row(const int32_t *a, const int32_t *b, const int32_t *c, int width,
                                  int32_t floor, int8_t *restrict cells) {
    for (int x = 0; x < width; x++) {
        int32_t sums[3];
        UNROLL for (int k = 0; k < 3; k++) sums[k] =
            a[k * width + x] + 2 * b[k * width + x] + c[k * width + x];
        float scale = 127 / (float)(sums[2] + floor);
        UNROLL for (int k = 0; k < 2; k++) cells[2 * x + k] = (int8_t)((float)sums[k] * scale);
    }
}

static void choose_probes(const int16_t *upper, const int16_t *lower, int y, int points,
                          Probe *probes) {
    for (int column = 0; column < PROBE_COLUMNS; column++, probes += 2)
        for (int x = column * (points - 1) / PROBE_COLUMNS;
             x < (column + 1) * (points - 1) / PROBE_COLUMNS; x++)
            UNROLL for (int down = 0; down < 2; down++) {
                int step = (down ? lower[x] : upper[x + 1]) - upper[x];
                if (abs(step) > abs(probes[down].step))
                    probes[down] = (Probe){(uint16_t)x, (uint16_t)y, (int16_t)step};
            }
}

void nsvm_find_edges(const Picture *plane, const int32_t size[2], Edges *edges, Probe *probes,
                     Arena arena) {
    int width = edges->width = cells_along(size, edges->span, 0), points = 2 * width + 2;
    int height = edges->height = cells_along(size, edges->span, 1);
    ptrdiff_t *xs = take(&arena, SAMPLES * MAX_POINTS * sizeof *xs), ys[SAMPLES];
    int16_t *rows = take(&arena, 2 * MAX_POINTS * sizeof *rows);
    int32_t *sums = take(&arena, 3 * 3 * MAX_GRID_SIDE * sizeof *sums);
    find_offsets(plane, size, edges->span, 0, 0, points, xs);

    /* The floor under the energy follows the picture's contrast, so that dusk changes little. */
    int32_t steps = 0;
    for (int i = 0; i < 4; i++) {
        find_offsets(plane, size, edges->span, 1, (2 * i + 1) * height / 4, 1, ys);
        find_points(plane, xs, ys, points, rows);
        for (int x = 1; x < points; x++)
            steps += abs(rows[x] - rows[x - 1]);
    }
    steps /= 4 * points;
    int32_t floor = 2 * steps * steps + 500;

    if (probes)
        memset(probes, 0, PROBES * sizeof *probes);
    for (int y = 0; y < 2 * height + 2; y++) {
        int16_t *lower = rows + y % 2 * points, *upper = rows + (y + 1) % 2 * points;
        find_offsets(plane, size, edges->span, 1, y, 1, ys);
        find_points(plane, xs, ys, points, lower);
        if (!y)
            continue;
        pool_row(upper, lower, width, sums + y % 3 * 3 * width);
        if (y > 1 && y % 2)
            finish_row(sums + (y - 2) % 3 * 3 * width, sums + (y - 1) % 3 * 3 * width,
                       sums + y % 3 * 3 * width, width, floor, edges->cells + (y - 3) * width);
        if (probes && y % 6 == 3)
            choose_probes(upper, lower, y - 1, points,
                          probes + y * PROBE_ROWS / (2 * height + 2) * 2 * PROBE_COLUMNS);
    }
}

/* Passers-by break a few. A move breaks most of those that lie across it. */
int nsvm_probes_hold(const Picture *plane, const Pose *pose, const Probe *probes) {
    int strong[2] = {0}, broken[2] = {0};
    for (int n = 0; n < PROBES; n++) {
        /* Every third comes first, which is enough where nearly all of those hold. */
        if (n == PROBES / 3 && strong[0] > 5 * broken[0] + 4 && strong[1] > 5 * broken[1] + 4)
            break;
        int i = 3 * n % PROBES + 3 * n / PROBES, down = i % 2, step = probes[i].step;
        if (abs(step) < LEAST_STEP)
            continue;
        ptrdiff_t xs[2 * SAMPLES], ys[2 * SAMPLES];
        int16_t pair[2];
        find_offsets(plane, pose->size, pose->span, 0, probes[i].x, 2, xs);
        find_offsets(plane, pose->size, pose->span, 1, probes[i].y, 2, ys);
        find_points(plane, xs, ys, 1, pair);
        find_points(plane, xs + !down * SAMPLES, ys + down * SAMPLES, 1, pair + 1);
        strong[down]++, broken[down] += 2 * (pair[1] - pair[0]) * step < step * step;
    }
    return 5 * broken[0] <= 2 * strong[0] && 5 * broken[1] <= 2 * strong[1]
               ? 1 + (strong[0] + strong[1] >= 8)
               : 0;
}
