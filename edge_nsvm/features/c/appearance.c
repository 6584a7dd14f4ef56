/* Words for what shape cannot see: contrast, colour and grain. They need no vocabulary.
 * All but tone are relative to the picture's brightness and mean colour, so exposure and white
 * balance move them little.
 * The loops are 16-bit arithmetic without branches, which compilers vectorise. */
#include "front.h"

#include <math.h>
#include <string.h>

enum { HUES = 7, CHROMAS = HUES * HUES, COLOURS = 3 * CHROMAS, CONTRASTS = 8, TONES = 7 };
enum { BLUE = 1, RED = 2 };

/* A descriptor's energy is the sum of its 128 bytes: at most 16,256. Cells are square roots, so
 * these limits are multiplied by sqrt(mean luma + 8), taken to 4 binary places. */
static const int CONTRAST_LIMITS[CONTRASTS - 1] = {56, 79, 113, 157, 210, 278, 354};
static const int COARSE_CONTRAST_LIMITS[3] = {93, 160, 236};

static void scale_limits(const Front *front, const int *limits, int count, int16_t *scaled) {
    int root = (int)sqrtf((float)(256 * (front->mean_luma + 8)));
    for (int i = 0; i < count; i++)
        scaled[i] = (int16_t)(limits[i] * root >> 4);
}

static void sum_energy(const Front *front, const Level *level) {
    int pitch = front->pitch, rows = level->size.rows, columns = level->size.columns;
    for (int y = 0; y < rows - 3; y++) {
        const uint8_t *cells = front->cells + (level->top + y) * pitch * DIRECTIONS;
        uint16_t *energy = front->energy + (level->top + y) * pitch;
        front->kernels->sum_cells(cells, pitch * DIRECTIONS, columns, energy);
        for (int x = 0; x < round_up(columns - 3, 8); x++)
            energy[x] = (uint16_t)(energy[x] + energy[x + 1] + energy[x + 2] + energy[x + 3]);
    }
}

static void contrast_words(const Front *front, const Level *level) {
    int16_t limits[3];
    scale_limits(front, COARSE_CONTRAST_LIMITS, 3, limits);
    int start = level->top * front->pitch, count = (level->size.rows - 3) * front->pitch;
    int shift = 4 * (front->depth - 2);
    const int16_t *restrict energy = (const int16_t *)front->energy + start;
    const uint16_t *restrict shape = front->shape + start;
    uint16_t *restrict words = front->contrast + start;
    for (int i = 0; i < count; i++) {
        uint16_t coarse = shift ? shape[i] >> 4 : shape[i];
        words[i] = (uint16_t)(coarse * 4 + (energy[i] > limits[0]) + (energy[i] > limits[1]) +
                              (energy[i] > limits[2]));
    }
}

/* Blue or red minus luma, in 7 steps at 5%, 14% and 34% of `light`. */
INLINE int16_t hue(int16_t difference, int16_t light) {
    int16_t size = (int16_t)((difference < 0 ? -difference : difference) * 64);
    int16_t steps = (int16_t)((size > (int16_t)(3 * light)) + (size > (int16_t)(9 * light)) +
                              (size > (int16_t)(22 * light)));
    return (int16_t)(3 + (difference < 0 ? -steps : steps));
}

/* `sample` is B or R, or with `planar` Cb or Cr: B - Y = 1.772 Cb, R - Y = 1.402 Cr. */
INLINE int16_t above_luma(int planar, int channel, int16_t sample, int16_t luma) {
    int16_t gain = channel == BLUE ? 227 : 179;
    return (int16_t)(planar ? (int16_t)((sample - 128) * gain) >> 7 : sample - luma);
}

static int plane_mean(const Plane *plane) {
    uint32_t sum = 0;
    for (int y = 0; y < plane->height; y++)
        for (int x = 0; x < plane->width; x++)
            sum += plane->data[y * plane->stride + x];
    return (int)(sum / (uint32_t)(plane->width * plane->height));
}

/* How far the picture's mean blue or red is above its mean luma, in 128ths of that. */
static int16_t cast_of(const Front *front, int channel) {
    if (!front->cast_limit || !front_has_colour(front))
        return 0;
    int16_t luma = (int16_t)front->mean_luma, mean = (int16_t)plane_mean(&front->colour[channel]);
    int cast = 128 * (luma + 1 + above_luma(front->planar, channel, mean, luma)) / (luma + 1) - 128;
    return (int16_t)max_int(-front->cast_limit, min_int(cast, front->cast_limit));
}

