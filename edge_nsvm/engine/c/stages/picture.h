/* Pictures in any layout, and the part of one that a zone and a view leave. */
#ifndef NSVM_PICTURE_H
#define NSVM_PICTURE_H

#include "base.h"

enum { MAX_SIDE = 1 << 16, MAX_ZONE_SIDE = 4096, PLACE_BITS = 7, PLACE_RUN = 96 };

/* Grey, or blue, green and red. Strides are in bytes, of any sign. In RGB565, `data` is a pixel's
 * low byte, and `channel_stride` leads to its high one. */
typedef struct {
    const uint8_t *data;
    int width, height, channels;
    ptrdiff_t row_stride, pixel_stride, channel_stride;
    int rgb565;
} Picture;

/* One picture, or three of one channel: Y, U and V, of which the last two may be smaller. */
typedef struct {
    Picture planes[3];
    int count;
    int coding; /* of three planes. 0 is JPEG's: full-range BT.601 */
} Image;
enum { CODING_LIMITED = 1, CODING_BT709 = 2 };

/* Turned clockwise, then mirrored, then cropped. */
typedef struct {
    int quarter_turns, flip;
    int64_t edges[4]; /* left, top, right and bottom, as shares in units of 2^-62 */
} View;

/* The perspective map from a zone's straightened picture to shares of the frame. */
typedef struct {
    int32_t corners[4][3]; /* x * w, y * w and w, up to 2^30 */
    int width, height;     /* straightened: the mean lengths of opposite sides, in pixels */
} Quad;

INLINE int channel_of(const Picture *picture, const uint8_t *pixel, int channel) {
    if (!picture->rgb565)
        return pixel[channel * picture->channel_stride];
    int bits = pixel[0] | pixel[picture->channel_stride] << 8;
    int value = channel == 1 ? bits >> 3 & 0xfc : (channel ? bits >> 8 : bits << 3) & 0xf8;
    return value | value >> (channel == 1 ? 6 : 5);
}

/* A difference in luma, as it would be at full range. A limited range is from 16 to 235. */
INLINE int full_contrast(const Image *image, int levels) {
    return image->coding & CODING_LIMITED ? (levels * 149 + 64) >> 7 : levels;
}

INLINE int full_luma(const Image *image, int luma) {
    int black = image->coding & CODING_LIMITED ? 16 : 0;
    return min_int(full_contrast(image, max_int(luma - black, 0)), 255);
}

/* Returns 0 for an unknown format or size. Without pixels, it describes their layout. */
int nsvm_image_of(Image *image, const nsvm_picture *picture);

/* The pixels from one edge to another of `size`: one at least. Returns how many. */
int nsvm_span(int64_t from, int64_t to, int size, int *first);

/* It moves pointers and strides, and reads no pixel. */
void nsvm_apply_view(Image *image, const View *view);

/* An upright rectangle, or no zone, is cropped from `image` and gives a quad of its whole. Any
 * other leaves `image` as it is, to be warped. */
typedef enum { ZONE_FAULTY, ZONE_CROPPED, ZONE_TO_WARP } ZoneKind;
ZoneKind nsvm_enter_zone(Image *image, const nsvm_zone *zone, Quad *quad);

/* Whether its corners lie in the picture, and go clockwise with no dent. */
int nsvm_zone_is_sound(const nsvm_zone *zone);
int nsvm_polygon_holds(const float *corners, int count, float x, float y);

/* For `count` pixels of row `y`, from `first` on, of a grid laid over the quad: where
 * their centres lie in `plane`, in pixels with PLACE_BITS binary places. */
void nsvm_quad_places(const Quad *quad, int columns, int rows, int y, int first, int count,
                      const Picture *plane, int32_t *xs, int32_t *ys);

/* The layout of `source`'s straightened zone, with pixels in the arena; then those pixels. */
Image nsvm_lay_out_warp(const Image *source, const Quad *quad, Arena *arena);
void nsvm_warp(const Image *source, const Quad *quad, const Image *target);

#endif
