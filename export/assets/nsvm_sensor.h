/* All that `edge-nsvm run` does with a frame, in one call: it follows the view, classifies each
 * zone, and keeps the lines' totals and the numbers. */
#ifndef NSVM_SENSOR_H
#define NSVM_SENSOR_H

#include "nsvm_readings.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What an export holds. Names are UTF-8. edge-nsvm.mjs writes these too, field by field. */
typedef struct {
    const void *bytes;
    size_t size;
} nsvm_exported_model;

typedef struct {
    const char *name;
    int model;
    nsvm_zone zone;   /* of a polygon that cannot be straightened, the box around it */
    int corner_count; /* 0 unless its model counts */
    const float *corners;
} nsvm_exported_zone;

typedef struct {
    const char *name;
    nsvm_line line;
} nsvm_exported_line;

typedef struct {
    int64_t start; /* its digits at the start, or -1 */
    const char *name, *unit;
    int decimals;
    nsvm_number_rules rules;
    int zones[NSVM_MAX_DIGITS];
} nsvm_exported_number;

typedef struct {
    int model_count, zone_count, line_count, number_count;
    const nsvm_exported_model *models;
    const nsvm_exported_zone *zones;
    const nsvm_exported_line *lines;
    const nsvm_exported_number *numbers;
    const nsvm_reference *reference; /* or NULL */
    int whole_model;                 /* the one that looks at the whole picture, or -1 */
    int tracked_model;               /* the one whose objects are tracked, or -1 */
    int max_objects;                 /* that are tracked in one frame */
    int placed;                      /* verdicts depend on where things lie in the picture */
} nsvm_plan;

/* A tracked object of the last frame, once for each zone that it lies in. */
typedef struct {
    nsvm_object object;
    int zone;    /* or -1, for the whole picture */
    uint32_t id; /* or 0, where there was no room to follow it */
} nsvm_sighting;

typedef struct {
    /* These may be read after each frame, and set to outlast a restart. */
    uint32_t (*totals)[2]; /* [line * class_count + class], in and out */
    nsvm_number *numbers;
    /* Zeros until there is one. NULL where no verdict needs it, or there is no room for it. */
    nsvm_reference *reference;
    int accepted; /* it is not the exported one, nor a guess, and so is worth storing */
    nsvm_options options;

    /* These may be read. */
    const nsvm_plan *plan;
    nsvm_model *models;
    nsvm_view view;
    int class_count;   /* those that the tracked model counts */
    int64_t *stays_ms; /* by zone: the longest of its objects, or -1 */
    int sighting_count;
    nsvm_sighting *sightings;
    /* It may be replaced, as for larger frames, or used between frames. */
    void *arena;
    size_t arena_size;

    struct nsvm_sensor_own *own;
} nsvm_sensor;

/* `memory` may hold anything and lie anywhere. Its last `arena_size` bytes become the arena. With
 * 33 KiB more than it needs, the sensor keeps up with the scene's looks, makes
 * a reference where the plan has none, and can accept a new view. */
nsvm_status nsvm_start_sensor(nsvm_sensor **sensor, const nsvm_plan *plan, void *memory,
                              size_t size, size_t arena_size);

/* An arena that is ample for pictures of this format and size, wherever the view moves. */
size_t nsvm_ample_arena(const nsvm_sensor *sensor, const nsvm_picture *picture);

/* `zone` is -1 for the whole picture. `result` is valid during the call, and is NULL where the
 * view is lost or frozen, or the zone has left the picture. */
typedef void (*nsvm_report)(void *context, int zone, const nsvm_model *model,
                            const nsvm_result *result);

/* `time_ms` is of any steady clock, or NSVM_NO_TIME for a photo. `report` may be NULL. */
nsvm_status nsvm_sense(nsvm_sensor *sensor, const nsvm_picture *picture, int64_t time_ms,
                       nsvm_report report, void *context);

/* Takes this picture as the view. Zones stay where they now lie or, `as_drawn`, go back. Returns 0
 * where it shows too little to be recognised, or the sensor has no `reference`. */
int nsvm_accept_view(nsvm_sensor *sensor, const nsvm_picture *picture, int as_drawn);

/* "ok", "moved", "lost" or "frozen". */
const char *nsvm_view_name(nsvm_view view);

/* A number's last accepted value with its decimals, such as "418.795", or NULL before the first. */
enum { NSVM_NUMBER_TEXT = 2 * NSVM_MAX_DIGITS + 2 };
const char *nsvm_number_text(const nsvm_sensor *sensor, int index, char text[NSVM_NUMBER_TEXT]);

#ifdef __cplusplus
}
#endif
#endif