INLINE void colour_row(const Front *front, int y, int planar, const uint8_t *restrict luma,
                       const uint8_t *restrict blue, const uint8_t *restrict red,
                       const int16_t *restrict limits, int16_t blue_cast, int16_t red_cast,
                       uint16_t *restrict with_shape, uint16_t *restrict with_contrast,
                       uint16_t *restrict tone) {
    const uint16_t *restrict shape = front->shape + y * front->pitch;
    const int16_t *restrict energy = (const int16_t *)front->energy + y * front->pitch;
    int16_t dark = (int16_t)(front->mean_luma * 45 >> 6),
            bright = (int16_t)(front->mean_luma * 74 >> 6);
    int deep = front->depth == 3, columns = round_up(front->colour[0].width, 8);
    for (int x = 0; x < columns; x++) {
        int16_t value = luma[x], light = (int16_t)(value + 16);
        int16_t b = above_luma(planar, BLUE, blue[x], value);
        int16_t r = above_luma(planar, RED, red[x], value);
        int16_t chroma = (int16_t)(hue(b, light) * HUES + hue(r, light)), contrast = 0;
        b = (int16_t)(b - ((int16_t)(blue_cast * value + 64) >> 7));
        r = (int16_t)(r - ((int16_t)(red_cast * value + 64) >> 7));
        int16_t colour = (int16_t)(((value > dark) + (value > bright)) * CHROMAS +
                                   hue(b, light) * HUES + hue(r, light));
        UNROLL for (int k = 0; k < CONTRASTS - 1; k++) contrast += energy[x] > limits[k];
        uint16_t branch = deep ? shape[x] >> 8 : shape[x] >> 4;
        with_shape[x] = (uint16_t)(branch * COLOURS + colour);
        with_contrast[x] = (uint16_t)(contrast * COLOURS + colour);
        tone[x] = (uint16_t)(((uint16_t)(value * TONES) >> 8) * CHROMAS + chroma);
    }
}

static void colour_words(const Front *front) {
    int16_t limits[CONTRASTS - 1];
    scale_limits(front, CONTRAST_LIMITS, CONTRASTS - 1, limits);
    int16_t blue = cast_of(front, BLUE), red = cast_of(front, RED);
    int coloured = front_has_colour(front), apart = front->levels[0].size.rows * front->pitch;
    for (int y = 0; y < front->colour[0].height; y++) {
        const uint8_t *row[3];
        for (int i = 0; i < 3; i++)
            row[i] = front->colour[coloured ? i : 0].data + y * front->colour[0].stride;
        uint16_t *out = front->colour_words + y * front->pitch;
        if (front->planar)
            colour_row(front, y, 1, row[0], row[1], row[2], limits, blue, red, out, out + apart,
                       out + 2 * apart);
        else
            colour_row(front, y, 0, row[0], row[1], row[2], limits, blue, red, out, out + apart,
                       out + 2 * apart);
    }
}

static void grain_words(const Front *front) {
    const Plane *luma = &front->levels[0].luma;
    for (int y = 0; y < front->grain_rows; y++)
        front->kernels->grain(luma->data + y * front->grain_step * luma->stride, luma->stride,
                              luma->width - 2, front->grain + y * front->grain_pitch);
}

static void appearance_task(void *context, int task, int worker) {
    (void)worker;
    const Front *front = context;
    if (task == front->level_count) {
        grain_words(front);
        return;
    }
    sum_energy(front, &front->levels[task]);
    contrast_words(front, &front->levels[task]);
    if (task == 0)
        colour_words(front);
}

void find_appearance_words(Front *front) {
    front->mean_luma = plane_mean(&front->colour[0]);
    pool_run(front->pool, appearance_task, front, front->level_count + 1);
}

int front_detail(const Front *front) {
    const Level *level = &front->levels[front->level_count - 1];
    if (!front->grain_step)
        sum_energy(front, level);
    int most = 0;
    for (int y = 0; y < level->size.rows - 3; y++)
        for (int x = 0; x < level->size.columns - 3; x++)
            most = max_int(most, front->energy[(level->top + y) * front->pitch + x]);
    return most;
}
