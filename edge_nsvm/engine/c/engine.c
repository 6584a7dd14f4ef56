/* The flow of a frame: lay out the arena, then run the stages. */
#include "engine.h"

#include "gate.h"
#include "scene.h"

/* The zone to look at, if any. A crop that the pose moves becomes one. */
static const nsvm_zone *follow_pose(Frame *frame, const nsvm_zone *zone) {
    const View whole = {frame->model->view.quarter_turns,
                        frame->model->view.flip,
                        {0, 0, (int64_t)1 << 62, (int64_t)1 << 62}};
    Pose pose;
    frame->view = frame->model->view;
    if (!frame->options.pose || !nsvm_read_pose(frame->options.pose, &pose) ||
        (!zone && !memcmp(whole.edges, frame->view.edges, sizeof whole.edges)))
        return zone;
    frame->zone = zone ? *zone : nsvm_crop_zone(&frame->view);
    frame->withheld = !nsvm_move_zone(frame->options.pose, &frame->zone);
    if (!zone && !frame->withheld)
        frame->view = whole;
    return frame->withheld ? zone : &frame->zone;
}

static int is_covered(const Frame *frame, const Input *input) {
    const int32_t *taught = input->zone ? NULL : frame->model->blank_greys;
    int grey;
    return !frame->options.judge_blank && (input->zone || taught) &&
           nsvm_is_blank(input->image->planes, &grey) &&
           !(taught && (grey = full_luma(input->image, grey)) >= taught[0] && grey <= taught[1]);
}

static nsvm_status lay_out_words(Frame *frame, const Input *input, Arena *arena) {
    frame->source = *input->image;
    const nsvm_zone *zone = follow_pose(frame, input->zone);
    ZoneKind kind = nsvm_enter_zone(&frame->source, zone, &frame->quad);
    if (kind == ZONE_FAULTY)
        return NSVM_BAD_ZONE;
    /* The pyramid's planes come first and stay, but their sizes follow from the warped picture. */
    Arena nowhere = {0};
    frame->image = kind == ZONE_TO_WARP ? nsvm_lay_out_warp(&frame->source, &frame->quad, &nowhere)
                                        : frame->source;
    nsvm_apply_view(&frame->image, &frame->view);
    nsvm_lay_out_alignment(frame, &nowhere);
    int looks = frame->model->looks.count;
    frame->layout.bins = looks ? take(arena, LAYOUT_BINS) : NULL;
    uint64_t first = arena->used;
    nsvm_lay_out_pyramid(frame, arena);
    if (looks)
        nsvm_lay_out_layout(frame, arena);

    uint64_t after_pyramid = arena->used;
    frame->image = frame->source;
    if (kind == ZONE_TO_WARP)
        frame->image = frame->warped = nsvm_lay_out_warp(&frame->source, &frame->quad, arena);
    nsvm_apply_view(&frame->image, &frame->view);
    nsvm_lay_out_alignment(frame, arena);
    nsvm_lay_out_strips(frame, arena);
    arena->used = after_pyramid;

    nsvm_lay_out_cells(frame, arena);
    if (frame->model->features.tree) {
        frame->spent =
            (Arena){arena->used <= arena->size ? arena->start : NULL, arena->used, first, 0};
        nsvm_lay_out_shape(frame, arena);
        nsvm_lay_out_appearance(frame, arena);
    }
    if (frame->model->head.kind)
        nsvm_lay_out_network(frame, arena);
    if (frame->model->head.network.outputs)
        nsvm_lay_out_head(frame, zone, arena);
    return NSVM_OK;
}

static void lay_out_kept_cells(Frame *frame, const Picture *cells, Arena *arena) {
    Level *level = frame->levels;
    level->rows = cells->height, level->columns = cells->width;
    level->luma.height = 4 * level->rows + 6, level->luma.width = 4 * level->columns + 6;
    frame->view = frame->model->view;
    nsvm_lay_out_network(frame, arena);
    nsvm_lay_out_head(frame, NULL, arena);
}

