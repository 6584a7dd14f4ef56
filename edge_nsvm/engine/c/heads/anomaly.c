/* The anomaly head. Over each 2 x 2 positions it adds up to three kinds of measure: the network's
 * output, which knows what a defect looks like anywhere; the distance from the nearest look that
 * good photos have at that place; and the distance from Gaussians of good windows anywhere. */
#include "frame.h"

enum { GOOD, ANOMALOUS };
enum { MAX_PLACE_TERM = 511 }; /* so that 4 * INPUTS of their squares stay under 2^24 */
enum { SEARCH = 2 };           /* the cells by which a dismissed place may have moved */

void nsvm_lay_out_anomaly(Frame *frame, Arena *arena) {
    Inspection *state = &frame->head.inspection;
    uint64_t columns = (uint64_t)frame->head.columns, places = frame->head.rows * columns;
    state->scores = take(arena, places * sizeof(int32_t));
    uint64_t used = arena->used;
    state->measure = take(arena, places * sizeof(int32_t));
    state->squares = take(arena, places * sizeof(int32_t));
    state->values = take(arena, places * INPUTS);
    if (frame->model->head.inspector.gaussian_count)
        state->parts = take(arena, places * INPUTS);
    state->row = take(arena, 2 * columns * INPUTS);
    state->terms = take(arena, columns * (INPUTS + 3) * sizeof(int32_t));
    arena->used = used;
}

/* The place of a table under a position. A picture of another shape is stretched over it. */
INLINE int stretched(int at, int count, int size) { return (2 * at + 1) * size / (2 * count); }

/* Adds `measure` to the scores. The last column of either holds nothing. */
VECTORISED static void add_measure(const HeadState *grid, Weighing term) {
    const int32_t *restrict measure = grid->inspection.measure;
    int32_t *restrict scores = grid->inspection.scores;
    for (int i = 0, count = (grid->rows - 1) * grid->columns - 1; i < count; i++)
        scores[i] += term.weight * max_int(measure[i], (3 * term.knee + measure[i]) >> 2);
}

static void measure_output(const HeadState *grid, Weighing term) {
    const uint8_t *upper = outputs_of(grid, 0);
    const uint8_t *lower = upper + grid->columns * FILTERS;
    for (int i = 0, count = (grid->rows - 1) * grid->columns - 1; i < count; i++)
        grid->inspection.measure[i] = upper[i * FILTERS] + upper[(i + 1) * FILTERS] +
                                      lower[i * FILTERS] + lower[(i + 1) * FILTERS];
    add_measure(grid, term);
}

/* Twice the mean of each position's 2 x 2 cells. */
VECTORISED static void pool_row(const uint8_t *upper, const uint8_t *lower, int columns,
                                uint8_t *restrict pairs, uint8_t *restrict values) {
    for (int i = 0; i < 2 * columns * INPUTS; i++)
        pairs[i] = (uint8_t)(upper[i] + lower[i]);
    for (int x = 0; x < columns; x++, pairs += 2 * INPUTS)
        UNROLL for (int i = 0; i < INPUTS; i++) *values++ =
            (uint8_t)((pairs[i] + pairs[INPUTS + i] + 1) >> 1);
}

/* Each position's squared Mahalanobis distance, by a diagonal covariance, in 64ths. */
VECTORISED static void distances_of_row(const uint8_t *values, const uint8_t *means,
                                        const uint8_t *gains, int columns, int32_t *restrict terms,
                                        int32_t *restrict fours, int32_t *restrict squares) {
    for (int i = 0; i < columns * INPUTS; i++) {
        uint16_t gap = (uint16_t)abs(values[i] - means[i]), term = (uint16_t)(gap * gains[i]) >> 5;
        term = term < MAX_PLACE_TERM ? term : MAX_PLACE_TERM;
        terms[i] = term * term;
    }
    /* By fours and then by threes, as both steps run over whole vectors. */
    for (int i = 0; i < 3 * columns; i++)
        fours[i] = terms[4 * i] + terms[4 * i + 1] + terms[4 * i + 2] + terms[4 * i + 3];
    for (int x = 0; x < columns; x++)
        squares[x] = fours[3 * x] + fours[3 * x + 1] + fours[3 * x + 2];
}

