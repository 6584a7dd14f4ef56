/* Aligning a part that lies differently each time, on a plain background.
 *
 * A grid of samples is weighted by how far each differs from the median of the grid's border. The
 * centroid is the part's centre, the second moments give its long axis, and the third its thin
 * end. Samples lie at under 2^11 sixteenths of a step, and weigh at most 2^7. */
#include "frame.h"

enum { SAMPLES = 128, AXIS = 1 << 12, SHARE_BITS = 26 };

typedef struct {
    const Picture *plane;
    int step, rows, columns, background, threshold;
} Grid;

static int64_t root(int64_t square) {
    int64_t result = 0;
    for (int64_t bit = (int64_t)1 << 30; bit; bit >>= 1)
        result += (result + bit) * (result + bit) <= square ? bit : 0;
    return result;
}

static int longer_side(const Image *image) {
    return max_int(image->planes->width, image->planes->height);
}

void nsvm_lay_out_alignment(Frame *frame, Arena *arena) {
    const Alignment *alignment = &frame->model->head.inspector.alignment;
    Inspection *state = &frame->head.inspection;
    Image *image = &frame->image;
    if (!alignment->width)
        return;
    /* Finer than twice the working size would add nothing. */
    int64_t area = frame->model->features.area;
    int finest = 2 * (int)root((area << 24) / (alignment->width * alignment->height));
    int scale = min_int(longer_side(image), finest);
    state->quad.width = max_int(1, alignment->width * scale >> 12);
    state->quad.height = max_int(1, alignment->height * scale >> 12);
    state->whole = *image;
    *image = state->window = nsvm_lay_out_warp(&state->whole, &state->quad, arena);
}

INLINE int grey_at(const Grid *grid, int y, int x) {
    const Picture *plane = grid->plane;
    const uint8_t *at =
        plane->data + grid->step * (y * plane->row_stride + x * plane->pixel_stride);
    if (plane->channels == 1)
        return *at;
    return (channel_of(plane, at, 0) + 2 * channel_of(plane, at, 1) + channel_of(plane, at, 2)) / 4;
}

INLINE int weight_at(const Grid *grid, int y, int x) {
    int contrast = abs(grey_at(grid, y, x) - grid->background);
    return clamp_int(contrast - grid->threshold, 0, grid->threshold / 2 + 1);
}

static int border_median(const Grid *grid) {
    uint16_t counts[256] = {0};
    for (int x = 0; x < grid->columns; x++)
        counts[grey_at(grid, 0, x)]++, counts[grey_at(grid, grid->rows - 1, x)]++;
    for (int y = 0; y < grid->rows; y++)
        counts[grey_at(grid, y, 0)]++, counts[grey_at(grid, y, grid->columns - 1)]++;
    int grey = 0;
    for (int left = grid->rows + grid->columns; (left -= counts[grey]) >= 0;)
        grey++;
    return grey;
}

/* The sums of weight * x^i * y^j for i + j up to 3, around the origin (x0, y0). */
static void moments(const Grid *grid, int x0, int y0, int64_t sums[4][4]) {
    memset(sums, 0, 4 * sizeof *sums);
    for (int y = 0; y < grid->rows; y++) {
        int64_t row[4] = {0}, power = 1;
        for (int x = 0; x < grid->columns; x++) {
            int64_t term = weight_at(grid, y, x);
            for (int i = 0; term && i < 4; i++, term *= 16 * x - x0)
                row[i] += term;
        }
        for (int j = 0; j < 4; j++, power *= 16 * y - y0)
            for (int i = 0; i + j < 4; i++)
                sums[i][j] += row[i] * power;
    }
}

static void find_axis(const Grid *grid, int x, int y, Inspection *state) {
    int64_t sums[4][4];
    moments(grid, x, y, sums);
    /* Twice the axis's angle is that of (a, b). */
    int64_t mass = sums[0][0], a = (sums[2][0] - sums[0][2]) / mass, b = 2 * sums[1][1] / mass;
    if (!a && !b)
        return;
    int64_t length = root(a * a + b * b);
    int64_t across = a >= 0 ? length + a : b, down = a >= 0 ? b : length - a;
    length = root(across * across + down * down);
    across = AXIS * across / length, down = AXIS * down / length;
    int64_t c = across / 32, s = down / 32;
    int64_t skew = c * c * (c * (sums[3][0] / mass) + 3 * s * (sums[2][1] / mass)) +
                   s * s * (s * (sums[0][3] / mass) + 3 * c * (sums[1][2] / mass));
    state->across = (int)(skew < 0 ? -across : across);
    state->down = (int)(skew < 0 ? -down : down);
}

/* From 2^-24 pixels. Held to four times the side, so that a sliver of a picture cannot overflow. */
static int32_t share_of(int64_t length, int64_t side) {
    const int64_t most = (int64_t)4 << SHARE_BITS, share = 4 * length / side;
    return (int32_t)(share < -most ? -most : share > most ? most : share);
}

void nsvm_align(Frame *frame) {
    const Alignment *alignment = &frame->model->head.inspector.alignment;
    Inspection *state = &frame->head.inspection;
    if (!alignment->width)
        return;
    const Picture *plane = state->whole.planes;
    int longer = longer_side(&state->whole), step = (longer + SAMPLES - 1) / SAMPLES;
    Grid grid = {plane,
                 step,
                 (plane->height + step - 1) / step,
                 (plane->width + step - 1) / step,
                 0,
                 alignment->threshold};
    grid.threshold = grid.threshold * 128 / full_contrast(&state->whole, 128);
    grid.background = border_median(&grid);
    int64_t sums[4][4];
    moments(&grid, 0, 0, sums);
    int x = 8 * grid.columns, y = 8 * grid.rows;
    state->across = AXIS, state->down = 0;
    if (sums[0][0]) {
        x = (int)(sums[1][0] / sums[0][0]), y = (int)(sums[0][1] / sums[0][0]);
        if (alignment->turns)
            find_axis(&grid, x, y, state);
    }
    state->x = x * step + 8, state->y = y * step + 8;

    /* The window may reach past the picture, whose edge is then repeated. */
    const int64_t centres[2] = {state->x, state->y}, sides[2] = {plane->width, plane->height};
    const int64_t along[2] = {state->across, state->down}, beside[2] = {-along[1], along[0]};
    for (int k = 0; k < 2; k++) {
        int64_t offset = alignment->left * along[k] + alignment->top * beside[k];
        int32_t first = share_of((centres[k] << 20) + offset * longer, sides[k]);
        int32_t right = share_of(alignment->width * along[k] * longer, sides[k]);
        int32_t below = share_of(alignment->height * beside[k] * longer, sides[k]);
        for (int i = 0; i < 4; i++) {
            state->quad.corners[i][k] = first + (i == 1 || i == 2) * right + (i > 1) * below;
            state->quad.corners[i][2] = (int32_t)1 << SHARE_BITS;
        }
    }
    nsvm_warp(&state->whole, &state->quad, &state->window);
}

void nsvm_into_window(const Alignment *alignment, const Inspection *state, float place[2]) {
    if (!alignment->width)
        return;
    const Picture *plane = state->whole.planes;
    float longer = (float)longer_side(&state->whole);
    float x = (place[0] * (float)plane->width - (float)state->x / 16) / longer;
    float y = (place[1] * (float)plane->height - (float)state->y / 16) / longer;
    float across = (float)state->across, down = (float)state->down;
    place[0] = (x * across + y * down - (float)alignment->left) / (float)alignment->width;
    place[1] = (y * across - x * down - (float)alignment->top) / (float)alignment->height;
}
