/* The locate head: each peak of the network's outputs is the centre of an object. */
#include "frame.h"

/* A model taught on whole frames knows its objects' size in the frame, so a zone is looked at on
 * that scale. One taught on pictures of about the zone's size takes the zone as such a picture. */
int nsvm_locate_area(const Model *model, const Picture *whole, const Quad *zone) {
    int64_t frame = (int64_t)whole->width * whole->height / 16 + 1;
    int64_t part = (int64_t)zone->width * zone->height / 16 + 1;
    int64_t photo = model->head.photo_pixels / 16 + 1;
    if (part >= frame || (photo <= 2 * part && part <= 2 * photo && photo * photo < frame * part))
        return model->features.area;
    return (int)(model->features.area * part / frame);
}

static int most_objects(const HeadState *state) {
    return min_int(NSVM_MAX_OBJECTS, state->rows * state->columns);
}

void nsvm_lay_out_objects(Frame *frame, Arena *arena) {
    HeadState *state = &frame->head;
    state->counts = take(arena, frame->model->class_count * sizeof *state->counts);
    state->objects = take(arena, most_objects(state) * sizeof *state->objects);
}

/* -1 beyond the edge. */
static int output_at(const HeadState *state, int c, int y, int x) {
    if (y < 0 || y >= state->rows || x < 0 || x >= state->columns)
        return -1;
    int position = (c / FILTERS * state->rows + y) * state->columns + x;
    return state->outputs[position * FILTERS + c % FILTERS];
}

/* Classes of about one size are rivals for an object. Of equal outputs, the first wins. */
static int is_peak(const Head *head, const HeadState *state, int c, int y, int x) {
    const Peak *own = &head->peaks[c];
    int value = output_at(state, c, y, x);
    for (int near = 1; near >= 0; near--)
        for (int k = near ? 0 : c; k < (near ? head->network.outputs : c + 1); k++) {
            const Peak *rival = &head->peaks[k];
            if (abs(rival->across - own->across) + abs(rival->down - own->down) > 1)
                continue;
            int down = near ? 1 : own->down, across = near ? 1 : own->across;
            for (int dy = -down; dy <= down; dy++)
                for (int dx = -across; dx <= across; dx++) {
                    int earlier = k != c ? k < c : dy ? dy < 0 : dx < 0;
                    if (output_at(state, k, y + dy, x + dx) + earlier > value)
                        return 0;
                }
        }
    return 1;
}

/* As a share of the level's side: the top of the parabola through a peak and its neighbours. */
static float centre(int position, int before, int value, int after, int pixels) {
    int bend = 2 * value - before - after;
    int offset = before < 0 || after < 0 || !bend ? 0 : 64 * (after - before) / bend;
    return (float)(128 * position + 112 + offset) / (float)(16 * pixels);
}

static nsvm_real probability(int output) {
    return 1 / (1 + REAL(exp, (nsvm_real)(EVEN_ODDS - output) / 8));
}

/* From shares of the view to shares of the caller's picture, by zone.c's perspective map. */
static void place_in_frame(const Frame *frame, nsvm_object *object) {
    const View *view = &frame->view;
    float at[2] = {object->x, object->y}, sums[3] = {0};
    for (int i = 0; i < 2; i++) {
        float from = (float)(int32_t)(view->edges[i] >> 38) / (1 << 24);
        float to = (float)(int32_t)(view->edges[i + 2] >> 38) / (1 << 24);
        at[i] = from + at[i] * (to - from);
        at[i] = at[i] < 1 ? at[i] : 1;
    }
    float x = view->flip ? 1 - at[0] : at[0], y = at[1];
    for (int turn = 0; turn < view->quarter_turns; turn++) {
        float turned = x;
        x = y, y = 1 - turned;
    }
    for (int i = 0; i < 4; i++) {
        float weight = (i == 1 || i == 2 ? x : 1 - x) * (i >= 2 ? y : 1 - y);
        weight *= (float)frame->quad.corners[i][2];
        for (int k = 0; k < 2; k++)
            sums[k] += weight * frame->head.zone.corners[i][k];
        sums[2] += weight;
    }
    object->x = sums[0] / sums[2], object->y = sums[1] / sums[2];
}

