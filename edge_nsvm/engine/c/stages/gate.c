/* Each patch is the mean of 4 x 4 pixels spread over it. That cuts sensor noise fourfold, at a
 * cost that does not grow with the frame. A small zone has fewer patches, and costs less.
 * Comparing with the last picture that passed, not the previous one, lets slow changes add up. */
#include "gate.h"

enum { COLUMNS = 24, ROWS = 18, SAMPLES = 4, PATCH_SIDE = 8, HEADER = 4 };

INLINE void add_samples(Picture plane, int channels, int rgb565, const int32_t *xs,
                        const int32_t *ys, int patches, uint16_t *restrict sums) {
    plane.rgb565 = rgb565;
    for (int i = 0; i < patches; i++) {
        int own[3] = {0};
        UNROLL for (int k = 0; k < SAMPLES; k++) {
            int x = min_int(*xs++ >> PLACE_BITS, plane.width - 1);
            int y = min_int(*ys++ >> PLACE_BITS, plane.height - 1);
            const uint8_t *at = plane.data + y * plane.row_stride + x * plane.pixel_stride;
            UNROLL for (int c = 0; c < channels; c++) own[c] += channel_of(&plane, at, c);
        }
        UNROLL for (int c = 0; c < channels; c++) *sums++ += (uint16_t)own[c];
    }
}

/* Returns where the next plane's patches go. */
static uint8_t *find_patches(const Picture *plane, const Quad *quad, int columns, int rows,
                             uint8_t *patches) {
    int32_t xs[PLACE_RUN], ys[PLACE_RUN];
    for (int row = 0; row < rows; row++) {
        uint16_t sums[3 * COLUMNS] = {0};
        for (int y = SAMPLES * row; y < SAMPLES * (row + 1); y++) {
            nsvm_quad_places(quad, SAMPLES * columns, SAMPLES * rows, y, 0, SAMPLES * columns,
                             plane, xs, ys);
            if (plane->channels == 1)
                add_samples(*plane, 1, 0, xs, ys, columns, sums);
            else if (plane->rgb565)
                add_samples(*plane, 3, 1, xs, ys, columns, sums);
            else
                add_samples(*plane, 3, 0, xs, ys, columns, sums);
        }
        for (int i = 0; i < columns * plane->channels; i++)
            *patches++ = (uint8_t)((sums[i] + SAMPLES * SAMPLES / 2) / (SAMPLES * SAMPLES));
    }
    return patches;
}

int nsvm_gate_image(nsvm_gate *gate, Image image, const nsvm_zone *zone, const View *view,
                    int threshold) {
    Quad quad;
    ZoneKind kind = nsvm_enter_zone(&image, zone, &quad);
    if (kind == ZONE_FAULTY)
        return 1;
    if (kind == ZONE_CROPPED) {
        nsvm_apply_view(&image, view);
        /* Turned so that samples are read along the rows of memory. */
        const View turn = {1, 0, {0, 0, (int64_t)1 << 62, (int64_t)1 << 62}};
        if (view->quarter_turns % 2)
            nsvm_apply_view(&image, &turn);
        nsvm_enter_zone(&image, NULL, &quad);
    }
    int columns = clamp_int(quad.width / PATCH_SIDE, 2, COLUMNS);
    int rows = clamp_int(quad.height / PATCH_SIDE, 2, ROWS);
    nsvm_gate now = {
        {(uint8_t)columns, (uint8_t)rows, (uint8_t)image.count, (uint8_t)image.planes[0].channels}};
    uint8_t *end = now.opaque + HEADER;
    for (int i = 0; i < image.count; i++)
        end = find_patches(&image.planes[i], &quad, columns, rows, end);
    /* A level of U or V moves blue or red by nearly two. */
    int change = 0, chroma = image.count == 3 ? HEADER + columns * rows : (int)sizeof now;
    for (int i = HEADER; i < end - now.opaque; i++)
        change = max_int(change, abs(now.opaque[i] - gate->opaque[i]) * (i < chroma ? 4 : 7));
    if (min_int(full_contrast(&image, change / 4), 255) <= threshold &&
        !memcmp(now.opaque, gate->opaque, HEADER))
        return 0;
    *gate = now;
    return 1;
}
