/* Cells: gradients by direction, pooled every 4 pixels, under a square root as in RootSIFT. */
#include "frame.h"

enum { ROWS_PER_TASK = 32 };

void nsvm_lay_out_cells(Frame *frame, Arena *arena) {
    for (int i = 0; i < frame->model->features.level_count; i++) {
        frame->levels[i].top = frame->grid_rows;
        frame->grid_rows += frame->levels[i].rows;
    }
    /* An odd number of cache lines, so that a descriptor's rows do not share cache sets. */
    frame->pitch = round_up(frame->levels->columns, 8) | 8;
    frame->cells = take(arena, (uint64_t)frame->grid_rows * frame->pitch * DIRECTIONS);
    frame->bands = borrow(arena, band_values(frame->levels) * sizeof(uint16_t) * frame->options.threads);
}

static int task_count(const Level *level) {
    return (level->rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK;
}

/* A cell pools 8 x 8 gradients with the triangle 1 3 5 7 7 5 3 1 each way, so a band of 4 pixel
 * rows ends one row of cells and starts the next. */
void nsvm_cell_rows(const Kernels *kernels, const Level *level, int floor, int first, int last,
                    uint16_t *bands, uint8_t *cells, int pitch) {
    int sums = band_pitch(level);
    uint16_t *rising = bands, *pooled = rising + DIRECTIONS * sums;
    for (int band = first; band <= last; band++) {
        kernels->pool_band(level->luma.data + 4 * band * level->luma.stride, level->luma.stride,
                           4 * level->columns + 4, rising, pooled, sums);
        if (band > first)
            kernels->finish_cells(pooled, sums, level->columns, floor,
                                  cells + (level->top + band - 1) * pitch * DIRECTIONS);
    }
}

static void fill_cells(void *data, int task, int worker) {
    Frame *frame = data;
    const Level *level = frame->levels;
    for (; task >= task_count(level); level++)
        task -= task_count(level);
    int first = task * ROWS_PER_TASK, last = min_int(first + ROWS_PER_TASK, level->rows);
    nsvm_cell_rows(frame->kernels, level, frame->model->features.floor, first, last,
                   frame->bands + worker * band_values(frame->levels), frame->cells, frame->pitch);
}

void nsvm_cells(Frame *frame) {
    int tasks = 0;
    for (int i = 0; i < frame->model->features.level_count; i++)
        tasks += task_count(&frame->levels[i]);
    run_tasks(frame, fill_cells, tasks);
}
