/* The nSVM: a class's score is gain * (k(w, x) + bias). For the default kernel,
 * k(w, x) = exp(sum of 2 x w / (x + |w|) over the filled bins, over gamma). Looks add
 * further vectors, over the layout block. */
#include "frame.h"

enum { MAX_EXPONENT = 80 };

static int lanes_of(const Frame *frame) { return frame->model->machine.classes + SCORE_LANES; }

void nsvm_lay_out_scores(Frame *frame, Arena *arena) {
    int classes = frame->model->machine.classes;
    frame->scores = take(arena, classes * sizeof(nsvm_real));
    frame->probabilities = take(arena, classes * sizeof(nsvm_real));
    frame->scales = take(arena, lanes_of(frame) * sizeof(float));
    frame->sums = take(arena, SCORE_PARTS * lanes_of(frame) * sizeof(float));
}

/* The parts are fixed, so that floats add up in one order on any number of threads. */
static void score_part(void *data, int part, int worker) {
    (void)worker;
    Frame *frame = data;
    const Machine *machine = &frame->model->machine;
    const Histogram *histogram = &frame->histogram;
    int first = histogram->count * part / SCORE_PARTS;
    int count = histogram->count * (part + 1) / SCORE_PARTS - first;
    frame->kernels->score(term_of(machine), histogram->bins + first, histogram->values + first,
                          count, machine->weights, machine->classes, frame->scales,
                          frame->sums + part * lanes_of(frame));
}

static nsvm_real inverse_norm(const Histogram *histogram) {
    nsvm_real total = 0;
    for (int i = 0; i < histogram->count; i++)
        total += (nsvm_real)(histogram->values[i] * histogram->values[i]);
    return 1 / REAL(sqrt, total);
}

/* Returns the squared distance to the nearest. */
VECTORISED static int32_t add_looks(const Looks *looks, const uint8_t *layout, int classes,
                                    nsvm_real *restrict scores) {
    int32_t nearest = INT32_MAX;
    for (int c = 0; c < classes; c++)
        scores[c] = looks->word_share * scores[c] + (nsvm_real)looks->biases[c];
    for (int look = 0; look < looks->count; look++) {
        const uint8_t *vector = looks->vectors + look * LAYOUT_BINS;
        int32_t distance = 0;
        for (int i = 0; i < LAYOUT_BINS; i++) {
            int16_t gap = (int16_t)(layout[i] - vector[i]);
            distance += gap * gap;
        }
        nearest = distance < nearest ? distance : nearest;
        nsvm_real near = REAL(exp, -looks->gamma * (nsvm_real)distance);
        for (int c = 0; c < classes; c++)
            scores[c] += near * (nsvm_real)looks->weights[look * classes + c];
    }
    return nearest;
}

void nsvm_scores(Frame *frame) {
    const Machine *machine = &frame->model->machine;
    memcpy(frame->scales, machine->scales, machine->classes * sizeof(float));
    memset(frame->scales + machine->classes, 0, SCORE_LANES * sizeof(float));
    run_tasks(frame, score_part, SCORE_PARTS);
    nsvm_real factor = machine->kernel == RBF_EUCLIDEAN  ? inverse_norm(&frame->histogram)
                       : machine->kernel == INTERSECTION ? 1
                                                         : 2;
    for (int c = 0; c < machine->classes; c++) {
        float sum = frame->sums[c];
        for (int part = 1; part < SCORE_PARTS; part++)
            sum += frame->sums[part * lanes_of(frame) + c];
        nsvm_real value = (nsvm_real)sum * factor;
        if (machine->kernel == RBF_CHI2 || machine->kernel == RBF_EUCLIDEAN) {
            value /= machine->gamma;
            value = REAL(exp, value < MAX_EXPONENT ? value : MAX_EXPONENT);
        }
        frame->scores[c] = machine->gain * (value + nsvm_real_at(machine->biases, c));
    }
    if (frame->layout.bins)
        frame->layout.nearest =
            add_looks(&frame->model->looks, frame->layout.bins, machine->classes, frame->scores);
}

void nsvm_decide(Frame *frame, nsvm_real inverse_temperature) {
    int classes = frame->model->machine.classes, best = best_class(frame);
    nsvm_real *probabilities = frame->probabilities, total = 0;
    for (int c = 0; c < classes; c++)
        total += probabilities[c] =
            REAL(exp, inverse_temperature * (frame->scores[c] - frame->scores[best]));
    for (int c = 0; c < classes; c++)
        probabilities[c] /= total;
    const nsvm_real *thresholds = frame->options.thresholds;
    int sure = !thresholds || probabilities[best] >= thresholds[best];
    frame->result = (nsvm_result){.label = frame->familiar && !frame->withheld && sure ? best : -1,
                                  .nearest = best,
                                  .confidence = probabilities[best],
                                  .scores = frame->scores,
                                  .probabilities = probabilities};
}