static const uint8_t *table_row(const Inspector *head, const HeadState *grid, const uint8_t *table,
                                int y, uint8_t *spare) {
    table += stretched(y, grid->rows, head->rows) * head->columns * INPUTS;
    if (head->columns == grid->columns)
        return table;
    for (int x = 0; x < grid->columns; x++)
        memcpy(spare + x * INPUTS, table + stretched(x, grid->columns, head->columns) * INPUTS,
               INPUTS);
    return spare;
}

VECTORISED static void keep_nearest(const int32_t *squares, int columns, int count,
                                    int32_t *restrict nearest) {
    for (int i = 0; i < count; i++)
        nearest[i] = min_int(nearest[i], squares[i] + squares[i + 1] + squares[i + columns] +
                                             squares[i + columns + 1]);
}

static void measure_looks(const Inspector *head, const HeadState *grid) {
    const Inspection *state = &grid->inspection;
    int columns = grid->columns, count = (grid->rows - 1) * columns - 1;
    for (int i = 0; i < count; i++)
        state->measure[i] = INT32_MAX;
    for (int look = 0; look < head->looks; look++) {
        const uint8_t *means = head->means + (size_t)look * head->rows * head->columns * INPUTS;
        for (int y = 0; y < grid->rows; y++)
            distances_of_row(
                state->values + y * columns * INPUTS, table_row(head, grid, means, y, state->row),
                table_row(head, grid, head->gains, y, state->row + columns * INPUTS), columns,
                state->terms, state->terms + columns * INPUTS, state->squares + y * columns);
        keep_nearest(state->squares, columns, count, state->measure);
    }
    for (int i = 0; i < count; i++)
        state->measure[i] = (int32_t)sqrtf((float)state->measure[i]);
    add_measure(grid, head->places);
}

/* The root evens out how much dark and bright surfaces vary. */
static void take_roots(uint8_t *values, int count) {
    uint8_t roots[2 * CELL_MAX + 1];
    for (int value = 0, root = 0; value <= 2 * CELL_MAX; roots[value++] = (uint8_t)root)
        while ((root + 1) * (root + 1) <= 64 * value)
            root++;
    for (int i = 0; i < count; i++)
        values[i] = roots[values[i]];
}

VECTORISED static void mean_of_four(const uint8_t *values, const int apart[4], int count,
                                    uint8_t *restrict means) {
    const uint8_t *b = values + apart[1], *c = values + apart[2], *d = values + apart[3];
    for (int i = 0; i < count; i++)
        means[i] = (uint8_t)((uint16_t)(values[i] + b[i] + c[i] + d[i] + 2) >> 2);
}

/* An output is 64, and 4 for each standard deviation. */
VECTORISED static void add_squares(const uint8_t *white, int count, int32_t *restrict squares) {
    for (int x = 0; x < count; x++, white += FILTERS) {
        int32_t total = 0;
        for (int i = 0; i < FILTERS; i++)
            total += (int16_t)(white[i] - 64) * (int16_t)(white[i] - 64);
        squares[x] += total;
    }
}

/* The squared Mahalanobis distance of each window, whose parts' means are whitened as a layer. */
static void whiten_windows(const Frame *frame, int index) {
    const Inspector *head = &frame->model->head.inspector;
    const HeadState *grid = &frame->head;
    const Inspection *state = &grid->inspection;
    int height = head->gaussians[index].height, width = 4 / height, columns = grid->columns;
    int within[4];
    int32_t offsets[INPUTS];
    for (int k = 0; k < 4; k++)
        within[k] = (k / width * columns + k % width) * INPUTS;
    for (int g = 0; g < INPUTS; g++)
        offsets[g] =
            (g / 3 / height * height * columns + g / 3 % height * width) * INPUTS + g % 3 * 4;
    mean_of_four(state->values, within, grid->rows * columns * INPUTS - within[3], state->parts);
    memset(state->squares, 0, (size_t)grid->rows * columns * sizeof(int32_t));
    Convolve *convolve = frame->kernels->convolve;
    for (int block = 0; block < WHITE_BLOCKS; block++) {
        int first = (index * WHITE_BLOCKS + block) * FILTERS;
        Filters filters = {offsets, INPUTS, head->whitening + first * 4 * INPUTS,
                           head->centres + first, head->gaussians[index].shifts[block]};
        for (int y = 0; y + 3 < grid->rows; y++) {
            convolve(state->parts + y * columns * INPUTS, INPUTS, columns - 3, &filters,
                     state->row);
            add_squares(state->row, columns - 3, state->squares + y * columns);
        }
    }
}

