/* Reads the anomaly head's tables. Knees and weights are held so that a score stays under 2^30. */
#include "heads.h"

enum { MAX_PLACES = 1024, MAX_LOOKS = 256, MAX_DISMISSALS = 1024, MAX_KNEE = 4095 };
enum { MAX_WEIGHT = 1 << 16, WHITE = WHITE_BLOCKS * FILTERS };

static Weighing read_term(Tensors *file, const char *knee, const char *weight) {
    return (Weighing){nsvm_tensor_int(file, knee, 0, MAX_KNEE),
                      nsvm_tensor_int(file, weight, 0, MAX_WEIGHT)};
}

static void read_gaussians(Tensors *file, Inspector *head) {
    int count = head->gaussian_count = nsvm_tensor_count(file, "head.gaussians.terms", I32) / 6;
    require(file, count <= 3);
    if (!count || file->faulty)
        return;
    head->gaussians = nsvm_tensor(file, "head.gaussians.terms", I32, 6 * count);
    head->whitening = nsvm_tensor(file, "head.gaussians.weights", I8, count * WHITE * 4 * INPUTS);
    head->centres = nsvm_tensor(file, "head.gaussians.biases", I32, count * WHITE);
    head->trust = nsvm_tensor(file, "head.gaussians.gains", U8, count * head->rows * head->columns);
    require_all(file, head->centres, count * WHITE, -(1 << 30), 1 << 30);
    for (int i = 0; !file->faulty && i < count; i++) {
        const Gaussian *own = &head->gaussians[i];
        require(file, own->height == 1 || own->height == 2 || own->height == 4);
        require_all(file, &own->term.knee, 1, 0, MAX_KNEE / 4);
        require_all(file, &own->term.weight, 1, 0, MAX_WEIGHT);
        require_all(file, own->shifts, WHITE_BLOCKS, 0, 24);
    }
}

static void read_dismissals(Tensors *file, Inspector *head) {
    int count = head->dismissal_count = nsvm_tensor_count(file, "head.dismissed.terms", I32) / 3;
    require(file, count <= MAX_DISMISSALS);
    if (!count || file->faulty)
        return;
    const int32_t *terms = nsvm_tensor(file, "head.dismissed.terms", I32, 3 * count);
    for (int i = 0; !file->faulty && i < count; i++)
        require_all(file, terms + 3 * i, 2, 0, 0xffff);
    head->dismissals = (const Dismissal *)terms;
    head->dismissed = nsvm_tensor(file, "head.dismissed.cells", U8,
                                  count * DISMISSED_CELLS * DISMISSED_CELLS * INPUTS);
    head->ceilings = nsvm_tensor(file, "head.dismissed.ceilings", I32,
                                 count * DISMISSED_PLACES * DISMISSED_PLACES);
}

static void read_alignment(Tensors *file, Alignment *own) {
    if (!nsvm_tensor_count(file, "head.alignment.width", I32))
        return;
    own->threshold = nsvm_tensor_int(file, "head.alignment.threshold", 0, 255);
    own->turns = nsvm_tensor_int(file, "head.alignment.turns", 0, 1);
    own->left = nsvm_tensor_int(file, "head.alignment.left", -8192, 8192);
    own->top = nsvm_tensor_int(file, "head.alignment.top", -8192, 8192);
    own->width = nsvm_tensor_int(file, "head.alignment.width", 64, 8192);
    own->height = nsvm_tensor_int(file, "head.alignment.height", 64, 8192);
}

void nsvm_read_inspector(Tensors *file, Inspector *head) {
    head->rows = nsvm_tensor_int(file, "head.rows", 1, MAX_PLACES);
    head->columns = nsvm_tensor_int(file, "head.columns", 1, MAX_PLACES);
    int values = head->rows * head->columns * INPUTS;
    head->looks = clamp_int(nsvm_tensor_count(file, "head.means", U8) / values, 1, MAX_LOOKS);
    head->means = nsvm_tensor(file, "head.means", U8, (int64_t)head->looks * values);
    head->gains = nsvm_tensor(file, "head.gains", U8, values);
    head->network = read_term(file, "head.knee", "head.network_weight");
    head->places = read_term(file, "head.place_knee", "head.place_weight");
    head->limit = nsvm_tensor_int(file, "head.limit", 0, 1 << 30);
    head->margin = nsvm_tensor_int(file, "head.margin", 1, 1 << 30);
    read_gaussians(file, head);
    read_dismissals(file, head);
    read_alignment(file, &head->alignment);
}
