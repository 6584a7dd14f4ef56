/* The locate head's result: those of the objects found whose centres lie in a zone.
 *
 * A model that was taught on whole frames always looks at the whole frame, so that zones which tile
 * it add up to it. One that was taught on pictures of zones looks at each zone as such a picture.
 */
#include "frame.h"

/* Twice the area of the triangle that a zone's other three corners make. */
static float opposite_area(const nsvm_zone *zone, int corner) {
    const float *a = zone->corners[(corner + 1) % 4], *b = zone->corners[(corner + 2) % 4];
    const float *c = zone->corners[(corner + 3) % 4];
    return (b[0] - a[0]) * (c[1] - b[1]) - (b[1] - a[1]) * (c[0] - b[0]);
}

int nsvm_counts_in_frame(const Head *head, float pixels, const nsvm_zone *zone) {
    if (!head->peaks || head->taught_zones || !nsvm_zone_is_sound(zone))
        return 0;
    /* Format 3 stored only the size of its photos, and took a zone of about that size for one. */
    float part = pixels * (opposite_area(zone, 0) + opposite_area(zone, 2)) / 2;
    float photo = (float)head->photo_pixels;
    return !(photo <= 2 * part && part <= 2 * photo && photo * photo < pixels * part);
}

static int most_objects(const HeadState *state) {
    return min_int(NSVM_MAX_OBJECTS, state->rows * state->columns);
}

void nsvm_lay_out_objects(Frame *frame, Arena *arena) {
    HeadState *state = &frame->head;
    int classes = frame->model->head.network.outputs;
    state->counts = take(arena, (2 * classes + 1) * sizeof *state->counts);
    state->masses = state->counts ? state->counts + classes + 1 : NULL;
    state->found = take(arena, (uint64_t)classes * state->rows * state->columns);
    state->outline = take(arena, 2 * NSVM_MAX_CORNERS * sizeof *state->outline);
    state->residue = borrow(arena, (uint64_t)state->rows * (state->columns + 1));
    state->objects = take(arena, most_objects(state) * sizeof *state->objects);
}

/* As a share of the level's side: the top of the parabola through a position and its neighbours,
 * within half a step. */
static float centre(int position, int before, int value, int after, int pixels) {
    int bend = 2 * value - before - after;
    int offset = before < 0 || after < 0 || bend <= 0 ? 0 : 64 * (after - before) / bend;
    return (float)(128 * position + 112 + clamp_int(offset, -64, 64)) / (float)(16 * pixels);
}

/* From shares of a zone's view to shares of the caller's picture, by zone.c's perspective map. */
static void place_in_frame(const View *view, const nsvm_zone *zone, float at[2]) {
    float sums[3] = {0};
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
        weight *= opposite_area(zone, i);
        for (int k = 0; k < 2; k++)
            sums[k] += weight * zone->corners[i][k];
        sums[2] += weight;
    }
    at[0] = sums[0] / sums[2], at[1] = sums[1] / sums[2];
}