/* Pooled over 3 x 3 windows, and less the picture's mean: a part that is grainy all over is no
 * fault. */
static void measure_gaussian(const Frame *frame, int index) {
    const Inspector *head = &frame->model->head.inspector;
    const HeadState *grid = &frame->head;
    const Inspection *state = &grid->inspection;
    int rows = grid->rows - 1, columns = grid->columns - 1, total = 0;
    memset(state->measure, 0, (size_t)rows * grid->columns * sizeof(int32_t));
    if (rows >= 3 && columns >= 3) {
        whiten_windows(frame, index);
        int32_t *sums = state->terms, *places = sums + columns + 2;
        for (int x = 0; x < columns; x++)
            places[x] = stretched(x, columns, head->columns);
        for (int y = 0; y < rows; y++) {
            const int32_t *near[3];
            for (int k = 0; k < 3; k++)
                near[k] = state->squares + clamp_int(y + k - 2, 0, rows - 3) * grid->columns;
            for (int x = 0; x < columns + 2; x++) {
                int at = clamp_int(x - 2, 0, columns - 3);
                sums[x] = near[0][at] + near[1][at] + near[2][at];
            }
            const uint8_t *trust =
                head->trust + (index * head->rows + stretched(y, rows, head->rows)) * head->columns;
            for (int x = 0; x < columns; x++) {
                int distance = (int)sqrtf((float)(sums[x] + sums[x + 1] + sums[x + 2]));
                total += state->measure[y * grid->columns + x] = distance * trust[places[x]] >> 8;
            }
        }
    }
    for (int i = 0, mean = total / (rows * columns); i < rows * grid->columns; i++)
        state->measure[i] = max_int(state->measure[i] - mean, 0);
    add_measure(grid, head->gaussians[index].term);
}

VECTORISED static int32_t mismatch(const uint8_t *cells, int pitch, const uint8_t *own) {
    int32_t total = 0;
    for (int y = 0; y < DISMISSED_CELLS; y++, cells += pitch, own += DISMISSED_CELLS * INPUTS)
        for (int i = 0; i < DISMISSED_CELLS * INPUTS; i++)
            total += (int16_t)(cells[i] - own[i]) * (int16_t)(cells[i] - own[i]);
    return total;
}

static int looks_dismissed(const Frame *frame, int index, int top, int left) {
    const Inspector *head = &frame->model->head.inspector;
    const uint8_t *own = head->dismissed + index * DISMISSED_CELLS * DISMISSED_CELLS * INPUTS;
    int pitch = frame->levels->columns * INPUTS;
    int bottom = min_int(top + SEARCH, frame->levels->rows - DISMISSED_CELLS);
    int right = min_int(left + SEARCH, frame->levels->columns - DISMISSED_CELLS);
    for (int y = max_int(top - SEARCH, 0); y <= bottom; y++)
        for (int x = max_int(left - SEARCH, 0); x <= right; x++)
            if (mismatch(frame->head.inputs + y * pitch + x * INPUTS, pitch, own) <=
                head->dismissals[index].radius)
                return 1;
    return 0;
}

/* Where the picture looks as a dismissed alarm did, and scores little more, it scores as usual. */
static void dismiss(const Frame *frame, int index) {
    const Inspector *head = &frame->model->head.inspector;
    const HeadState *grid = &frame->head;
    int rows = frame->levels->rows, columns = frame->levels->columns, matches = -1;
    int top = min_int(head->dismissals[index].top * rows >> 16, rows - DISMISSED_CELLS);
    int left = min_int(head->dismissals[index].left * columns >> 16, columns - DISMISSED_CELLS);
    const int32_t *ceilings = head->ceilings + index * DISMISSED_PLACES * DISMISSED_PLACES;
    for (int i = 0; top >= 0 && left >= 0 && i < DISMISSED_PLACES * DISMISSED_PLACES; i++) {
        int y = (top + 3) / 2 - DISMISSED_PLACES / 2 + i / DISMISSED_PLACES;
        int x = (left + 3) / 2 - DISMISSED_PLACES / 2 + i % DISMISSED_PLACES;
        if (y < 0 || x < 0 || y + 1 >= grid->rows || x + 1 >= grid->columns)
            continue;
        int32_t *score = grid->inspection.scores + y * grid->columns + x;
        if (*score <= head->limit - head->margin || *score > ceilings[i])
            continue;
        /* Most pictures never get this far. */
        if (matches < 0 && !(matches = looks_dismissed(frame, index, top, left)))
            return;
        *score = head->limit - head->margin;
    }
}

