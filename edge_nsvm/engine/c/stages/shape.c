/* Shape words: each descriptor's leaf in the vocabulary tree.
 *
 * Each 2 x 2 block of cells is projected once to 8 values, and a descriptor is the four blocks
 * that tile its 4 x 4 cells. In a model without a projection it is those cells themselves. Either
 * way it is read in place. Descriptors are sorted by child on the way down, so a frame reads each
 * node once. */
#include "frame.h"

enum { ROOT_TASK = 1024, ROWS_PER_TASK = 32, GROUP = 4 };

void nsvm_lay_out_shape(Frame *frame, Arena *arena) {
    const Features *features = &frame->model->features;
    uint64_t grid = (uint64_t)frame->grid_rows * frame->pitch;
    if (features->projection)
        frame->projected = take(arena, grid * COMPONENTS);
    frame->shape = take(arena, grid * sizeof *frame->shape);
    for (int i = 0; i < features->level_count; i++) {
        WordMap map = frame->maps[frame->map_count++] =
            level_map(frame, frame->shape, &frame->levels[i]);
        frame->descriptors += map.rows * map.columns;
    }
    uint64_t used = arena->used;
    for (int side = 0; side < 2; side++)
        frame->sorted[side] = take(arena, (uint64_t)frame->descriptors * sizeof(int32_t));
    frame->children = take(arena, frame->descriptors);
    arena->used = used;
}

static void project_rows(void *data, int task, int worker) {
    (void)worker;
    Frame *frame = data;
    const Features *features = &frame->model->features;
    ptrdiff_t stride = frame->pitch * DIRECTIONS;
    for (const Level *level = frame->levels; level < frame->levels + features->level_count;
         level++) {
        int last = min_int((task + 1) * ROWS_PER_TASK, level->top + level->rows - 1);
        for (int y = max_int(task * ROWS_PER_TASK, level->top); y < last; y++)
            frame->kernels->project(frame->cells + y * stride, stride, level->columns - 1,
                                    features->projection, features->projection_biases,
                                    frame->projected + y * stride);
    }
}

/* For models of formats 1 and 2: as the kernel `descend`, but for the 4 x 4 cells at each offset,
 * with whole sums. The first of equals wins. */
static void descend_wide(const uint8_t *cells, ptrdiff_t stride, const int32_t *offsets, int count,
                         const int8_t *node, uint8_t *children) {
    for (int i = 0; i < count; i++) {
        const int8_t *centroids = node;
        int dots[BRANCHES] = {0}, best = 0;
        for (int group = 0; group < 32; group++) {
            const uint8_t *v = cells + offsets[i] + group / 8 * stride + group % 8 * 4;
            for (int child = 0; child < BRANCHES; child++, centroids += 4)
                dots[child] += v[0] * centroids[0] + v[1] * centroids[1] + v[2] * centroids[2] +
                               v[3] * centroids[3];
        }
        for (int child = 1; child < BRANCHES; child++)
            if (dots[child] > dots[best])
                best = child;
        children[i] = (uint8_t)best;
    }
}

static void choose_groups(const Frame *frame, int node, const int32_t *offsets, int count,
                          uint8_t *children) {
    const Features *features = &frame->model->features;
    ptrdiff_t stride = frame->pitch * DIRECTIONS;
    if (features->projection)
        frame->kernels->descend(frame->projected, stride, offsets, count,
                                features->tree + node * NODE_BYTES,
                                features->tree_biases + node * BRANCHES, children);
    else
        descend_wide(frame->cells, stride, offsets, count, features->tree + node * WIDE_NODE_BYTES,
                     children);
}

static void choose_children(const Frame *frame, int node, const int32_t *offsets, int count,
                            uint8_t *children) {
    if (count >= GROUP) {
        choose_groups(frame, node, offsets, count, children);
        return;
    }
    int32_t padded[GROUP];
    uint8_t chosen[GROUP];
    EACH_OF_4(i, padded[i] = offsets[min_int(i, count - 1)])
    choose_groups(frame, node, padded, GROUP, chosen);
    EACH_OF_4(i, children[min_int(i, count - 1)] = chosen[i])
}

