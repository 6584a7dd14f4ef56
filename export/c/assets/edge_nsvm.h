/* A model exported by edge-nsvm @VERSION@. Include this header; nsvm.h describes the engine's calls.
 *
 *     static nsvm_model model;
 *     static uint8_t arena[NSVM_ARENA_BYTES];
 *     nsvm_open_exported(&model, 0);
 *
 *     nsvm_picture picture = nsvm_frame(pixels);
 *     const nsvm_result *result;
 *     if (nsvm_classify(&model, &picture, NULL, NULL, arena, sizeof arena, &result) == NSVM_OK)
 *         puts(result->label < 0 ? "unknown" : nsvm_class_name(&model, result->label));
 */
#ifndef EDGE_NSVM_H
#define EDGE_NSVM_H

#include "nsvm.h"

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "edge-nsvm reads its model in place, which needs a little-endian CPU"
#endif
#if SIZE_MAX < UINT32_MAX
#error "edge-nsvm needs a CPU of 32 bits or more"
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* The frame that the export's --size and --format named, and an arena that is enough for it, with
 * every model and zone. Any other frame works too, in the arena that nsvm_arena_size asks for. */
#define NSVM_FRAME_WIDTH @WIDTH@
#define NSVM_FRAME_HEIGHT @HEIGHT@
#define NSVM_FRAME_FORMAT @FORMAT@
#define NSVM_FRAME_BYTES @FRAME_BYTES@
#define NSVM_ARENA_BYTES @ARENA_BYTES@

/* Such a frame, without padding between its rows. */
static inline nsvm_picture nsvm_frame(const uint8_t *pixels) {
    nsvm_picture picture = {NSVM_FRAME_FORMAT, NSVM_FRAME_WIDTH, NSVM_FRAME_HEIGHT, {pixels}, {0}};
    return picture;
}

/* There are several models only where zones name their own. */
#define NSVM_MODEL_COUNT @MODEL_COUNT@
nsvm_status nsvm_open_exported(nsvm_model *model, int index);

typedef struct {
    const char *name; /* UTF-8 */
    int model;        /* an index for nsvm_open_exported */
    nsvm_zone zone;
} nsvm_exported_zone;

/* In the order of the zones file, and then one whose name is NULL. */
#define NSVM_ZONE_COUNT @ZONE_COUNT@
extern const nsvm_exported_zone nsvm_zones[NSVM_ZONE_COUNT + 1];

#ifdef __cplusplus
}
#endif
#endif
