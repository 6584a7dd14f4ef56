#include "resize.h"

enum { MAX_PIXEL_BYTES = 4 }; /* the widest pixel whose rows are blended where they lie */

Plane nsvm_take_plane(Arena *arena, int width, int height) {
    int stride = round_up(width, 32);
    uint8_t *data = take(arena, (uint64_t)stride * round_up(height, STRIP_ROWS) + SLACK);
    return (Plane){data, width, height, stride};
}

/* Output i averages a box around its centre, one source pixel wide at least (which makes
 * enlarging bilinear), cut at the edges. Lengths are in units of 1 / (2 * target) source pixels,
 * so they stay within 2^30. Rounding the running share, not each weight, keeps the sum exact. */
static const Taps *take_taps(Arena *arena, int source, int target) {
    Taps *taps = take(arena, target * (sizeof(Taps) + 2) + source);
    if (!taps)
        return NULL;
    uint8_t *weights = (uint8_t *)(taps + target);
    int pixel = 2 * target, reach = max_int(source, target), first = 0;
    for (int i = 0, centre = source; i < target; i++, centre += 2 * source) {
        int low = max_int(centre - reach, 0), high = min_int(centre + reach, source * pixel);
        uint32_t length = (uint32_t)(high - low), given = 0;
        while ((first + 1) * pixel <= low)
            first++;
        uint8_t *own = weights;
        for (int edge = (first + 1) * pixel; edge < high; edge += pixel) {
            uint32_t share = (((uint32_t)(edge - low) << BLEND_BITS) + length / 2) / length;
            *weights++ = (uint8_t)(share - given);
            given = share;
        }
        *weights++ = (uint8_t)((1 << BLEND_BITS) - given);
        taps[i] = (Taps){first, (int32_t)(weights - own), own};
    }
    return taps;
}

Resize nsvm_take_resize(Arena *arena, const Picture *source, const Plane *target) {
    const Taps *down = take_taps(arena, source->height, target->height);
    int square = source->width == source->height && target->width == target->height;
    return (Resize){down, square ? down : take_taps(arena, source->width, target->width)};
}

/* An odd number of cache lines, so that a strip's rows do not share cache sets. */
static int strip_pitch(int bytes) { return round_up(bytes, 64) | 64; }

/* Whether pixels `step` apart can be blended as a run of bytes. */
static int is_packed(const Picture *source, ptrdiff_t step) {
    return labs(step) >= source->channels && labs(step) <= MAX_PIXEL_BYTES && !source->rgb565 &&
           (source->channels == 1 || labs(source->channel_stride) == 1);
}

size_t nsvm_strip_bytes(const Picture *source, int target_width) {
    ptrdiff_t step = source->pixel_stride;
    int pixel_bytes = is_packed(source, step) ? (int)labs(step) : source->channels;
    return (size_t)STRIP_ROWS * (2 * strip_pitch(source->width * pixel_bytes) +
                                 (source->channels > 1 ? 4 : 1) * round_up(target_width, 16));
}

enum { WIDE = 32 };

/* The first pass and its transposition, for a view turned by a quarter, whose columns are packed.
 * They are transposed into `tile` 32 at a time, blended into `blended` and transposed again.
 * Returns 0 for a picture too small or too tall for that. */
static int blend_turned(const Kernels *kernels, const Picture *source, const Taps *taps, int rows,
                        uint8_t *tile, int tile_bytes, uint8_t *blended, uint8_t *columns) {
    int channels = source->channels, step = (int)source->row_stride;
    int first = taps[0].first, last = taps[rows - 1].first + taps[rows - 1].count - 1;
    int bytes = (last - first) * abs(step) + channels, origin = step < 0 ? bytes - channels : 0;
    /* Short runs are read on into the column, whichever way it goes on. */
    int before = (step < 0 ? source->height - 1 - last : first) * abs(step);
    int early = min_int(before, max_int(16 - bytes, 0)), taken = max_int(bytes, 16);
    if (source->width < WIDE || source->height < 16 || taken * WIDE > tile_bytes)
        return 0;
    Taps moved[STRIP_ROWS];
    for (int row = 0; row < rows; row++)
        moved[row] = (Taps){taps[row].first - first, taps[row].count, taps[row].weights};
    int blue = channels > 1 && source->channel_stride < 0 ? 2 : 0;
    for (int next = 0; next < source->width; next += WIDE) {
        int x = min_int(next, source->width - WIDE);
        const uint8_t *lowest =
            source->data + x * source->pixel_stride + first * step - origin - blue - early;
        kernels->transpose(lowest, source->pixel_stride, WIDE, taken & ~15, tile, WIDE);
        kernels->transpose(lowest + taken - 16, source->pixel_stride, WIDE, 16,
                           tile + (taken - 16) * WIDE, WIDE);
        kernels->blend(tile + (early + origin) * WIDE, step * WIDE, moved, rows, channels * WIDE,
                       blended, channels * WIDE);
        for (int c = 0; c < channels; c++)
            kernels->transpose(blended + abs(blue - c) * WIDE, channels * WIDE,
                               round_up(rows, 16), WIDE, columns + (x * channels + c) * STRIP_ROWS,
                               channels * STRIP_ROWS);
    }
    return 1;
}

