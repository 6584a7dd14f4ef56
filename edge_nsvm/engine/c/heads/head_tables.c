/* Reads a head's tables. Every size that a frame will use is checked here. */
#include "heads.h"

static void read_network(Tensors *file, int outputs, Network *network) {
    int hidden = network->hidden = nsvm_tensor_count(file, "head.network.dilations", I32);
    if (!hidden)
        return;
    require(file, hidden <= MAX_HIDDEN && outputs >= 1 && outputs <= MAX_COUNTED);
    if (file->faulty)
        return;
    network->outputs = outputs;
    int layers = 1 + hidden + output_blocks(network);
    network->dilations = nsvm_tensor(file, "head.network.dilations", I32, hidden);
    network->shifts = nsvm_tensor(file, "head.network.shifts", I32, layers);
    network->weights =
        nsvm_tensor(file, "head.network.weights", I8, weights_before(network, layers));
    network->biases = nsvm_tensor(file, "head.network.biases", I32, layers * FILTERS);
    require_all(file, network->dilations, hidden, 1, MAX_DILATION);
    require_all(file, network->shifts, layers, 0, 24);
    /* A window's products add up to under 2^22. */
    require_all(file, network->biases, layers * FILTERS, -(1 << 30), 1 << 30);
}

static void read_locator(Tensors *file, Head *head) {
    int count = head->network.outputs;
    const int32_t *peaks = nsvm_tensor(file, "head.peaks", I32, 3 * count);
    for (int c = 0; !file->faulty && c < count; c++) {
        require_all(file, peaks + 3 * c, 1, 1, 128);
        require_all(file, peaks + 3 * c + 1, 2, 1, MAX_RADIUS);
    }
    head->peaks = (const Peak *)peaks;
    head->photo_pixels = nsvm_tensor_int(file, "head.photo_pixels", 0, 1 << 30);
    head->taught_zones = nsvm_tensor_int(file, "head.taught_zones", 0, 1);
    if (!nsvm_tensor_count(file, "head.units", I32))
        return;
    head->units = nsvm_tensor(file, "head.units", I32, count);
    require_all(file, head->units, count, 0, MAX_UNIT);
}

void nsvm_read_head(Tensors *file, int class_count, Head *head) {
    if (!nsvm_tensor_count(file, "head.kind", I32))
        return;
    head->kind = (nsvm_head)nsvm_tensor_int(file, "head.kind", NSVM_LOCATE, NSVM_ANOMALY);
    /* Beside the outputs, there is the class "nothing" or "good". */
    read_network(file, class_count - 1, &head->network);
    if (nsvm_tensor_count(file, "head.brightness", I32))
        head->brightness = nsvm_tensor_int(file, "head.brightness", 0, 1 << 12);
    if (file->faulty || !head->network.outputs)
        return;
    require(file, head->kind == NSVM_LOCATE || class_count == 2);
    if (head->kind == NSVM_LOCATE)
        read_locator(file, head);
    else
        nsvm_read_inspector(file, &head->inspector);
}
