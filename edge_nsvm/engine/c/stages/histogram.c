/* From maps of words to a sparse histogram. Each block is counted in a buffer that stays in the
 * cache, and only its filled bins are kept. */
#include "frame.h"

/* Position i of n lies in the region that holds its centre: (2i + 1) * regions / 2n. */
static int region_start(int region, int regions, int n) {
    return (2 * n * region + regions - 1) / (2 * regions);
}

/* The room that a block's filled bins can take. */
static int capacity_of(const Frame *frame, const Block *block) {
    return min_int(block_bins(block), positions_of(frame, block)) + COLLECT_LANES;
}

static void *reuse(Frame *frame, Arena *arena, uint64_t bytes) {
    return take(frame->spent.used + bytes <= frame->spent.size ? &frame->spent : arena, bytes);
}

void nsvm_lay_out_histogram(Frame *frame, Arena *arena) {
    const Blocks *blocks = &frame->model->blocks;
    int capacity = 0;
    for (const Block *block = blocks->blocks; block < blocks->blocks + blocks->count; block++) {
        frame->count_pitch = max_int(frame->count_pitch, round_up(block_bins(block), 16));
        capacity += capacity_of(frame, block);
    }
    frame->places = take(arena, blocks->count * sizeof *frame->places);
    frame->histogram.bins = reuse(frame, arena, (uint64_t)capacity * sizeof(uint32_t));
    frame->histogram.values = reuse(frame, arena, (uint64_t)capacity * sizeof(float));
    frame->counts = reuse(frame, arena,
                          (uint64_t)frame->count_pitch * sizeof(uint32_t) * frame->options.threads);
}

INLINE void count_region(const WordMap *map, int top, int bottom, int left, int right, int shift,
                         uint32_t *restrict counts) {
    /* Neighbours often share a word, and would wait for each other. Rows far apart seldom do. */
    int half = (bottom - top) / 2, width = right - left;
    const uint16_t *row = map->words + top * map->stride + left, *far = row + half * map->stride;
    for (int y = 0; y < half; y++, row += map->stride, far += map->stride)
        UNROLL_4 for (int x = 0; x < width; x++) {
            counts[row[x] >> shift]++;
            counts[far[x] >> shift]++;
        }
    for (int x = 0; (bottom - top) % 2 && x < width; x++)
        counts[far[x] >> shift]++;
}

static void count_block(void *data, int index, int worker) {
    Frame *frame = data;
    const Block *block = &frame->model->blocks.blocks[index];
    struct BlockPlace *place = &frame->places[index];
    uint32_t *all = frame->counts + worker * frame->count_pitch;
    int bins = round_up(block_bins(block), COLLECT_LANES);
    memset(all, 0, bins * sizeof *all);
    for (int m = 0; m < block->maps; m++) {
        const WordMap *map = &frame->maps[block->first_map + m];
        uint32_t *counts = all;
        for (int r = 0; r < block->rows; r++)
            for (int c = 0; c < block->columns; c++, counts += block->words) {
                int top = region_start(r, block->rows, map->rows);
                int bottom = region_start(r + 1, block->rows, map->rows);
                int left = region_start(c, block->columns, map->columns);
                int right = region_start(c + 1, block->columns, map->columns);
                if (block->shift)
                    count_region(map, top, bottom, left, right, block->shift, counts);
                else
                    count_region(map, top, bottom, left, right, 0, counts);
            }
    }
    /* On one thread the blocks come in order, so each can follow the last at once. */
    if (index && frame->options.threads == 1)
        place->start = place[-1].start + place[-1].found;
    float unit = frame->model->blocks.shares[index] / (float)positions_of(frame, block);
    place->found = frame->kernels->collect(all, bins, (uint32_t)place->first_bin, unit,
                                           frame->histogram.bins + place->start,
                                           frame->histogram.values + place->start);
}

void nsvm_histogram(Frame *frame) {
    Histogram *histogram = &frame->histogram;
    for (int i = 0, first_bin = 0, start = 0; i < frame->model->blocks.count; i++) {
        frame->places[i] = (struct BlockPlace){first_bin, start, 0};
        first_bin += block_bins(&frame->model->blocks.blocks[i]);
        start += capacity_of(frame, &frame->model->blocks.blocks[i]);
    }
    run_tasks(frame, count_block, frame->model->blocks.count);
    for (int i = 0; i < frame->model->blocks.count; i++) {
        struct BlockPlace *place = &frame->places[i];
        int from = place->start, to = place->start = histogram->count;
        if (from != to) {
            memmove(histogram->bins + to, histogram->bins + from, place->found * sizeof(uint32_t));
            memmove(histogram->values + to, histogram->values + from, place->found * sizeof(float));
        }
        histogram->count += place->found;
    }
}
