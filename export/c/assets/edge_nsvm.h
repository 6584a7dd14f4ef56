/* A model exported by edge-nsvm @VERSION@. Include this header. nsvm_sensor.h describes the calls
 * below, and nsvm.h those of the engine, which classify one picture or zone.
 *
 *     nsvm_sensor *sensor;
 *     nsvm_start_exported(&sensor, malloc(NSVM_SENSOR_BYTES), NSVM_SENSOR_BYTES);
 *
 *     nsvm_picture picture = nsvm_frame(pixels);
 *     nsvm_sense(sensor, &picture, time_ms, your_report, NULL);
 */
#ifndef EDGE_NSVM_H
#define EDGE_NSVM_H

#include "nsvm_sensor.h"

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

/* A sensor's memory, the arena included. With the least, it cannot learn a view. */
#define NSVM_SENSOR_BYTES @SENSOR_BYTES@
#define NSVM_LEAST_SENSOR_BYTES @LEAST_SENSOR_BYTES@

/* The data has this too, so that files of two exports do not compile together. */
#define NSVM_EDITION @EDITION@

/* Such a frame, without padding between its rows. */
static inline nsvm_picture nsvm_frame(const uint8_t *pixels) {
    nsvm_picture picture = {NSVM_FRAME_FORMAT, NSVM_FRAME_WIDTH, NSVM_FRAME_HEIGHT, {pixels}, {0}};
    return picture;
}

/* In place, from the limited range of Espressif's camera driver (Y from 16 to 235) to the full. */
static inline void nsvm_widen_yuyv(uint8_t *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        int wide = i % 2 ? 32768 + (bytes[i] - 128) * 291 + 128 : (bytes[i] - 16) * 298 + 128;
        bytes[i] = (uint8_t)(wide < 0 ? 0 : wide > 65535 ? 255 : wide >> 8);
    }
}

/* There are several models only where zones name their own. */
#define NSVM_MODEL_COUNT @MODEL_COUNT@
nsvm_status nsvm_open_exported(nsvm_model *model, int index);

/* In the order of the zones file, and then one whose name is NULL. */
#define NSVM_ZONE_COUNT @ZONE_COUNT@
extern const nsvm_exported_zone nsvm_zones[NSVM_ZONE_COUNT + 1];

#define NSVM_LINE_COUNT @LINE_COUNT@
#define NSVM_NUMBER_COUNT @NUMBER_COUNT@
extern const nsvm_plan nsvm_exported;

static inline nsvm_status nsvm_start_exported(nsvm_sensor **sensor, void *memory, size_t size) {
    return nsvm_start_sensor(sensor, &nsvm_exported, memory, size, NSVM_ARENA_BYTES);
}

#ifdef __cplusplus
}
#endif
#endif
