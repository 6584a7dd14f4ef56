/* Cells: gradients by direction, pooled every 4 pixels, under a square root as in RootSIFT. */
#include "frame.h"

enum { ROWS_PER_TASK = 32 };

static int band_pitch(const Level *level) { return 4 * round_up(level->columns, 8) + 16; }

/* Each worker keeps two rows of sums. */
static int band_values(const Frame *frame) { return 2 * DIRECTIONS * band_pitch(frame->levels); }

void nsvm_lay_out_cells(Frame *frame, Arena *arena) {
    for (int i = 0; i < frame->model->features.level_count; i++) {
        frame->levels[i].top = frame->grid_rows;
        frame->grid_rows += frame->levels[i].rows;
    }
    /* An odd number of cache lines, so that a descriptor's rows do not share cache sets. */
    frame->pitch = round_up(frame->levels->columns, 8) | 8;
    frame->cells = take(arena, (uint64_t)frame->grid_rows * frame->pitch * DIRECTIONS);
    frame->bands = borrow(arena, band_values(frame) * sizeof(uint16_t) * frame->options.threads);
}

static int task_count(const Level *level) {
    return (level->rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
}

/* A cell pools 8 x 8 gradients with the triangle 1 3 5 7 7 5 3 1 each way, so a band of 4 pixel
 * rows ends one row of cells and starts the next. */
static void fill_cells(void *data, int task, int worker) {
    Frame *frame = data;
    const Level *level = frame->levels;
    for (; task >= task_count(level); level++)
        task -= task_count(level);
    int first = task * ROWS_PER_TASK, last = min_int(first + ROWS_PER_TASK, level->rows);
    int pitch = band_pitch(level);
    uint16_t *rising = frame->bands + worker * band_values(frame);
    uint16_t *pooled = rising + DIRECTIONS * pitch;
    for (int band = first; band <= last; band++) {
        frame->kernels->pool_band(level->luma.data + 4 * band * level->luma.stride,
                                  level->luma.stride, 4 * level->columns + 4, rising, pooled,
                                  pitch);
        if (band > first)
            frame->kernels->finish_cells(
                pooled, pitch, level->columns, frame->model->features.floor,
                frame->cells + (level->top + band - 1) * frame->pitch * DIRECTIONS);
    }
}

void nsvm_cells(Frame *frame) {
    int tasks = 0;
    for (int i = 0; i < frame->model->features.level_count; i++)
        tasks += task_count(&frame->levels[i]);
    run_tasks(frame, fill_cells, tasks);
}
