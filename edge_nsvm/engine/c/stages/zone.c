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

/* Sampling is bilinear, in three loops over a run of pixels. Compilers vectorise the first and the
 * last. */
enum { RUN = sizeof(void *) == 8 ? 256 : 32 }; /* a microcontroller's stack is small */
typedef struct {
    int32_t columns[RUN], rows[RUN]; /* of the first of the 2 x 2 pixels around each place */
    uint32_t right[RUN], below[RUN]; /* the weights of the others, in 128ths and 64ths */
    uint32_t around[4][RUN];         /* their channels, or for grey all four in the first */
} Run;

/* `columns` and `rows` come in as places. The last pixel is the far end of the pair before it. */
VECTORISED static void find_pixels(Run *run, int count, int width, int height) {
    for (int i = 0; i < count; i++) {
        int x = clamp_int(run->columns[i] - PIXEL / 2, 0, (width - 1) * PIXEL);
        int y = clamp_int(run->rows[i] - PIXEL / 2, 0, (height - 1) * PIXEL);
        run->columns[i] = max_int(x - 1, 0) >> PLACE_BITS;
        run->rows[i] = max_int(y - 1, 0) >> PLACE_BITS;
        run->right[i] = (uint32_t)(x - run->columns[i] * PIXEL);
        run->below[i] = (uint32_t)(y - run->rows[i] * PIXEL + 1) / 2;
    }
}

INLINE uint32_t bytes_at(const uint8_t *at, int count) {
    uint32_t bytes = 0;
    memcpy(&bytes, at, count);
    return bytes;
}

INLINE uint32_t colour_at(const Picture *plane, const uint8_t *at) {
    return (uint32_t)(channel_of(plane, at, 0) | channel_of(plane, at, 1) << 8 |
                      channel_of(plane, at, 2) << 16);
}

/* With `packed`, a pixel's channels lie together and the next pixel follows. They are then read in
 * the order of memory, and as one word. `plane` is a copy, which no store can change. */
INLINE void gather(Picture plane, int channels, int packed, int count, Run *run) {
    ptrdiff_t across = plane.width > 1 ? plane.pixel_stride : 0;
    ptrdiff_t down = plane.height > 1 ? plane.row_stride : 0;
    const uint8_t *data = plane.data - (packed && channels > 1 && plane.channel_stride < 0 ? 2 : 0);
    for (int i = 0; i < count; i++) {
        const uint8_t *at =
            data + run->rows[i] * down + run->columns[i] * (packed && channels == 1 ? 1 : across);
        if (packed)
            PREFETCH(at, 8 * down);
        if (channels == 1 && packed)
            run->around[0][i] = bytes_at(at, 2) | bytes_at(at + down, 2) << 16;
        else if (channels == 1)
            run->around[0][i] =
                at[0] | at[across] << 8 | at[down] << 16 | (uint32_t)at[down + across] << 24;
        else
            EACH_OF_4(k, {
                const uint8_t *pixel = at + k % 2 * across + k / 2 * down;
                /* The fourth byte is taken from between the pair. */
                run->around[k][i] =
                    packed ? bytes_at(pixel - k % 2, 4) >> k % 2 * 8 : colour_at(&plane, pixel);
            })
    }
}

/* From the upper and the lower pair, each already blended across. */
INLINE uint32_t blend_down(uint32_t upper, uint32_t lower, uint32_t below) {
    return (upper * (PIXEL / 2) + (lower - upper) * below + PIXEL * PIXEL / 4) >>
           (2 * PLACE_BITS - 1);
}

/* Two bytes, 16 bits apart, are blended at once. */
INLINE uint32_t blend_across(uint32_t left, uint32_t right, uint32_t weight) {
    return (left & 0xff00ff) * PIXEL + ((right & 0xff00ff) - (left & 0xff00ff)) * weight;
}

VECTORISED static void blend_grey(Run *run, int count, uint8_t *restrict target) {
    for (int i = 0; i < count; i++) {
        uint32_t rows = blend_across(run->around[0][i], run->around[0][i] >> 8, run->right[i]);
        target[i] = (uint8_t)blend_down(rows & 0xffff, rows >> 16, run->below[i]);
    }
}

VECTORISED static void blend_colour(Run *run, int count, int swapped, uint8_t *restrict target) {
    for (int i = 0; i < count; i++) {
        uint32_t a = run->around[0][i], b = run->around[1][i], right = run->right[i];
        uint32_t c = run->around[2][i], d = run->around[3][i], below = run->below[i];
        uint32_t upper = blend_across(a, b, right), lower = blend_across(c, d, right);
        uint32_t greens = blend_across((a >> 8 & 255) | (c << 8 & 0xff0000),
                                       (b >> 8 & 255) | (d << 8 & 0xff0000), right);
        uint32_t first = blend_down(upper & 0xffff, lower & 0xffff, below);
        uint32_t last = blend_down(upper >> 16, lower >> 16, below);
        target[3 * i] = (uint8_t)(swapped ? last : first);
        target[3 * i + 1] = (uint8_t)blend_down(greens & 0xffff, greens >> 16, below);
        target[3 * i + 2] = (uint8_t)(swapped ? first : last);
    }
}

static void sample(const Picture *plane, Run *run, int count, uint8_t *target) {
    /* A small core may trap a word at any address. */
    int packed =
        sizeof(void *) == 8 && plane->width > 1 && !plane->rgb565 &&
        (plane->channels == 1 ? plane->pixel_stride == 1
                              : labs(plane->channel_stride) == 1 &&
                                    (plane->pixel_stride == 3 || plane->pixel_stride == 4));
    if (plane->channels == 1) {
        packed ? gather(*plane, 1, 1, count, run) : gather(*plane, 1, 0, count, run);
        blend_grey(run, count, target);
        return;
    }
    packed ? gather(*plane, 3, 1, count, run) : gather(*plane, 3, 0, count, run);
    blend_colour(run, count, packed && plane->channel_stride < 0, target);
}

/* A run goes on from row to row, as the target's pixels do. */
void nsvm_warp(const Image *source, const Quad *quad, const Image *target) {
    int width = quad->width, pixels = width * quad->height;
    Run run;
    for (int first = 0; first < pixels; first += RUN)
        for (int i = 0, count = min_int(RUN, pixels - first); i < source->count; i++) {
            const Picture *plane = &source->planes[i];
            if (!i || plane->width != plane[-1].width || plane->height != plane[-1].height) {
                for (int y = first / width, x = first % width, done = 0; done < count; y++) {
                    int part = min_int(width - x, count - done);
                    nsvm_quad_places(quad, width, quad->height, y, x, part, plane,
                                     run.columns + done, run.rows + done);
                    done += part, x = 0;
                }
                find_pixels(&run, count, plane->width, plane->height);
            }
            sample(plane, &run, count, (uint8_t *)target->planes[i].data + first * plane->channels);
        }
}
