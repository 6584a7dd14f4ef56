/* The pyramid: the view at the working size, its luma at each smaller scale, and its colour at one
 * pixel per descriptor. */
#include "frame.h"

enum { MAX_ASPECT = 8 };

/* Below 2^24 a float's square root truncates to the integer square root. */
static int working_side(int area, int side, int other) {
    return (int)sqrtf((float)(int32_t)((int64_t)area * side / other));
}

void nsvm_lay_out_pyramid(Frame *frame, Arena *arena) {
    const Features *features = &frame->model->features;
    const Picture *picture = frame->image.planes;
    /* A thinner picture is stretched. */
    int height = min_int(picture->height, MAX_ASPECT * picture->width);
    int width = min_int(picture->width, MAX_ASPECT * picture->height);
    int rows = working_side(features->area, height, width);
    int columns = working_side(features->area, width, height);
    for (int i = 0; i < features->level_count; i++) {
        Level *level = &frame->levels[i];
        level->rows = max_int(4, rows * features->scales[i] / 4000 - 1);
        level->columns = max_int(4, columns * features->scales[i] / 4000 - 1);
        level->luma = nsvm_take_plane(arena, 4 * level->columns + 6, 4 * level->rows + 6);
    }
    int head = frame->model->head.kind, less = head ? 0 : 3;
    frame->colour_count = !features->lbp_step && !head ? 0 : has_colour(&frame->image) ? 3 : 1;
    for (int i = 0; i < frame->colour_count; i++)
        frame->colour[i] =
            nsvm_take_plane(arena, frame->levels->columns - less, frame->levels->rows - less);
}

/* U and V that need no recoding go straight to the colour planes. All else goes by the base. */
static int skips_base(const Frame *frame) {
    return frame->image.count == 3 && !frame->image.coding;
}

static Picture colour_source(const Frame *frame, int channel) {
    return channel && skips_base(frame) ? frame->image.planes[channel]
                                        : plane_picture(&frame->base[channel]);
}

static Resize take_resize(Frame *frame, Arena *arena, Picture source, const Plane *target) {
    size_t bytes = nsvm_strip_bytes(&source, target->width);
    frame->strip_bytes = bytes > frame->strip_bytes ? bytes : frame->strip_bytes;
    return nsvm_take_resize(arena, &source, target);
}

void nsvm_lay_out_strips(Frame *frame, Arena *arena) {
    frame->base[0] = frame->levels->luma;
    for (int i = 1; i < 3 && has_colour(&frame->image) && !skips_base(frame); i++) {
        frame->base[i] = nsvm_take_plane(arena, frame->base->width, frame->base->height);
        if (frame->image.coding)
            frame->chroma_resize[i - 1] =
                take_resize(frame, arena, frame->image.planes[i], &frame->base[i]);
    }
    for (int i = 0; i < frame->model->features.level_count; i++) {
        Picture source = i ? plane_picture(frame->base) : frame->image.planes[0];
        frame->levels[i].resize = take_resize(frame, arena, source, &frame->levels[i].luma);
    }
    for (int i = 0; i < frame->colour_count; i++)
        frame->colour_resize[i] =
            i && !skips_base(frame)
                ? frame->colour_resize[0]
                : take_resize(frame, arena, colour_source(frame, i), &frame->colour[i]);
    frame->strips = take(arena, (uint64_t)frame->strip_bytes * frame->options.threads);
}

INLINE uint8_t saturated(int wide) {
    int16_t value = (int16_t)wide;
    value = value < 0 ? 0 : value;
    return (uint8_t)(value > 255 ? 255 : value);
}

/* To JPEG's coding, in 128ths: Y from Y, U and V, then U and V from U and V. Each is near to
 * itself, so only the difference is summed, which fits in 16 bits. */
VECTORISED static void recode(int coding, int count, uint8_t *restrict luma, uint8_t *restrict us,
                              uint8_t *restrict vs) {
    static const int16_t matrices[3][7] = {
        {21, 0, 0, 18, 0, 0, 18}, {0, 13, 25, -1, -14, -9, -2}, {21, 15, 29, 16, -16, -11, 15}};
    const int16_t *m = matrices[coding - 1], black = coding & CODING_LIMITED ? 16 : 0;
    for (int i = 0; i < count; i++) {
        int16_t y = (int16_t)(luma[i] - black);
        int16_t u = (int16_t)(us[i] - 128), v = (int16_t)(vs[i] - 128);
        luma[i] = saturated(y + ((int16_t)(m[0] * y + m[1] * u + m[2] * v + 64) >> 7));
        us[i] = saturated(128 + u + ((int16_t)(m[3] * u + m[4] * v + 64) >> 7));
        vs[i] = saturated(128 + v + ((int16_t)(m[5] * u + m[6] * v + 64) >> 7));
    }
}

static void reduce_base(void *data, int strip, int worker) {
    Frame *frame = data;
    const Plane *base = frame->base;
    for (int i = 0; i < (frame->image.coding ? 3 : 1); i++)
        nsvm_resize_strip(frame->kernels, i ? &frame->chroma_resize[i - 1] : &frame->levels->resize,
                          &frame->image.planes[i], &base[i], strip,
                          frame->strips + worker * frame->strip_bytes);
    int top = strip * STRIP_ROWS, at = top * base->stride;
    if (frame->image.coding)
        recode(frame->image.coding, min_int(STRIP_ROWS, base->height - top) * base->stride,
               base[0].data + at, base[1].data + at, base[2].data + at);
}

/* The coarser levels first, then the colour planes. */
static void reduce_plane(void *data, int index, int worker) {
    Frame *frame = data;
    int channel = index - (frame->model->features.level_count - 1);
    Picture source = colour_source(frame, max_int(channel, 0));
    Plane *target = channel < 0 ? &frame->levels[index + 1].luma : &frame->colour[channel];
    Resize *resize =
        channel < 0 ? &frame->levels[index + 1].resize : &frame->colour_resize[channel];
    for (int strip = 0; strip < plane_strips(target); strip++)
        nsvm_resize_strip(frame->kernels, resize, &source, target, strip,
                          frame->strips + worker * frame->strip_bytes);
}

void nsvm_pyramid(Frame *frame) {
    int levels = frame->model->features.level_count;
    run_tasks(frame, reduce_base, plane_strips(frame->base));
    run_tasks(frame, reduce_plane, levels - 1 + frame->colour_count);
}
