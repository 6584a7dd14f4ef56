/* Reads a model in place. Every size and index that a frame will use is checked here. Other
 * values are not: a wrong weight gives a wrong score, and nothing worse. */
#include "model.h"

typedef char the_model_fits_its_opaque_type[sizeof(Model) <= sizeof(nsvm_model) ? 1 : -1];

static void read_view(Tensors *file, View *view) {
    *view = (View){0, 0, {0, 0, (int64_t)1 << 62, (int64_t)1 << 62}};
    if (!nsvm_tensor_count(file, "view.edges", I64))
        return;
    view->quarter_turns = nsvm_tensor_int(file, "view.quarter_turns", 0, 3);
    view->flip = nsvm_tensor_int(file, "view.flip", 0, 1);
    const void *edges = nsvm_tensor(file, "view.edges", I64, 4);
    if (edges)
        memcpy(view->edges, edges, sizeof view->edges);
    for (int i = 0; i < 4; i++)
        require(file, view->edges[i] >= 0);
}

static void read_background(Tensors *file, Model *model) {
    if (nsvm_tensor_count(file, "reference", U8))
        model->reference = nsvm_tensor(file, "reference", U8, sizeof *model->reference);
    if (nsvm_tensor_count(file, "view.blank_greys", I32))
        model->blank_greys = nsvm_tensor(file, "view.blank_greys", I32, 2);
}

static void read_features(Tensors *file, Features *features) {
    int levels = features->level_count = nsvm_tensor_count(file, "features.scales", I32);
    if (!levels)
        return;
    require(file, levels <= MAX_LEVELS);
    const int32_t *scales = features->scales = nsvm_tensor(file, "features.scales", I32, levels);
    for (int i = 0; !file->faulty && i < levels; i++)
        require(file, scales[i] >= 50 && scales[i] <= scales[0] && scales[0] <= 1000);
    features->area = nsvm_tensor_int(file, "features.area", 32 * 32, 1024 * 1024);
    features->depth = nsvm_tensor_int(file, "features.depth", 2, 3);
    features->floor = nsvm_tensor_int(file, "features.floor", 0, 1024);
    features->lbp_step = nsvm_tensor_int(file, "features.lbp_step", 0, 16);
    features->cast_limit = nsvm_tensor_int(file, "features.cast_limit", 0, 64);

    if (!nsvm_tensor_count(file, "vocabulary.tree", I8))
        return;
    int nodes = nodes_above(features->depth), node_bytes = WIDE_NODE_BYTES;
    if (nsvm_tensor_count(file, "vocabulary.projection", I8)) {
        node_bytes = NODE_BYTES;
        features->projection = nsvm_tensor(file, "vocabulary.projection", I8, PROJECTION_BYTES);
        features->projection_biases =
            nsvm_tensor(file, "vocabulary.projection_biases", I16, COMPONENTS);
        features->tree_biases = nsvm_tensor(file, "vocabulary.tree_biases", I16, nodes * BRANCHES);
    }
    features->tree = nsvm_tensor(file, "vocabulary.tree", I8, nodes * node_bytes);
    /* Kernels read these four bytes at a time. */
    require(file, !(((uintptr_t)features->tree | (uintptr_t)features->projection) % 4));
}

static int words_of_map(const Features *features, int map) {
    static const int last[] = {BRANCHES * COLOURS, CONTRASTS * COLOURS, TONES * CHROMAS, 256};
    int levels = features->level_count;
    return map < levels       ? 1 << 4 * features->depth
           : map < 2 * levels ? BRANCHES * BRANCHES * 4
                              : last[map - 2 * levels];
}

static int within(int32_t value, int low, int high) { return value >= low && value <= high; }

static void read_blocks(Tensors *file, const Features *features, Blocks *blocks) {
    int count = blocks->count = nsvm_tensor_count(file, "blocks.shares", F32);
    if (!count)
        return;
    require(file, count <= MAX_BLOCKS && (features->tree || !features->level_count));
    blocks->shares = nsvm_tensor(file, "blocks.shares", F32, count);
    blocks->blocks = nsvm_tensor(file, "blocks.layout", I32, (int64_t)count * 6);
    int maps = features->level_count && !file->faulty ? map_count(features) : MAX_MAPS;
    for (int i = 0; !file->faulty && i < count; i++) {
        const Block *block = &blocks->blocks[i];
        require(file, within(block->first_map, 0, maps) &&
                          within(block->maps, 1, maps - block->first_map) &&
                          within(block->shift, 0, 12) && within(block->words, 1, 1 << 16) &&
                          within(block->rows, 1, MAX_GRID) && within(block->columns, 1, MAX_GRID));
        for (int m = 0; !file->faulty && features->level_count && m < block->maps; m++) {
            int largest = words_of_map(features, block->first_map + m) - 1;
            require(file, largest >> block->shift < block->words);
        }
        blocks->bins += file->faulty ? 0 : block_bins(block);
    }
    require(file, blocks->bins <= MAX_BINS);
}

static void read_machine(Tensors *file, int bins, Machine *machine) {
    int classes = machine->classes = nsvm_tensor_count(file, "machine.scales", F32);
    if (!classes)
        return;
    require(file, bins && within(classes, 2, MAX_CLASSES));
    machine->kernel = (Kernel)nsvm_tensor_int(file, "machine.kernel", RBF_CHI2, RBF_EUCLIDEAN);
    machine->weights = nsvm_tensor(file, "machine.weights", F16, (int64_t)bins * classes);
    machine->scales = nsvm_tensor(file, "machine.scales", F32, classes);
    machine->biases = nsvm_tensor(file, "machine.biases", F64, classes);
    machine->gamma = nsvm_tensor_real(file, "machine.gamma");
    machine->gain = nsvm_tensor_real(file, "machine.gain");
    machine->inverse_temperature = nsvm_tensor_real(file, "machine.sharpness");
    if (!file->faulty) {
        const uint8_t *end = (const uint8_t *)(machine->weights + bins * classes);
        require(file, file->data + file->data_size - end >= 2 * SCORE_LANES);
    }
}

