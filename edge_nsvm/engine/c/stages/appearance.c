/* Words for what shape cannot see: contrast, colour and local binary patterns (LBP).
 * All but tone are relative to the picture's brightness and mean colour, so exposure and white
 * balance move them little.
 * The loops are 16-bit arithmetic without branches, which compilers vectorise. */
#include "frame.h"

enum { BLUE = 1, RED = 2 };

/* A descriptor's energy is the sum of its 128 bytes: at most 16,256. Cells are square roots, so
 * these limits are multiplied by sqrt(mean luma + 8), taken to 4 binary places. */
static const int CONTRAST_LIMITS[CONTRASTS - 1] = {56, 79, 113, 157, 210, 278, 354};
static const int COARSE_CONTRAST_LIMITS[3] = {93, 160, 236};

void nsvm_lay_out_appearance(Frame *frame, Arena *arena) {
    const Features *features = &frame->model->features;
    const Level *finest = frame->levels;
    uint64_t row_bytes = frame->pitch * sizeof(uint16_t);
    if (features->lbp_step) {
        frame->contrast = take(arena, frame->grid_rows * row_bytes);
        for (int i = 0; i < features->level_count; i++)
            frame->maps[frame->map_count++] = level_map(frame, frame->contrast, &frame->levels[i]);
        for (int i = 0; i < 3; i++) {
            frame->colour_words[i] = take(arena, finest->rows * row_bytes);
            frame->maps[frame->map_count++] = level_map(frame, frame->colour_words[i], finest);
        }
        int rows = (finest->luma.height - 3) / features->lbp_step + 1;
        int columns = finest->luma.width - 2, pitch = round_up(columns, 32);
        frame->lbp = take(arena, (uint64_t)rows * pitch * sizeof(uint16_t));
        frame->maps[frame->map_count++] = (WordMap){frame->lbp, rows, columns, pitch};
    }
    frame->energy = borrow(arena, frame->grid_rows * row_bytes);
}

static void scale_limits(const Frame *frame, const int *limits, int count, int16_t *scaled) {
    int root = (int)sqrtf((float)(256 * (frame->mean_luma + 8)));
    for (int i = 0; i < count; i++)
        scaled[i] = (int16_t)(limits[i] * root >> 4);
}

VECTORISED static void sum_energy(const Frame *frame, const Level *level) {
    int pitch = frame->pitch, rows = level->rows, columns = level->columns;
    for (int y = 0; y < rows - 3; y++) {
        const uint8_t *cells = frame->cells + (level->top + y) * pitch * DIRECTIONS;
        uint16_t *energy = frame->energy + (level->top + y) * pitch;
        frame->kernels->sum_cells(cells, pitch * DIRECTIONS, columns, energy);
        for (int x = 0; x < round_up(columns - 3, 8); x++)
            energy[x] = (uint16_t)(energy[x] + energy[x + 1] + energy[x + 2] + energy[x + 3]);
    }
}

VECTORISED static void contrast_words(const Frame *frame, const Level *level) {
    int16_t limits[3];
    scale_limits(frame, COARSE_CONTRAST_LIMITS, 3, limits);
    int start = level->top * frame->pitch, count = (level->rows - 3) * frame->pitch;
    int shift = 4 * (frame->model->features.depth - 2);
    const int16_t *restrict energy = (const int16_t *)frame->energy + start;
    const uint16_t *restrict shape = frame->shape + start;
    uint16_t *restrict words = frame->contrast + start;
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

VECTORISED static int plane_mean(const Plane *plane) {
    uint32_t sum = 0;
    for (int y = 0; y < plane->height; y++)
        for (int x = 0; x < plane->width; x++)
            sum += plane->data[y * plane->stride + x];
    return (int)(sum / (uint32_t)(plane->width * plane->height));
}

/* How far the picture's mean blue or red is above its mean luma, in 128ths of that. */
static int16_t cast_of(const Frame *frame, int channel) {
    if (!frame->model->features.cast_limit || !has_colour(&frame->image))
        return 0;
    int16_t luma = (int16_t)frame->mean_luma, mean = (int16_t)plane_mean(&frame->colour[channel]);
    int cast =
        128 * (luma + 1 + above_luma(frame->image.count == 3, channel, mean, luma)) / (luma + 1) -
        128;
    return (int16_t)max_int(-frame->model->features.cast_limit,
                            min_int(cast, frame->model->features.cast_limit));
}

INLINE void colour_row(const Frame *frame, int y, int planar, const uint8_t *restrict luma,
                       const uint8_t *restrict blue, const uint8_t *restrict red,
                       const int16_t *restrict limits, int16_t blue_cast, int16_t red_cast,
                       uint16_t *restrict with_shape, uint16_t *restrict with_contrast,
                       uint16_t *restrict tone) {
    const uint16_t *restrict shape = frame->shape + y * frame->pitch;
    const int16_t *restrict energy = (const int16_t *)frame->energy + y * frame->pitch;
    int16_t dark = (int16_t)(frame->mean_luma * 45 >> 6),
            bright = (int16_t)(frame->mean_luma * 74 >> 6);
    int deep = frame->model->features.depth == 3, columns = round_up(frame->colour[0].width, 8);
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

VECTORISED static void colour_words(const Frame *frame) {
    int16_t limits[CONTRASTS - 1];
    scale_limits(frame, CONTRAST_LIMITS, CONTRASTS - 1, limits);
    int16_t blue = cast_of(frame, BLUE), red = cast_of(frame, RED);
    int coloured = has_colour(&frame->image);
    for (int y = 0; y < frame->colour[0].height; y++) {
        const uint8_t *row[3];
        for (int i = 0; i < 3; i++)
            row[i] = frame->colour[coloured ? i : 0].data + y * frame->colour[0].stride;
        uint16_t *const *out = frame->colour_words;
        int at = y * frame->pitch;
        if (frame->image.count == 3)
            colour_row(frame, y, 1, row[0], row[1], row[2], limits, blue, red, out[0] + at,
                       out[1] + at, out[2] + at);
        else
            colour_row(frame, y, 0, row[0], row[1], row[2], limits, blue, red, out[0] + at,
                       out[1] + at, out[2] + at);
    }
}

static void lbp_words(const Frame *frame) {
    const Plane *luma = &frame->levels[0].luma;
    const WordMap *map = &frame->maps[frame->map_count - 1];
    for (int y = 0; y < map->rows; y++)
        frame->kernels->lbp(luma->data + y * frame->model->features.lbp_step * luma->stride,
                            luma->stride, map->columns, frame->lbp + y * map->stride);
}

static void appearance_task(void *data, int task, int worker) {
    (void)worker;
    const Frame *frame = data;
    if (task == frame->model->features.level_count) {
        lbp_words(frame);
        return;
    }
    sum_energy(frame, &frame->levels[task]);
    contrast_words(frame, &frame->levels[task]);
    if (task == 0)
        colour_words(frame);
}

void nsvm_appearance_words(Frame *frame) {
    int levels = frame->model->features.level_count;
    if (frame->lbp) {
        frame->mean_luma = plane_mean(&frame->colour[0]);
        run_tasks(frame, appearance_task, levels + 1);
    } else
        sum_energy(frame, &frame->levels[levels - 1]);
    WordMap coarsest = level_map(frame, frame->energy, &frame->levels[levels - 1]);
    int most = 0;
    for (int y = 0; y < coarsest.rows; y++)
        for (int x = 0; x < coarsest.columns; x++)
            most = max_int(most, coarsest.words[y * coarsest.stride + x]);
    frame->detail = most;
}