/* Keeps the list in falling order of confidence, and drops its last where it is full. */
static void keep(nsvm_object *objects, int *count, int most, nsvm_object object) {
    int at = *count;
    for (; at && objects[at - 1].confidence < object.confidence; at--)
        if (at < most)
            objects[at] = objects[at - 1];
    if (at < most)
        objects[at] = object;
    *count = min_int(*count + 1, most);
}

/* Adds a dome, as wide as the peak's radii, to the map that nsvm_explain gives. */
static void mark(const Frame *frame, const Peak *peak, float x, float y, float height) {
    int rows = frame->head.rows + 1, columns = frame->head.columns + 1;
    int row = (int)(y * (float)rows), column = (int)(x * (float)columns);
    for (int j = max_int(row - peak->down, 0); j <= min_int(row + peak->down, rows - 1); j++)
        for (int i = max_int(column - peak->across, 0);
             i <= min_int(column + peak->across, columns - 1); i++) {
            float dx = ((float)i + 0.5f - x * (float)columns) / ((float)peak->across + 0.5f);
            float dy = ((float)j + 0.5f - y * (float)rows) / ((float)peak->down + 0.5f);
            float *value = &frame->evidence[j * columns + i],
                  own = height * (1 - dx * dx - dy * dy);
            *value = own > *value ? own : *value;
        }
}

/* Counts the objects and adds them to a list of length `listed`, or without that draws them.
 * Returns the highest output that is under its threshold. */
static int find_objects(const Frame *frame, int *listed) {
    const Head *head = &frame->model->head;
    const HeadState *state = &frame->head;
    const nsvm_real *least = frame->options.thresholds;
    int rejected = 0;
    for (int c = 0; c < head->network.outputs; c++) {
        int threshold = head->peaks[c].threshold;
        while (least && threshold <= CELL_MAX && probability(threshold) < least[c])
            threshold++;
        const uint8_t *output =
            state->outputs + c % FILTERS + c / FILTERS * state->rows * state->columns * FILTERS;
        for (int y = 0; y < state->rows; y++)
            for (int x = 0; x < state->columns; x++, output += FILTERS) {
                int value = *output;
                if (value < threshold) {
                    rejected = max_int(rejected, value);
                    continue;
                }
                if ((x && output[-FILTERS] >= value) ||
                    (x + 1 < state->columns && output[FILTERS] > value) ||
                    !is_peak(head, state, c, y, x))
                    continue;
                nsvm_object object = {c, 0, 0, probability(value)};
                object.x = centre(x, output_at(state, c, y, x - 1), value,
                                  output_at(state, c, y, x + 1), frame->levels->luma.width);
                object.y = centre(y, output_at(state, c, y - 1, x), value,
                                  output_at(state, c, y + 1, x), frame->levels->luma.height);
                if (!listed) {
                    mark(frame, &head->peaks[c], object.x, object.y, (float)object.confidence);
                    continue;
                }
                place_in_frame(frame, &object);
                keep(state->objects, listed, most_objects(state), object);
                state->counts[c]++;
                if (object.confidence > frame->probabilities[c])
                    frame->probabilities[c] = object.confidence;
            }
    }
    return rejected;
}

void nsvm_locate(Frame *frame) {
    int nothing = frame->model->class_count - 1, best = nothing;
    int *counts = frame->head.counts;
    for (int c = 0; c <= nothing; c++)
        counts[c] = 0, frame->probabilities[c] = 0;
    frame->probabilities[nothing] =
        1 - probability(find_objects(frame, &frame->result.object_count));
    frame->scores[nothing] = (nsvm_real)1 / 2;
    for (int c = 0; c < nothing; c++) {
        frame->scores[c] = (nsvm_real)counts[c];
        best = counts[c] > counts[best] ? c : best;
    }
    nsvm_real confidence = frame->probabilities[best];
    for (int c = 0; c <= nothing; c++)
        frame->probabilities[c] = (1 - confidence) / (nsvm_real)nothing;
    frame->probabilities[best] = confidence;
    frame->result.label = frame->result.nearest = best;
    frame->result.counts = counts, frame->result.objects = frame->head.objects;
}

void nsvm_mark_objects(const Frame *frame) { find_objects(frame, NULL); }