static nsvm_status lay_out(Frame *frame, const Input *input, Arena *arena) {
    const Model *model = frame->model;
    if (input->image) {
        nsvm_status status =
            model->features.level_count ? lay_out_words(frame, input, arena) : NSVM_BAD_MODEL;
        if (status)
            return status;
    } else if (input->cells) {
        lay_out_kept_cells(frame, input->cells, arena);
    } else if (input->maps) {
        memcpy(frame->maps, input->maps, input->map_count * sizeof *frame->maps);
        frame->map_count = input->map_count, frame->detail = input->detail;
    }
    if (input->histogram)
        frame->histogram = *input->histogram;
    else if (model->blocks.count)
        nsvm_lay_out_histogram(frame, arena);
    if (model->machine.classes)
        nsvm_lay_out_scores(frame, arena);
    if (model->known.slot_count)
        nsvm_lay_out_unknown(frame, arena);
    if (model->machine.classes && !input->histogram)
        nsvm_lay_out_evidence(frame, arena);
    return NSVM_OK;
}

static void lap(const Frame *frame, nsvm_stage stage) {
    if (frame->options.lap)
        frame->options.lap(frame->options.context, stage);
}

static void run_stages(Frame *frame, const Input *input) {
    const Model *model = frame->model;
    if (input->image) {
        if (frame->warped.count)
            nsvm_warp(&frame->source, &frame->quad, &frame->warped);
        nsvm_align(frame);
        nsvm_pyramid(frame);
        lap(frame, NSVM_PYRAMID);
        if (frame->layout.bins)
            nsvm_layout(frame);
        nsvm_cells(frame);
        lap(frame, NSVM_CELLS);
    }
    if (frame->head.inputs) {
        nsvm_network(frame, input->cells);
        lap(frame, NSVM_SCORE);
    }
    if (frame->head.layers[0]) {
        nsvm_run_head(frame);
        lap(frame, NSVM_DECISION);
    }
    if (frame->shape) {
        nsvm_shape_words(frame);
        nsvm_appearance_words(frame);
        lap(frame, NSVM_WORDS);
    }
    if (model->blocks.count && !input->histogram) {
        nsvm_histogram(frame);
        lap(frame, NSVM_HISTOGRAM);
    }
    if (model->machine.classes) {
        nsvm_scores(frame);
        lap(frame, NSVM_SCORE);
    }
    if (model->known.slot_count)
        nsvm_recognise(frame);
    if (model->machine.classes) {
        nsvm_decide(frame, model->machine.inverse_temperature);
        lap(frame, NSVM_DECISION);
    }
    if (input->image && (frame->withheld |= is_covered(frame, input))) {
        nsvm_result *result = &frame->result;
        result->label = -1, result->object_count = 0;
        if (result->counts)
            memset(frame->head.counts, 0, model->class_count * sizeof *result->counts);
    }
}

/* Takes the zone out of `input` where it is counted in the whole picture. */
static nsvm_status prepare(Frame *frame, const Model *model, const nsvm_options *options,
                           Input *input, Arena *arena) {
    memset(frame, 0, sizeof *frame);
    frame->model = model, frame->kernels = nsvm_kernels(options->kernels);
    frame->options = *options;
    HeadState *head = &frame->head;
    if (input->image)
        head->pixels = (float)input->image->planes->width * (float)input->image->planes->height;
    if (input->zone && nsvm_counts_in_frame(&model->head, head->pixels, input->zone))
        input->zone = NULL;
    if (input->zone)
        head->zoned = 1, head->asked = *input->zone;
    return lay_out(frame, input, arena);
}

/* For an arena too small even for the Frame. Apart, so that no stage has this one on its stack. */
OUT_OF_LINE nsvm_status measure(const Model *model, const nsvm_options *options, Input *input,
                                Arena *arena) {
    Frame frame;
    return prepare(&frame, model, options, input, arena);
}

