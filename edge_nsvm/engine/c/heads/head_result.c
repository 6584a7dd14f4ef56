/* What the two heads share after the network: their buffers, their result and their map. */
#include "frame.h"

void nsvm_lay_out_head(Frame *frame, const nsvm_zone *zone, Arena *arena) {
    static const nsvm_zone whole = {{{0, 0}, {1, 0}, {1, 1}, {0, 1}}};
    const Model *model = frame->model;
    frame->head.zone = zone ? *zone : whole;
    frame->scores = take(arena, model->class_count * sizeof(nsvm_real));
    frame->probabilities = take(arena, model->class_count * sizeof(nsvm_real));
    if (model->head.kind == NSVM_LOCATE)
        nsvm_lay_out_objects(frame, arena);
    else
        nsvm_lay_out_anomaly(frame, arena);
    frame->evidence =
        take(arena, (uint64_t)(frame->head.rows + 1) * (frame->head.columns + 1) * sizeof(float));
}

void nsvm_run_head(Frame *frame) {
    if (frame->model->head.kind == NSVM_LOCATE)
        nsvm_locate(frame);
    else
        nsvm_inspect(frame);
    frame->result.scores = frame->scores, frame->result.probabilities = frame->probabilities;
    frame->result.confidence = frame->probabilities[frame->result.nearest];
}

nsvm_map nsvm_explain_head(const Frame *frame, int class_index) {
    nsvm_map map = {frame->evidence, frame->head.rows + 1, frame->head.columns + 1};
    memset(frame->evidence, 0, (size_t)map.rows * map.columns * sizeof(float));
    if (frame->model->head.kind == NSVM_LOCATE)
        nsvm_mark_objects(frame);
    else if (class_index)
        nsvm_mark_anomalies(frame, &map);
    return map;
}
