/* From the network's outputs to the positions that hold an object, for each class.
 *
 * Objects that lie apart are the peaks above a threshold. Those that overlap merge into one peak,
 * but the map's sum, its mass, still grows with their number. So a class that has a unit of mass
 * is found by matching pursuit: the highest position is an object, one unit is taken from around
 * it, and so on until the mass is spent. tests/engine/peaks_reference.py states both in NumPy. */
#include "frame.h"

enum { LEEWAY = 6 }; /* how far the mass may move the threshold, either way */

/* The probability of each output from FAINTEST on, in 255ths. */
static const uint8_t CHANCES[CELL_MAX + 1 - FAINTEST] = {
    14,  15,  17,  19,  22,  24,  27,  30,  34,  38,  42,  47,  51,  57,  62,  69,  75,  82,
    89,  96,  104, 112, 120, 128, 135, 143, 151, 159, 166, 173, 180, 186, 193, 198, 204, 208,
    213, 217, 221, 225, 228, 231, 233, 236, 238, 240, 241, 243, 244, 245, 247, 248, 248, 249,
    250, 250, 251, 251, 252, 252, 253, 253, 253, 253, 253, 254, 254, 254, 254, 254, 254, 254,
    254, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255, 255};

static int chance(int output) { return output < FAINTEST ? 0 : CHANCES[output - FAINTEST]; }

static int asked_for(const Frame *frame, int c) {
    return frame->options.thresholds && frame->options.thresholds[c] > 0;
}

int nsvm_least_output(const Frame *frame, int c) {
    if (!asked_for(frame, c))
        return frame->model->head.peaks[c].threshold;
    int low = 0, high = CELL_MAX + 1;
    while (high - low > 1) {
        int middle = (low + high) / 2;
        *(output_probability(middle) < frame->options.thresholds[c] ? &low : &high) = middle;
    }
    return high;
}

/* Classes of about one size are rivals for an object. */
static int are_rivals(const Peak *a, const Peak *b) {
    return abs(a->across - b->across) + abs(a->down - b->down) <= 1;
}

/* Of equal outputs, the first wins. */
static int is_peak(const Head *head, const HeadState *state, int c, int y, int x) {
    const Peak *own = &head->peaks[c];
    int value = output_at(state, c, y, x);
    for (int near = 1; near >= 0; near--)
        for (int k = near ? 0 : c; k < (near ? head->network.outputs : c + 1); k++) {
            if (!are_rivals(own, &head->peaks[k]))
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

static void find_peaks(const Frame *frame, int c, uint8_t *found) {
    const HeadState *state = &frame->head;
    const uint8_t *output = outputs_of(state, c);
    int threshold = nsvm_least_output(frame, c);
    for (int y = 0; y < state->rows; y++)
        for (int x = 0; x < state->columns; x++, output += FILTERS)
            if (*output >= threshold && !(x && output[-FILTERS] >= *output) &&
                !(x + 1 < state->columns && output[FILTERS] > *output) &&
                is_peak(&frame->model->head, state, c, y, x))
                found[y * state->columns + x] = *output;
}

/* Fills `residue` with each position's mass, which is none where a rival is higher. */
static int weigh(const Head *head, const HeadState *state, int c) {
    const uint8_t *output = outputs_of(state, c);
    int mass = 0;
    for (int at = 0; at < state->rows * state->columns; at++, output += FILTERS) {
        int own = chance(*output);
        for (int k = 0; own && k < head->network.outputs; k++)
            if (outputs_of(state, k)[at * FILTERS] + (k < c) > *output &&
                are_rivals(&head->peaks[c], &head->peaks[k]))
                own = 0;
        mass += state->residue[at] = (uint8_t)own;
    }
    return mass;
}

static uint8_t highest(const uint8_t *values, int count) {
    uint8_t top = 0;
    for (int i = 0; i < count; i++)
        top = values[i] > top ? values[i] : top;
    return top;
}

static int first_of(const uint8_t *values, int value) {
    int at = 0;
    while (values[at] != value)
        at++;
    return at;
}

/* The biweight (1 - t^2)^2, in 256ths. */
static int bell(int offset, int radius) {
    int parabola = 256 - 256 * offset * offset / ((radius + 1) * (radius + 1));
    return parabola * parabola >> 8;
}

static int bell_sum(int radius) {
    int sum = 0;
    for (int offset = -radius; offset <= radius; offset++)
        sum += bell(offset, radius);
    return sum;
}

static void pursue(const Frame *frame, int c, int unit, uint8_t *found) {
    const HeadState *state = &frame->head;
    const Peak *peak = &frame->model->head.peaks[c];
    int rows = state->rows, columns = state->columns;
    int sums[2] = {bell_sum(peak->across), bell_sum(peak->down)};
    int threshold = nsvm_least_output(frame, c), leeway = asked_for(frame, c) ? 0 : LEEWAY;
    state->masses[c] = weigh(&frame->model->head, state, c);
    uint8_t *tops = state->residue + rows * columns;
    for (int y = 0; y < rows; y++)
        tops[y] = highest(state->residue + y * columns, columns);

    for (int owed = (state->masses[c] + unit / 2) / unit;; owed--) {
        int top = highest(tops, rows), y = first_of(tops, top);
        int x = first_of(state->residue + y * columns, top), strength = FAINTEST - 1;
        while (chance(strength) < top)
            strength++;
        if (top < CHANCES[0] || strength < (owed > 0 ? threshold - leeway : threshold + leeway))
            return;
        found[y * columns + x] = (uint8_t)strength;
        state->residue[y * columns + x] = 0;
        for (int j = max_int(y - peak->down, 0); j <= min_int(y + peak->down, rows - 1); j++) {
            uint8_t *row = state->residue + j * columns;
            int share = unit * bell(j - y, peak->down) / sums[1];
            for (int i = max_int(x - peak->across, 0); i <= min_int(x + peak->across, columns - 1);
                 i++)
                row[i] = (uint8_t)max_int(row[i] - share * bell(i - x, peak->across) / sums[0], 0);
            tops[j] = highest(row, columns);
        }
    }
}

void nsvm_find_objects(const Frame *frame) {
    const Head *head = &frame->model->head;
    size_t positions = (size_t)frame->head.rows * frame->head.columns;
    memset(frame->head.found, 0, head->network.outputs * positions);
    for (int c = 0; c < head->network.outputs; c++) {
        frame->head.masses[c] = 0;
        if (head->units && head->units[c])
            pursue(frame, c, head->units[c], frame->head.found + c * positions);
        else
            find_peaks(frame, c, frame->head.found + c * positions);
    }
}
