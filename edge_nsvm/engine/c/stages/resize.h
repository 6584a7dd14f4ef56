/* Area averaging in integers: down the columns, rounded to bytes, then along the rows.
 *
 * Both passes are the same blend of rows. A strip of output rows is blended, transposed (which
 * also separates interleaved channels), blended again and transposed back, all within the cache. */
#ifndef NSVM_RESIZE_H
#define NSVM_RESIZE_H

#include "kernels.h"
#include "picture.h"

enum { STRIP_ROWS = 32, MAX_TARGET_SIDE = 8192 };

/* An internal plane: whole strips of rows, and SLACK. */
typedef struct {
    uint8_t *data;
    int width, height;
    ptrdiff_t stride;
} Plane;

typedef struct {
    const Taps *down, *across;
} Resize;

Plane nsvm_take_plane(Arena *arena, int width, int height);
/* Its taps are written at once, where the arena has room. */
Resize nsvm_take_resize(Arena *arena, const Picture *source, const Plane *target);
size_t nsvm_strip_bytes(const Picture *source, int target_width);

/* One strip of `targets[0]`. A BGR source gives luma there, and blue and red in the next two. */
void nsvm_resize_strip(const Kernels *kernels, const Resize *resize, const Picture *source,
                       const Plane *targets, int strip, uint8_t *scratch);

INLINE Picture plane_picture(const Plane *plane) {
    return (Picture){plane->data, plane->width, plane->height, 1, plane->stride, 1, 1, 0};
}

INLINE int plane_strips(const Plane *plane) {
    return (plane->height + STRIP_ROWS - 1) / STRIP_ROWS;
}

#endif
