/* The heads' network: its inputs, a layer on 2 x 2 cells, dilated 3 x 3 layers, and the outputs. */
#include "frame.h"

enum { ROWS_PER_TASK = 8 };

static int layer_pitch(const HeadState *state) {
    return (state->columns + 2 * state->border) * FILTERS;
}

static size_t layer_bytes(const HeadState *state) {
    return (size_t)(state->rows + 2 * state->border) * layer_pitch(state);
}

void nsvm_lay_out_network(Frame *frame, Arena *arena) {
    const Network *network = &frame->model->head.network;
    HeadState *state = &frame->head;
    state->rows = frame->levels->rows / 2, state->columns = frame->levels->columns / 2;
    for (int i = 0; i < network->hidden; i++)
        state->border = max_int(state->border, network->dilations[i]);
    state->inputs = take(arena, (uint64_t)frame->levels->rows * frame->levels->columns * INPUTS);
    int blocks = output_blocks(network);
    state->outputs = take(arena, (uint64_t)blocks * state->rows * state->columns * FILTERS);
    uint64_t used = arena->used;
    for (int i = 0; network->outputs && i < 2; i++)
        state->layers[i] = take(arena, layer_bytes(state));
    arena->used = used;
}

/* In 256ths, what brings the picture's mean luma to the model's: from a half to 2. */
static int exposure_gain(const Frame *frame) {
    const Plane *luma = &frame->colour[0];
    int brightness = frame->model->head.brightness, total = 0;
    if (!brightness)
        return 256;
    for (int y = 0; y < luma->height; y++)
        for (int x = 0; x < luma->width; x++)
            total += luma->data[y * luma->stride + x];
    return clamp_int(256 * brightness / (16 * total / (luma->width * luma->height) + 1), 128, 512);
}

INLINE uint8_t held(int value) { return (uint8_t)clamp_int(value, 0, CELL_MAX); }

/* A cell's directions are square roots of the gradient, so they take the gain's root. */
VECTORISED static void scale_cells(uint8_t *cells, int count, int gain) {
    uint16_t root = (uint16_t)sqrtf((float)(256 * gain));
    for (int i = 0; i < count; i++)
        cells[i] = held((uint16_t)(cells[i] * root + 128) >> 8);
}

/* Half the luma, and half of blue's and red's difference from it, around 64. */
VECTORISED static void join_colour(const uint8_t *luma, const uint8_t *blue, const uint8_t *red,
                                   int planar, int gain, int count, uint32_t *restrict colours) {
    for (int x = 0; x < count; x++) {
        int b = planar ? (blue[x] - 128) * 227 >> 7 : blue[x] - luma[x];
        int r = planar ? (red[x] - 128) * 179 >> 7 : red[x] - luma[x];
        colours[x] = held(luma[x] * gain >> 9) | (uint32_t)held(64 + (b * gain >> 9)) << 8 |
                     (uint32_t)held(64 + (r * gain >> 9)) << 16;
    }
}

static void gather_inputs(Frame *frame) {
    enum { RUN = 64 };
    int columns = frame->levels->columns, gain = exposure_gain(frame);
    uint8_t *out = frame->head.inputs;
    for (int y = 0; y < frame->levels->rows; y++) {
        uint8_t *cells = frame->cells + y * frame->pitch * DIRECTIONS;
        const uint8_t *planes[3];
        for (int i = 0; i < 3; i++) {
            const Plane *plane = &frame->colour[frame->colour_count == 3 ? i : 0];
            planes[i] = plane->data + y * plane->stride;
        }
        if (gain != 256)
            scale_cells(cells, columns * DIRECTIONS, gain);
        for (int first = 0; first < columns; first += RUN) {
            uint32_t colours[RUN]; /* little-endian, as the model is */
            int count = min_int(RUN, columns - first);
            join_colour(planes[0] + first, planes[1] + first, planes[2] + first,
                        frame->image.count == 3, gain, count, colours);
            for (int x = 0; x < count; x++, out += INPUTS) {
                memcpy(out, cells + (first + x) * DIRECTIONS, DIRECTIONS);
                memcpy(out + DIRECTIONS, colours + x, 4);
            }
        }
    }
}

static uint8_t *hidden_row(const HeadState *state, int layer, int y) {
    return state->layers[layer % 2] + (y + state->border) * layer_pitch(state) +
           state->border * FILTERS;
}

static void convolve_rows(void *data, int task, int worker) {
    const Frame *frame = data;
    const Network *network = &frame->model->head.network;
    const HeadState *state = &frame->head;
    int layer = state->layer, block = layer - network->hidden - 1;
    int side = !layer ? 2 : block < 0 ? 3 : 1, step = layer ? FILTERS : INPUTS;
    int pitch = layer ? layer_pitch(state) : frame->levels->columns * INPUTS;
    int apart = side == 3 ? network->dilations[layer - 1] : 1, start = side == 3 ? -1 : 0;
    int32_t offsets[9 * FILTERS / 4];
    Filters filters = {offsets, 0, network->weights + weights_before(network, layer),
                       network->biases + layer * FILTERS, network->shifts[layer]};
    for (int tap = 0; tap < side * side; tap++)
        for (int byte = 0; byte < step; byte += 4)
            offsets[filters.groups++] =
                apart * ((start + tap / side) * pitch + (start + tap % side) * step) + byte;

    Convolve *convolve = frame->kernels->convolve;
    int first = task * ROWS_PER_TASK;
    for (int y = first; y < min_int(first + ROWS_PER_TASK, state->rows); y++) {
        const uint8_t *source = layer ? hidden_row(state, min_int(layer - 1, network->hidden), y)
                                      : state->inputs + 2 * y * pitch;
        int row = block * state->rows + y;
        uint8_t *target = block < 0 ? hidden_row(state, layer, y)
                                    : state->outputs + row * state->columns * FILTERS;
        convolve(source, layer ? FILTERS : 2 * INPUTS, state->columns, &filters, target);
    }
    (void)worker;
}

void nsvm_network(Frame *frame, const Picture *cells) {
    const Network *network = &frame->model->head.network;
    HeadState *state = &frame->head;
    if (cells)
        memcpy(state->inputs, cells->data, (size_t)cells->height * cells->width * INPUTS);
    else
        gather_inputs(frame);
    if (!network->outputs)
        return;
    memset(state->layers[0], 0, layer_bytes(state));
    memset(state->layers[1], 0, layer_bytes(state));
    for (state->layer = 0; state->layer <= network->hidden + output_blocks(network); state->layer++)
        run_tasks(frame, convolve_rows, (state->rows + ROWS_PER_TASK - 1) / ROWS_PER_TASK);
}