/* 1 at the limit and a half at the median good photo, which is `margin` below; never 0. */
static nsvm_real relative(const Inspector *head, int32_t score) {
    nsvm_real excess = (nsvm_real)(score - head->limit) / (nsvm_real)head->margin;
    return excess > 0 ? 1 + excess : 1 / (1 - excess);
}

void nsvm_inspect(Frame *frame) {
    const Inspector *head = &frame->model->head.inspector;
    const HeadState *grid = &frame->head;
    const Inspection *state = &grid->inspection;
    int columns = grid->columns, pitch = frame->levels->columns * INPUTS;
    memset(state->scores, 0, (size_t)grid->rows * columns * sizeof *state->scores);
    measure_output(grid, head->network);
    for (int y = 0; y < grid->rows; y++)
        pool_row(grid->inputs + 2 * y * pitch, grid->inputs + (2 * y + 1) * pitch, columns,
                 state->row, state->values + y * columns * INPUTS);
    measure_looks(head, grid);
    if (head->gaussian_count)
        take_roots(state->values, grid->rows * columns * INPUTS);
    for (int i = 0; i < head->gaussian_count; i++)
        measure_gaussian(frame, i);
    for (int i = 0; i < head->dismissal_count; i++)
        dismiss(frame, i);
    int32_t highest = INT32_MIN;
    for (int y = 0; y + 1 < grid->rows; y++)
        for (int x = 0; x + 1 < columns; x++)
            highest = max_int(highest, state->scores[y * columns + x]);

    nsvm_real anomaly = relative(head, highest), odds = anomaly * anomaly * anomaly * anomaly;
    int best = anomaly > 1 ? ANOMALOUS : GOOD;
    frame->scores[GOOD] = 1 - anomaly, frame->scores[ANOMALOUS] = anomaly - 1;
    frame->probabilities[GOOD] = 1 / (1 + odds);
    frame->probabilities[ANOMALOUS] = 1 - frame->probabilities[GOOD];
    const nsvm_real *least = frame->options.thresholds;
    frame->result.label = !least || frame->probabilities[best] >= least[best] ? best : -1;
    frame->result.nearest = best, frame->result.anomaly = anomaly;
}

/* How far each place of the picture is above three quarters of the limit. The map of an aligned
 * part is square, as the window's shape says nothing of the picture's. */
void nsvm_mark_anomalies(const Frame *frame, nsvm_map *map) {
    const Inspector *head = &frame->model->head.inspector;
    const HeadState *grid = &frame->head;
    float *value = frame->evidence;
    if (head->alignment.width)
        map->rows = map->columns = (int)sqrtf((float)(map->rows * map->columns));
    for (int i = 0; i < map->rows * map->columns; i++) {
        float place[2] = {((float)(i % map->columns) + 0.5f) / (float)map->columns,
                          ((float)(i / map->columns) + 0.5f) / (float)map->rows};
        nsvm_into_window(&head->alignment, &grid->inspection, place);
        if (!(place[0] >= 0 && place[0] < 1 && place[1] >= 0 && place[1] < 1))
            continue;
        int x = clamp_int((int)(place[0] * (float)(grid->columns + 1)) - 1, 0, grid->columns - 2);
        int y = clamp_int((int)(place[1] * (float)(grid->rows + 1)) - 1, 0, grid->rows - 2);
        int32_t score = grid->inspection.scores[y * grid->columns + x];
        float excess = (float)relative(head, score) - 0.75f;
        value[i] = excess > 0 ? excess : 0;
    }
}
