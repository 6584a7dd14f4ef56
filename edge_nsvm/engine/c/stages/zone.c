/* Straightening a zone.
 *
 * A perspective map is the bilinear blend of the corners in homogeneous coordinates, where each
 * corner's w is the area of the triangle of the other three. All four are positive exactly when
 * the zone is convex and clockwise. Sums are in integers, and floats are only divided and
 * multiplied, so that no compiler's fused multiply-add can move a pixel. */
#include "picture.h"

enum { SHARE_BITS = 24, W_BITS = 30, PIXEL = 1 << PLACE_BITS };

static int mean_length(int32_t shares[4][2], int a, int b, int c, int d, const Picture *frame) {
    const int sides[2][2] = {{a, b}, {c, d}};
    int sixteenths = 0;
    for (int i = 0; i < 2; i++) {
        const int32_t *from = shares[sides[i][0]], *to = shares[sides[i][1]];
        int64_t x = (int64_t)labs(to[0] - from[0]) * frame->width >> (SHARE_BITS - 4);
        int64_t y = (int64_t)labs(to[1] - from[1]) * frame->height >> (SHARE_BITS - 4);
        /* In two exact parts, as a Cortex-M0 converts 64 bits by way of a double. */
        int64_t square = x * x + y * y;
        float high = (float)(int32_t)(square >> 20), low = (float)(int32_t)(square & 0xfffff);
        sixteenths += (int)sqrtf(high * 0x1p20f + low);
    }
    return clamp_int((sixteenths + 16) / 32, 1, MAX_ZONE_SIDE);
}

static ZoneKind whole(const Image *image, Quad *quad) {
    const int32_t w = (int32_t)1 << W_BITS;
    *quad = (Quad){{{0, 0, w}, {w, 0, w}, {w, w, w}, {0, w, w}},
                   image->planes[0].width,
                   image->planes[0].height};
    return ZONE_CROPPED;
}

/* Returns the largest of the areas, or 0 for a faulty zone. */
static int64_t read_corners(const nsvm_zone *zone, int32_t p[4][2], int64_t areas[4]) {
    for (int i = 0; i < 8; i++) {
        float share = zone->corners[i / 2][i % 2];
        if (!(share >= 0 && share <= 1.000001f))
            return 0;
        p[i / 2][i % 2] = (int32_t)((share < 1 ? share : 1) * (1 << SHARE_BITS));
    }
    int64_t largest = 0;
    for (int i = 0; i < 4; i++) {
        const int32_t *a = p[(i + 1) % 4], *b = p[(i + 2) % 4], *c = p[(i + 3) % 4];
        areas[i] = (int64_t)(b[0] - a[0]) * (c[1] - b[1]) - (int64_t)(b[1] - a[1]) * (c[0] - b[0]);
        if (areas[i] <= 0)
            return 0;
        largest = areas[i] > largest ? areas[i] : largest;
    }
    return largest;
}

int nsvm_zone_is_sound(const nsvm_zone *zone) {
    int32_t p[4][2];
    int64_t areas[4];
    return read_corners(zone, p, areas) > 0;
}

ZoneKind nsvm_enter_zone(Image *image, const nsvm_zone *zone, Quad *quad) {
    if (!zone)
        return whole(image, quad);
    int32_t p[4][2];
    int64_t areas[4], largest = read_corners(zone, p, areas);
    if (!largest)
        return ZONE_FAULTY;
    if (p[0][1] == p[1][1] && p[1][0] == p[2][0] && p[2][1] == p[3][1] && p[3][0] == p[0][0] &&
        p[0][0] < p[1][0]) {
        View crop = {0};
        for (int i = 0; i < 4; i++)
            crop.edges[i] = (int64_t)p[i & 2][i % 2] << (62 - SHARE_BITS);
        nsvm_apply_view(image, &crop);
        return whole(image, quad);
    }
    for (int i = 0; i < 4; i++) {
        /* No w is under 1/1024 of the largest, so that rounding never takes one to 0. */
        int64_t w = (int64_t)max_int((int)((areas[i] << 14) / largest), 16) << (W_BITS - 14);
        quad->corners[i][0] = (int32_t)(p[i][0] * w >> SHARE_BITS);
        quad->corners[i][1] = (int32_t)(p[i][1] * w >> SHARE_BITS);
        quad->corners[i][2] = (int32_t)w;
    }
    quad->width = mean_length(p, 0, 1, 3, 2, image->planes);
    quad->height = mean_length(p, 0, 3, 1, 2, image->planes);
    return ZONE_TO_WARP;
}