/* Whether an object at this position lies in the outline, and where in the caller's picture. */
static int lies_inside(const Frame *frame, int c, int position, float at[2]) {
    const HeadState *state = &frame->head;
    int y = position / state->columns, x = position % state->columns;
    int value = output_at(state, c, y, x);
    at[0] = centre(x, output_at(state, c, y, x - 1), value, output_at(state, c, y, x + 1),
                   frame->levels->luma.width);
    at[1] = centre(y, output_at(state, c, y - 1, x), value, output_at(state, c, y + 1, x),
                   frame->levels->luma.height);
    place_in_frame(&frame->view, &state->zone, at);
    return !state->corners || nsvm_polygon_holds(state->outline, state->corners, at[0], at[1]);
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

static void list_objects(Frame *frame, int c) {
    const HeadState *state = &frame->head;
    int positions = state->rows * state->columns;
    const uint8_t *found = state->found + c * positions;
    for (int position = 0; position < positions; position++) {
        float at[2];
        if (!found[position] || !lies_inside(frame, c, position, at))
            continue;
        nsvm_object object = {c, at[0], at[1], output_probability(found[position])};
        keep(state->objects, &frame->result.object_count, most_objects(state), object);
        state->counts[c]++;
        if (object.confidence > frame->probabilities[c])
            frame->probabilities[c] = object.confidence;
    }
}

/* The highest output in the outline that is under its threshold. Background is taken from
 * anywhere, since placing all of it for each zone would cost a tenth of a frame. */
static int nearest_miss(const Frame *frame) {
    const HeadState *state = &frame->head;
    int highest = 0;
    for (int c = 0; c < frame->model->head.network.outputs; c++) {
        const uint8_t *output = outputs_of(state, c);
        int threshold = nsvm_least_output(frame, c);
        float at[2];
        for (int position = 0; position < state->rows * state->columns; position++) {
            int value = output[position * FILTERS];
            if (value > highest && value < threshold &&
                (value < FAINTEST || lies_inside(frame, c, position, at)))
                highest = value;
        }
    }
    return highest;
}

static void fill_result(Frame *frame) {
    int nothing = frame->model->class_count - 1, best = nothing;
    int *counts = frame->head.counts;
    frame->result.object_count = counts[nothing] = 0;
    frame->scores[nothing] = (nsvm_real)1 / 2;
    for (int c = 0; c < nothing; c++) {
        counts[c] = 0, frame->probabilities[c] = 0;
        if (!frame->withheld)
            list_objects(frame, c);
        frame->scores[c] = (nsvm_real)counts[c];
        best = counts[c] > counts[best] ? c : best;
    }
    nsvm_real confidence =
        best == nothing ? 1 - output_probability(nearest_miss(frame)) : frame->probabilities[best];
    for (int c = 0; c <= nothing; c++)
        frame->probabilities[c] = (1 - confidence) / (nsvm_real)nothing;
    frame->result.confidence = frame->probabilities[best] = confidence;
    frame->result.nearest = best, frame->result.label = frame->withheld ? -1 : best;
    frame->result.counts = counts, frame->result.objects = frame->head.objects;
}

void nsvm_locate(Frame *frame) {
    frame->head.shown = frame->head.zone;
    nsvm_find_objects(frame);
    fill_result(frame);
}

int nsvm_recount(const nsvm_result *result, const float *corners, int count) {
    Frame *frame = (Frame *)result;
    HeadState *state = &frame->head;
    nsvm_zone zone = count ? nsvm_zone_around(corners, count) : state->zone;
    if (!result->counts || !nsvm_zone_is_sound(&zone))
        return 0;
    int in_frame = !count || nsvm_counts_in_frame(&frame->model->head, state->pixels, &zone);
    if (state->zoned ? in_frame || memcmp(&zone, &state->asked, sizeof zone) : !in_frame)
        return 0;
    const nsvm_pose *pose = count ? frame->options.pose : NULL;
    state->shown = zone, state->corners = count;
    frame->withheld = (pose && !nsvm_move_zone(pose, &state->shown)) || state->unseen;
    for (int i = 0; i < 2 * count; i += 2) {
        memcpy(state->outline + i, corners + i, 2 * sizeof *corners);
        if (pose)
            nsvm_move_point(pose, state->outline + i);
    }
    fill_result(frame);
    return 1;
}

/* In shares of the caller's picture, across and down: the radii of a class's peak. */
static void reach_of(const Frame *frame, const Peak *peak, float reach[2]) {
    const HeadState *state = &frame->head;
    float middle[2] = {0.5f, 0.5f};
    float next[2] = {0.5f - 1 / (float)(state->columns + 1), 0.5f - 1 / (float)(state->rows + 1)};
    place_in_frame(&frame->view, &state->zone, middle);
    place_in_frame(&frame->view, &state->zone, next);
    for (int k = 0; k < 2; k++) {
        int radius = (k + frame->view.quarter_turns) % 2 ? peak->down : peak->across;
        float step = next[k] > middle[k] ? next[k] - middle[k] : middle[k] - next[k];
        reach[k] = ((float)radius + 0.5f) * step + 1e-6f;
    }
}

/* A dome on each object of the result, as wide as its peak's radii. */
void nsvm_mark_objects(const Frame *frame) {
    const HeadState *state = &frame->head;
    const View *view = state->corners ? &frame->model->view : &frame->view;
    int rows = state->rows + 1, columns = state->columns + 1;
    for (int c = 0; frame->result.object_count && c < frame->model->head.network.outputs; c++) {
        float reach[2];
        reach_of(frame, &frame->model->head.peaks[c], reach);
        for (int i = 0; state->counts[c] && i < rows * columns; i++) {
            float at[2] = {((float)(i % columns) + 0.5f) / (float)columns,
                           ((float)(i / columns) + 0.5f) / (float)rows};
            place_in_frame(view, &state->shown, at);
            for (int n = 0; n < frame->result.object_count; n++) {
                const nsvm_object *object = &state->objects[n];
                float dx = (at[0] - object->x) / reach[0], dy = (at[1] - object->y) / reach[1];
                float own = (float)object->confidence * (1 - dx * dx - dy * dy);
                if (object->label == c && own > frame->evidence[i])
                    frame->evidence[i] = own;
            }
        }
    }
}