/* The first pass for any other layout. */
static void blend_scattered(const Picture *source, const Taps *taps, int rows, uint8_t *target,
                            ptrdiff_t pitch) {
    Picture from = *source;
    for (int row = 0; row < rows; row++, taps++)
        for (int x = 0; x < from.width; x++) {
            const uint8_t *at = from.data + taps->first * from.row_stride + x * from.pixel_stride;
            int sums[3] = {0};
            for (int tap = 0; tap < taps->count; tap++)
                UNROLL for (int c = 0; c < 3; c++) if (c < from.channels) sums[c] +=
                    taps->weights[tap] * channel_of(&from, at + tap * from.row_stride, c);
            UNROLL for (int c = 0; c < 3; c++) if (c < from.channels)
                target[row * pitch + x * from.channels + c] =
                    (uint8_t)((sums[c] + (1 << (BLEND_BITS - 1))) >> BLEND_BITS);
        }
}

void nsvm_resize_strip(const Kernels *kernels, const Resize *resize, const Picture *source,
                       const Plane *targets, int strip, uint8_t *scratch) {
    int top = strip * STRIP_ROWS, rows = min_int(STRIP_ROWS, targets->height - top);
    int channels = source->channels, width = targets->width, padded = round_up(width, 16);
    ptrdiff_t step = source->pixel_stride, channel_step = channels > 1 ? source->channel_stride : 1;
    int in_place = is_packed(source, step);
    int turned = !in_place && is_packed(source, source->row_stride);
    if (!in_place)
        step = channels, channel_step = 1;
    /* A row's bytes are taken in memory order; `origin` is where its first pixel starts. */
    int span = (source->width - 1) * (int)labs(step), bytes = span + channels;
    int origin = step < 0 ? span : 0, blue = channel_step < 0 ? 2 : 0, pitch = strip_pitch(bytes);
    uint8_t *lines = scratch, *columns = lines + STRIP_ROWS * pitch;
    uint8_t *narrow = columns + STRIP_ROWS * pitch;

    const Taps *down = resize->down + top;
    if (!turned || padded < WIDE ||
        !blend_turned(kernels, source, down, rows, lines, STRIP_ROWS * pitch, narrow, columns)) {
        if (in_place)
            kernels->blend(source->data - origin - blue, source->row_stride, down, rows, bytes,
                           lines, pitch);
        else if (source->rgb565 && source->pixel_stride == 2 && source->width > 1 &&
                 kernels->blend_rgb565)
            kernels->blend_rgb565(source->data - (source->channel_stride < 0), source->row_stride,
                                  source->channel_stride < 0, down, rows, source->width, lines,
                                  pitch);
        else
            blend_scattered(source, down, rows, lines, pitch);
        kernels->transpose(lines, pitch, round_up(rows, 16), round_up(bytes, 16), columns,
                           STRIP_ROWS);
    }
    rows = round_up(rows, 16);
    kernels->blend(columns + origin * STRIP_ROWS, step * STRIP_ROWS, resize->across, width,
                   channels * STRIP_ROWS, narrow, channels * STRIP_ROWS);
    if (channels == 1) {
        kernels->transpose(narrow, STRIP_ROWS, padded, rows, targets->data + top * targets->stride,
                           targets->stride);
        return;
    }
    static const uint8_t bt601[2][3] = {{15, 75, 38}, {38, 75, 15}};
    uint8_t *luma = narrow + 3 * STRIP_ROWS * padded;
    Taps mix[16];
    for (int x = 0; x < 16; x++)
        mix[x] = (Taps){3 * x, 3, bt601[blue / 2]};
    for (int x = 0; x < width; x += 16)
        kernels->blend(narrow + 3 * STRIP_ROWS * x, STRIP_ROWS, mix, 16, STRIP_ROWS,
                       luma + STRIP_ROWS * x, STRIP_ROWS);
    const uint8_t *planes[3] = {luma, narrow + blue * STRIP_ROWS, narrow + (2 - blue) * STRIP_ROWS};
    for (int i = 0; i < 3; i++)
        kernels->transpose(planes[i], i ? 3 * STRIP_ROWS : STRIP_ROWS, padded, rows,
                           targets[i].data + top * targets[i].stride, targets[i].stride);
}