/* Neighbours mostly go to the same child, and would each wait for the last one's count. So the
 * two halves are counted and placed side by side. */
static void sort_by_child(const int32_t *restrict offsets, const uint8_t *restrict children,
                          int count, int32_t *restrict sorted, int starts[BRANCHES + 1]) {
    int sizes[2][BRANCHES] = {{0}};
    int32_t *next[2][BRANCHES];
    ptrdiff_t half = count / 2;
    UNROLL_4 for (ptrdiff_t i = 0; i < half; i++) {
        sizes[0][children[i]]++;
        sizes[1][children[half + i]]++;
    }
    if (count % 2)
        sizes[1][children[count - 1]]++;
    starts[0] = 0;
    for (int child = 0; child < BRANCHES; child++) {
        next[0][child] = sorted + starts[child];
        next[1][child] = next[0][child] + sizes[0][child];
        starts[child + 1] = starts[child] + sizes[0][child] + sizes[1][child];
    }
    UNROLL_4 for (ptrdiff_t i = 0; i < half; i++) {
        *next[0][children[i]]++ = offsets[i];
        *next[1][children[half + i]]++ = offsets[half + i];
    }
    if (count % 2)
        *next[1][children[count - 1]] = offsets[count - 1];
}

/* Takes `count` of sorted[level % 2], from `first` on, from `word` at `level` to the leaves. */
static void descend(Frame *frame, int level, int word, int first, int count) {
    const int32_t *offsets = frame->sorted[level % 2] + first;
    uint8_t *children = frame->children + first;
    choose_children(frame, nodes_above(level) + word, offsets, count, children);
    if (level + 1 == frame->model->features.depth) {
        uint16_t *restrict shape = frame->shape;
        UNROLL_4 for (int i = 0; i < count; i++) shape[(uint32_t)offsets[i] / DIRECTIONS] =
            (uint16_t)(word * BRANCHES + children[i]);
        return;
    }
    int starts[BRANCHES + 1];
    sort_by_child(offsets, children, count, frame->sorted[(level + 1) % 2] + first, starts);
    for (int child = 0; child < BRANCHES; child++)
        if (starts[child + 1] > starts[child])
            descend(frame, level + 1, word * BRANCHES + child, first + starts[child],
                    starts[child + 1] - starts[child]);
}

static void descend_root(void *data, int task, int worker) {
    (void)worker;
    Frame *frame = data;
    int first = task * ROOT_TASK;
    choose_children(frame, 0, frame->sorted[0] + first,
                    min_int(ROOT_TASK, frame->descriptors - first), frame->children + first);
}

static void descend_branch(void *data, int branch, int worker) {
    (void)worker;
    Frame *frame = data;
    const int *starts = frame->branch_starts + branch;
    if (starts[1] > starts[0])
        descend(frame, 1, branch, starts[0], starts[1] - starts[0]);
}

VECTORISED static void list_descriptors(const Level *levels, int count, int pitch,
                                        int32_t *restrict offsets) {
    for (const Level *level = levels; level < levels + count; level++)
        for (int y = level->top; y < level->top + level->rows - 3; y++)
            for (int x = 0; x < level->columns - 3; x++)
                *offsets++ = (y * pitch + x) * DIRECTIONS;
}

void nsvm_shape_words(Frame *frame) {
    if (frame->projected)
        run_tasks(frame, project_rows, (frame->grid_rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK);
    list_descriptors(frame->levels, frame->model->features.level_count, frame->pitch,
                     frame->sorted[0]);
    run_tasks(frame, descend_root, (frame->descriptors + ROOT_TASK - 1) / ROOT_TASK);
    sort_by_child(frame->sorted[0], frame->children, frame->descriptors, frame->sorted[1],
                  frame->branch_starts);
    run_tasks(frame, descend_branch, BRANCHES);
}