VECTORISED static void divide(const int32_t start[3], const int32_t step[3], int count, float width,
                              float height, int32_t *restrict xs, int32_t *restrict ys) {
    for (int i = 0; i < count; i++) {
        float inverse = 1 / (float)(start[2] + i * step[2]);
        xs[i] = (int32_t)((float)(start[0] + i * step[0]) * inverse * width);
        ys[i] = (int32_t)((float)(start[1] + i * step[1]) * inverse * height);
    }
}

void nsvm_quad_places(const Quad *quad, int columns, int rows, int y, int first, int count,
                      const Picture *plane, int32_t *xs, int32_t *ys) {
    const int32_t(*c)[3] = quad->corners;
    int32_t start[3], step[3];
    for (int k = 0; k < 3; k++) {
        int32_t left = c[0][k] + (c[3][k] - c[0][k]) / (2 * rows) * (2 * y + 1);
        int32_t right = c[1][k] + (c[2][k] - c[1][k]) / (2 * rows) * (2 * y + 1);
        int32_t half = (right - left) / (2 * columns);
        start[k] = left + half * (2 * first + 1), step[k] = 2 * half;
    }
    divide(start, step, count, (float)(plane->width * PIXEL), (float)(plane->height * PIXEL), xs,
           ys);
}

Image nsvm_lay_out_warp(const Image *source, const Quad *quad, Arena *arena) {
    Image target = {.count = source->count, .coding = source->coding};
    for (int i = 0; i < source->count; i++) {
        int channels = source->planes[i].channels, stride = quad->width * channels;
        const uint8_t *data = take(arena, (uint64_t)stride * quad->height);
        target.planes[i] =
            (Picture){data, quad->width, quad->height, channels, stride, channels, 1, 0};
    }
    return target;
}

/* Bilinear. `plane` is a copy, so that the compiler knows that no store changes it. */
INLINE void sample(Picture plane, int channels, int rgb565, const int32_t *xs, const int32_t *ys,
                   int count, uint8_t *restrict target) {
    plane.rgb565 = rgb565;
    /* The last pixel is reached as the far end of the pair before it. */
    ptrdiff_t across = plane.width > 1 ? plane.pixel_stride : 0;
    ptrdiff_t down = plane.height > 1 ? plane.row_stride : 0;
    for (int i = 0; i < count; i++) {
        int x = clamp_int(xs[i] - PIXEL / 2, 0, (plane.width - 1) * PIXEL);
        int y = clamp_int(ys[i] - PIXEL / 2, 0, (plane.height - 1) * PIXEL);
        int column = max_int(x - 1, 0) >> PLACE_BITS, row = max_int(y - 1, 0) >> PLACE_BITS;
        const uint8_t *at = plane.data + row * down + column * across;
        /* The channels go through the sums together, 21 bits apart. */
        uint64_t corners[4] = {0};
        UNROLL for (int k = 0; k < 4; k++) UNROLL for (int c = 0; c < channels; c++) corners[k] |=
            (uint64_t)channel_of(&plane, at + k % 2 * across + k / 2 * down, c) << 21 * c;
        uint32_t right = (uint32_t)(x - column * PIXEL),
                 below = (uint32_t)(y - row * PIXEL + 1) / 2;
        uint64_t sums = (corners[0] * (PIXEL - right) + corners[1] * right) * (PIXEL / 2 - below) +
                        (corners[2] * (PIXEL - right) + corners[3] * right) * below +
                        (1 + (1 << 21) + ((uint64_t)1 << 42)) * (PIXEL * PIXEL / 4);
        UNROLL for (int c = 0; c < channels; c++) *target++ =
            (uint8_t)(sums >> (21 * c + 2 * PLACE_BITS - 1));
    }
}

void nsvm_warp(const Image *source, const Quad *quad, const Image *target) {
    int32_t xs[PLACE_RUN], ys[PLACE_RUN];
    for (int i = 0; i < source->count; i++) {
        Picture plane = source->planes[i];
        uint8_t *out = (uint8_t *)target->planes[i].data;
        for (int y = 0; y < quad->height; y++)
            for (int x = 0; x < quad->width; x += PLACE_RUN) {
                int count = min_int(PLACE_RUN, quad->width - x);
                nsvm_quad_places(quad, quad->width, quad->height, y, x, count, &plane, xs, ys);
                if (plane.channels == 1)
                    sample(plane, 1, 0, xs, ys, count, out);
                else if (plane.rgb565)
                    sample(plane, 3, 1, xs, ys, count, out);
                else
                    sample(plane, 3, 0, xs, ys, count, out);
                out += count * plane.channels;
            }
    }
}