nsvm_status nsvm_run(const Model *model, const Input *input, const nsvm_options *given,
                     void *memory, size_t size, uint64_t *need, Frame **result) {
    nsvm_options options = given ? *given : nsvm_default_options();
    options.threads = options.run ? options.threads : 1;
    if (!nsvm_kernels(options.kernels) || options.threads < 1 || options.threads > MAX_THREADS ||
        !(options.unknown >= 0 && 2 * options.unknown <= 1))
        return NSVM_BAD_OPTIONS;

    /* The same size is needed wherever the arena starts. */
    Arena arena = {0};
    if (memory && size >= CACHE_LINE) {
        arena.start =
            (uint8_t *)memory + (CACHE_LINE - (uintptr_t)memory % CACHE_LINE) % CACHE_LINE;
        arena.size = size - CACHE_LINE;
    }
    Frame *frame = take(&arena, sizeof *frame);
    Input looked = *input;
    nsvm_status status = frame ? prepare(frame, model, &options, &looked, &arena)
                               : measure(model, &options, &looked, &arena);
    *need = arena.peak + CACHE_LINE;
    if (status || arena.peak > arena.size)
        return status ? status : NSVM_SMALL_ARENA;
    run_stages(frame, &looked);
    frame->head.unseen = frame->withheld;
    if (looked.zone != input->zone)
        nsvm_recount(&frame->result, (const float *)input->zone->corners, 4);
    *result = frame;
    return NSVM_OK;
}

size_t nsvm_arena_size(const nsvm_model *model, const nsvm_picture *picture, const nsvm_zone *zone,
                       const nsvm_options *options) {
    Image image;
    Input input = {.image = &image, .zone = zone};
    uint64_t need;
    Frame *frame;
    if (!nsvm_image_of(&image, picture) ||
        nsvm_run((const Model *)model, &input, options, NULL, 0, &need, &frame) != NSVM_SMALL_ARENA)
        return 0;
    return (size_t)need == need ? (size_t)need : 0;
}

nsvm_status nsvm_classify(const nsvm_model *model, const nsvm_picture *picture,
                          const nsvm_zone *zone, const nsvm_options *options, void *arena,
                          size_t arena_size, const nsvm_result **result) {
    Image image;
    Input input = {.image = &image, .zone = zone};
    uint64_t need;
    Frame *frame = NULL;
    nsvm_status status =
        nsvm_image_of(&image, picture) && picture->planes[0]
            ? nsvm_run((const Model *)model, &input, options, arena, arena_size, &need, &frame)
            : NSVM_BAD_PICTURE;
    *result = frame ? &frame->result : NULL;
    return status;
}

int nsvm_gate_passes(nsvm_gate *gate, const nsvm_model *model, const nsvm_picture *picture,
                     const nsvm_zone *zone, int threshold) {
    Image image;
    return !nsvm_image_of(&image, picture) || !picture->planes[0] ||
           nsvm_gate_image(gate, image, zone, &((const Model *)model)->view, threshold);
}

nsvm_options nsvm_default_options(void) {
    return (nsvm_options){.unknown = (nsvm_real)3 / 100, .threads = 1};
}

const char *nsvm_kernels_name(int index) {
    const Kernels *kernels = nsvm_kernels(index);
    return kernels ? kernels->name : NULL;
}

const char *nsvm_status_text(nsvm_status status) {
    static const char *const texts[] = {
        [NSVM_OK] = "there is no fault",
        [NSVM_BAD_MODEL] = "not an edge-nsvm model, or a truncated or damaged one",
        [NSVM_OTHER_FORMAT] =
            "the model has another format than this engine reads: export it again",
        [NSVM_NEEDS_PYTHON] = "a model with a backbone or the paper profile runs only in Python",
        [NSVM_MISALIGNED] = "the model must lie at a multiple of 8 bytes in memory",
        [NSVM_BAD_PICTURE] = "the picture has no pixels, an unknown format or an impossible size",
        [NSVM_BAD_ZONE] = "a zone's corners must lie in the picture, and go clockwise with no dent",
        [NSVM_BAD_OPTIONS] = "the share of unknown pictures, the kernels or the threads are wrong",
        [NSVM_SMALL_ARENA] = "the arena is smaller than nsvm_arena_size asks"};
    return (unsigned)status <= NSVM_SMALL_ARENA ? texts[status] : "an unknown fault";
}
