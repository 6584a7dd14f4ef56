/* The anomaly head. Over each 2 x 2 positions it adds the network's output, which knows what a
 * defect looks like anywhere, to the distance from what good photos have at that place. */
#include "frame.h"

enum { GOOD, ANOMALOUS };

void nsvm_lay_out_anomaly(Frame *frame, Arena *arena) {
    HeadState *state = &frame->head;
    state->scores = take(arena, (uint64_t)state->rows * state->columns * sizeof *state->scores);
}

/* Each position's squared Mahalanobis distance, by a diagonal covariance, in 64ths. A picture of
 * another shape than the model's places is stretched over them. */
VECTORISED static void measure_row(const Head *head, const uint8_t *upper, const uint8_t *lower,
                                   int row, int columns, int32_t *restrict distances) {
    enum { RUN = 16 };
    for (int first = 0; first < columns; first += RUN) {
        /* Laid side by side, so that the arithmetic runs over whole vectors. */
        uint8_t left[RUN * INPUTS], right[RUN * INPUTS], means[RUN * INPUTS], gains[RUN * INPUTS];
        uint8_t pairs[2 * RUN * INPUTS];
        int32_t squares[RUN * INPUTS];
        int count = min_int(RUN, columns - first);
        for (int i = 0; i < 2 * count * INPUTS; i++)
            pairs[i] = (uint8_t)(upper[2 * first * INPUTS + i] + lower[2 * first * INPUTS + i]);
        for (int x = 0; x < count; x++) {
            int place = row * head->columns + (2 * (first + x) + 1) * head->columns / (2 * columns);
            memcpy(left + x * INPUTS, pairs + 2 * x * INPUTS, INPUTS);
            memcpy(right + x * INPUTS, pairs + (2 * x + 1) * INPUTS, INPUTS);
            memcpy(means + x * INPUTS, head->means + place * INPUTS, INPUTS);
            memcpy(gains + x * INPUTS, head->gains + place * INPUTS, INPUTS);
        }
        for (int i = 0; i < count * INPUTS; i++) {
            uint16_t gap = (uint16_t)abs(((left[i] + right[i] + 1) >> 1) - means[i]);
            uint16_t term = (uint16_t)(gap * gains[i]) >> 5;
            term = term < MAX_PLACE_TERM ? term : MAX_PLACE_TERM;
            squares[i] = term * term;
        }
        for (int x = 0; x < count; x++) {
            int32_t total = 0;
            for (int i = 0; i < INPUTS; i++)
                total += squares[x * INPUTS + i];
            distances[first + x] = total;
        }
    }
}

/* 1 at the limit and a half at the median good photo, which is `margin` below; never 0. */
static nsvm_real relative(const Head *head, int32_t score) {
    nsvm_real excess = (nsvm_real)(score - head->limit) / (nsvm_real)head->margin;
    return excess > 0 ? 1 + excess : 1 / (1 - excess);
}

void nsvm_inspect(Frame *frame) {
    const Head *head = &frame->model->head;
    const HeadState *state = &frame->head;
    int columns = state->columns, pitch = frame->levels->columns * INPUTS;
    for (int y = 0; y < state->rows; y++)
        measure_row(head, state->inputs + 2 * y * pitch, state->inputs + (2 * y + 1) * pitch,
                    (2 * y + 1) * head->rows / (2 * state->rows), columns,
                    state->scores + y * columns);
    /* In place: a score replaces the first of its four distances. It stays under 2^29. */
    int32_t highest = 0;
    for (int y = 0; y + 1 < state->rows; y++)
        for (int at = y * columns; at < (y + 1) * columns - 1; at++) {
            int32_t distance = 0, output = 0;
            UNROLL for (int k = 0; k < 4; k++) {
                distance += state->scores[at + k / 2 * columns + k % 2];
                output += state->outputs[(at + k / 2 * columns + k % 2) * FILTERS];
            }
            output = max_int(output, (3 * head->knee + output) >> 2);
            int32_t score = head->network_weight * output +
                            head->place_weight * (int32_t)sqrtf((float)distance);
            state->scores[at] = score;
            highest = score > highest ? score : highest;
        }

    nsvm_real anomaly = relative(head, highest), odds = anomaly * anomaly * anomaly * anomaly;
    int best = anomaly > 1 ? ANOMALOUS : GOOD;
    frame->scores[GOOD] = 1 - anomaly, frame->scores[ANOMALOUS] = anomaly - 1;
    frame->probabilities[GOOD] = 1 / (1 + odds);
    frame->probabilities[ANOMALOUS] = 1 - frame->probabilities[GOOD];
    const nsvm_real *least = frame->options.thresholds;
    frame->result.label = !least || frame->probabilities[best] >= least[best] ? best : -1;
    frame->result.nearest = best, frame->result.anomaly = anomaly;
}

/* How far each place is above three quarters of the limit. */
void nsvm_mark_anomalies(const Frame *frame) {
    const HeadState *state = &frame->head;
    float *value = frame->evidence;
    for (int y = 0; y <= state->rows; y++)
        for (int x = 0; x <= state->columns; x++, value++) {
            int at = clamp_int(y - 1, 0, state->rows - 2) * state->columns +
                     clamp_int(x - 1, 0, state->columns - 2);
            float excess = (float)relative(&frame->model->head, state->scores[at]) - 0.75f;
            *value = excess > 0 ? excess : 0;
        }
}