static void read_looks(Tensors *file, int classes, Looks *looks) {
    int count = looks->count = nsvm_tensor_count(file, "looks.vectors", U8) / LAYOUT_BINS;
    require(file, count <= MAX_LOOKS);
    if (!count || file->faulty)
        return;
    looks->vectors = nsvm_tensor(file, "looks.vectors", U8, count * LAYOUT_BINS);
    if (!classes)
        return;
    looks->weights = nsvm_tensor(file, "looks.weights", F32, count * classes);
    looks->biases = nsvm_tensor(file, "looks.biases", F32, classes);
    looks->gamma = nsvm_tensor_real(file, "looks.gamma");
    looks->word_share = nsvm_tensor_real(file, "looks.word_share");
}

static void read_known(Tensors *file, int bins, Known *known) {
    int slots = known->slot_count = nsvm_tensor_count(file, "known.centre", F32);
    if (!slots)
        return;
    int axes = known->axis_count = nsvm_tensor_count(file, "known.shrink", F32);
    int prototypes = known->prototype_count = nsvm_tensor_count(file, "known.reaches", F32);
    require(file,
            bins && slots <= 65535 && within(axes, 1, MAX_AXES) && within(prototypes, 1, 65535));
    known->slots = nsvm_tensor(file, "known.slots", U16, bins);
    known->gains = nsvm_tensor(file, "known.gains", F32, slots);
    known->centre = nsvm_tensor(file, "known.centre", F32, slots);
    if (nsvm_tensor_count(file, "known.strangeness", F32))
        known->outlier_axis = nsvm_tensor(file, "known.strangeness", F32, slots);
    known->axes = nsvm_tensor(file, "known.axes", F32, (int64_t)slots * axes);
    known->shrink = nsvm_tensor(file, "known.shrink", F32, axes);
    known->points = nsvm_tensor(file, "known.points", F32, (int64_t)axes * prototypes);
    known->residuals = nsvm_tensor(file, "known.residuals", F32, prototypes);
    known->reaches = nsvm_tensor(file, "known.reaches", F32, prototypes);
    known->limits = nsvm_tensor(file, "known.limits", F32, LIMITS);
    known->least_detail = nsvm_tensor_int(file, "known.least_detail", -(1 << 30), 1 << 30);
    known->score_weight = nsvm_tensor_real(file, "known.score_weight");
    if (nsvm_tensor_count(file, "known.leads", F32))
        known->leads = nsvm_tensor(file, "known.leads", F32, LIMITS);
}

static void read_names(Tensors *file, Model *model) {
    int size = nsvm_tensor_count(file, "classes", U8);
    model->names = size ? nsvm_tensor(file, "classes", U8, size) : NULL;
    for (int i = 0; i < size; i++)
        model->class_count += !model->names[i];
}

static nsvm_status read_parts(Tensors *file, Model *model, const void *bytes, size_t size) {
    memset(model, 0, sizeof *model);
    if ((uintptr_t)bytes % 8)
        return NSVM_MISALIGNED;
    if (!nsvm_tensors_open(file, bytes, size))
        return NSVM_BAD_MODEL;
    nsvm_tensor_int(file, "format_version", FORMAT_VERSION, FORMAT_VERSION);
    if (file->faulty)
        return nsvm_tensor_count(file, "machine.scales", F32) ? NSVM_OTHER_FORMAT : NSVM_BAD_MODEL;
    read_names(file, model);
    read_view(file, &model->view);
    read_background(file, model);
    read_features(file, &model->features);
    read_blocks(file, &model->features, &model->blocks);
    read_machine(file, model->blocks.bins, &model->machine);
    read_looks(file, model->machine.classes, &model->looks);
    read_known(file, model->blocks.bins, &model->known);
    nsvm_read_head(file, model->class_count, &model->head);
    require(file, !model->head.kind || (model->features.level_count == 1 && !model->features.tree &&
                                        !model->blocks.count));
    require(file, !model->head.kind || !model->looks.count);
    return file->faulty ? NSVM_BAD_MODEL : NSVM_OK;
}

nsvm_status nsvm_open_parts(Model *model, const void *bytes, size_t size) {
    Tensors file;
    return read_parts(&file, model, bytes, size);
}

nsvm_status nsvm_open(nsvm_model *opaque, const void *bytes, size_t size) {
    Tensors file;
    Model *model = (Model *)opaque;
    nsvm_status status = read_parts(&file, model, bytes, size);
    if (!status && !model->head.network.outputs &&
        (!model->known.slot_count || !model->machine.classes ||
         model->class_count != model->machine.classes))
        status = NSVM_BAD_MODEL;
    if (!status &&
        (!model->features.level_count || nsvm_tensor_count(&file, "backbone.weights", F32)))
        status = NSVM_NEEDS_PYTHON;
    if (status)
        memset(model, 0, sizeof *model);
    return status;
}

int nsvm_class_count(const nsvm_model *model) { return ((const Model *)model)->class_count; }

nsvm_head nsvm_model_head(const nsvm_model *model) { return ((const Model *)model)->head.kind; }

const nsvm_reference *nsvm_model_reference(const nsvm_model *model) {
    return ((const Model *)model)->reference;
}

const char *nsvm_class_name(const nsvm_model *opaque, int index) {
    const Model *model = (const Model *)opaque;
    if (index < 0 || index >= model->class_count)
        return NULL;
    const char *name = model->names;
    while (index--)
        name += strlen(name) + 1;
    return name;
}
