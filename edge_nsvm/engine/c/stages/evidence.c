/* Where the evidence for a class lay. A kernel is a sum over bins, so each bin's term can be shared
 * among the positions counted in it. A position shows its part of the class's sum, less the mean of
 * the other classes' parts. */
#include "frame.h"

enum { BLUR_PASSES = 4 };

/* The outermost descriptors' centres lie 2 squares in from the view's edges. */
static int margin_of(const Frame *frame) { return frame->model->features.level_count ? 2 : 0; }

void nsvm_lay_out_evidence(Frame *frame, Arena *arena) {
    int rows = frame->maps->rows + 2 * margin_of(frame);
    int columns = frame->maps->columns + 2 * margin_of(frame);
    frame->evidence = borrow(arena, (uint64_t)rows * columns * sizeof(float));
}

/* For each unit of the bin's value. */
static float lead_of(const Machine *machine, uint32_t bin, float x, int class_index) {
    float own = 0, all = 0;
    for (int c = 0; c < machine->classes; c++) {
        float w = from_half(machine->weights[bin * machine->classes + c]) * machine->scales[c];
        float part = term(term_of(machine), x, w) / x;
        all += part;
        own = c == class_index ? part : own;
    }
    return own - (all - own) / (float)(machine->classes - 1);
}

/* Adds to each square of the first map the mean lead of this map's positions under it. */
static void spread(const Frame *frame, const Block *block, const WordMap *map, float weight,
                   float *inside, int stride) {
    int rows = frame->maps->rows, columns = frame->maps->columns;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            int top = y * map->rows / rows, left = x * map->columns / columns;
            int bottom = max_int(top + 1, (y + 1) * map->rows / rows);
            int right = max_int(left + 1, (x + 1) * map->columns / columns);
            int region = (2 * top + 1) * block->rows / (2 * map->rows) * block->columns +
                         (2 * left + 1) * block->columns / (2 * map->columns);
            const uint32_t *leads = frame->counts + region * block->words;
            float sum = 0, lead;
            for (int row = top; row < bottom; row++)
                for (int column = left; column < right; column++) {
                    int word = map->words[row * map->stride + column] >> block->shift;
                    memcpy(&lead, &leads[word], sizeof lead);
                    sum += lead;
                }
            inside[y * stride + x] += sum * weight / (float)((bottom - top) * (right - left));
        }
}

static void add_block(const Frame *frame, int index, int class_index, float *inside, int stride) {
    const Block *block = &frame->model->blocks.blocks[index];
    const struct BlockPlace *place = &frame->places[index];
    memset(frame->counts, 0, block_bins(block) * sizeof *frame->counts);
    for (int i = place->start; i < place->start + place->found; i++) {
        uint32_t bin = frame->histogram.bins[i];
        float lead = lead_of(&frame->model->machine, bin, frame->histogram.values[i], class_index);
        memcpy(&frame->counts[bin - (uint32_t)place->first_bin], &lead, sizeof lead);
    }
    float unit = frame->model->blocks.shares[index] / (float)positions_of(frame, block) /
                 (float)(frame->maps->rows * frame->maps->columns);
    for (int m = block->first_map; m < block->first_map + block->maps; m++) {
        const WordMap *map = &frame->maps[m];
        spread(frame, block, map, unit * (float)(map->rows * map->columns), inside, stride);
    }
}

/* 1 2 1 along one line, in place. */
static void blur(float *line, int count, int step) {
    float before = *line;
    for (int i = 0; i < count; i++, line += step) {
        float own = *line;
        *line = (before + 2 * own + (i + 1 < count ? line[step] : own)) / 4;
        before = own;
    }
}

nsvm_map nsvm_explain(const nsvm_result *result, int class_index) {
    const Frame *frame = (const Frame *)result;
    if (frame && frame->model->head.kind && class_index >= 0 &&
        class_index < frame->model->class_count)
        return nsvm_explain_head(frame, class_index);
    if (!frame || !frame->evidence || class_index < 0 ||
        class_index >= frame->model->machine.classes)
        return (nsvm_map){NULL, 0, 0};
    int margin = margin_of(frame), inner_rows = frame->maps->rows;
    int rows = inner_rows + 2 * margin, columns = frame->maps->columns + 2 * margin;
    float *values = frame->evidence, total = 0;
    memset(values, 0, (size_t)rows * columns * sizeof *values);
    for (int i = 0; i < frame->model->blocks.count; i++)
        add_block(frame, i, class_index, values + margin * columns + margin, columns);
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) {
            int row = clamp_int(y, margin, rows - margin - 1);
            total += values[y * columns + x] =
                values[row * columns + clamp_int(x, margin, columns - margin - 1)];
        }
    /* Common bins add much the same to every picture, and the bias takes that away again. */
    for (int i = 0; i < rows * columns; i++)
        values[i] -= total / (float)(rows * columns);
    for (int pass = 0; pass < BLUR_PASSES; pass++) {
        for (int y = 0; y < rows; y++)
            blur(values + y * columns, columns, 1);
        for (int x = 0; x < columns; x++)
            blur(values + x, rows, columns);
    }
    return (nsvm_map){values, rows, columns};
}
