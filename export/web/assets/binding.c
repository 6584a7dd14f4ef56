/* The engine as edge-nsvm.mjs calls it. An instance holds one model or one sensor, and the module
 * lays out the memory past `heap`. Fields are read through functions, of `model` and `result`. */
#include "sensor_own.h"

#define EXPORT(type, name) __attribute__((export_name(#name))) type web_##name

#define IMPORT(type, name)                                                                         \
    __attribute__((import_module("host"), import_name(#name))) type host_##name

IMPORT(void, lap)(int stage);
IMPORT(void, report)(int zone, int shown);
IMPORT(double, exp)(double x);
IMPORT(double, log)(double x);
extern uint8_t __heap_base;

/* The rest of what the engine asks of a C library, WebAssembly has instructions for. */
double exp(double x) { return host_exp(x); }
double log(double x) { return host_log(x); }

__attribute__((no_builtin)) int memcmp(const void *a, const void *b, size_t size) {
    for (const uint8_t *x = a, *y = b; size--; x++, y++)
        if (*x != *y)
            return *x - *y;
    return 0;
}

__attribute__((no_builtin)) size_t strlen(const char *text) {
    size_t size = 0;
    while (text[size])
        size++;
    return size;
}

static nsvm_model opened;
static const nsvm_model *model = &opened;
static nsvm_options options;
static nsvm_picture picture = {.format = NSVM_RGBA};
static float corners[2 * NSVM_MAX_CORNERS];
static nsvm_zone zone;
static nsvm_sensor *sensor;
static const nsvm_result *result;
static nsvm_map map;

static void lap(void *context, nsvm_stage stage) { (void)context, host_lap(stage); }

EXPORT(void *, heap)(void) { return &__heap_base; }
EXPORT(const char *, status_text)(int status) { return nsvm_status_text(status); }
EXPORT(const char *, kernels_name)(int index) { return nsvm_kernels_name(index); }
EXPORT(double, default_unknown)(void) { return nsvm_default_options().unknown; }

EXPORT(int, open)(const void *bytes, size_t size) { return nsvm_open(&opened, bytes, size); }
EXPORT(int, task)(void) { return nsvm_model_head(model); }
EXPORT(int, class_count)(void) { return nsvm_class_count(model); }
EXPORT(const char *, class_name)(int index) { return nsvm_class_name(model, index); }
EXPORT(int, quarter_turns)(void) { return ((const Model *)model)->view.quarter_turns; }
EXPORT(int, flip)(void) { return ((const Model *)model)->view.flip; }
EXPORT(double, edge)(int i) { return (double)((const Model *)model)->view.edges[i] * 0x1p-62; }

EXPORT(void, set_options)(double unknown, const double *thresholds, int kernels) {
    options = nsvm_default_options();
    options.unknown = unknown, options.thresholds = thresholds, options.kernels = kernels;
    options.lap = lap;
}

EXPORT(void, set_picture)(const uint8_t *rgba, int width, int height) {
    picture.planes[0] = rgba, picture.width = width, picture.height = height;
}

EXPORT(void *, corners)(void) { return corners; }

/* Of the first `count` corners, the zone that is looked at. Only counting takes any polygon. */
EXPORT(void *, enter_zone)(int count) {
    if (nsvm_model_head(model) == NSVM_LOCATE)
        zone = nsvm_zone_around(corners, count);
    else
        memcpy(&zone, corners, sizeof zone);
    return zone.corners;
}

EXPORT(size_t, arena_size)(int count) {
    return nsvm_arena_size(model, &picture, count ? &zone : NULL, &options);
}

EXPORT(int, classify)(int count, void *arena, size_t size) {
    return nsvm_classify(model, &picture, count ? &zone : NULL, &options, arena, size, &result);
}

EXPORT(int, recount)(int count) { return nsvm_recount(result, corners, count); }

EXPORT(int, label)(void) { return result->label; }
EXPORT(int, nearest)(void) { return result->nearest; }
EXPORT(double, confidence)(void) { return result->confidence; }
EXPORT(double, score)(int c) { return result->scores[c]; }
EXPORT(double, probability)(int c) { return result->probabilities[c]; }
EXPORT(int, count)(int c) { return result->counts[c]; }
EXPORT(double, anomaly)(void) { return result->anomaly; }

EXPORT(int, object_count)(void) { return result->object_count; }
EXPORT(int, object_label)(int i) { return result->objects[i].label; }
EXPORT(float, object_x)(int i) { return result->objects[i].x; }
EXPORT(float, object_y)(int i) { return result->objects[i].y; }
EXPORT(double, object_confidence)(int i) { return result->objects[i].confidence; }

EXPORT(const float *, explain)(int c) { return (map = nsvm_explain(result, c)).values; }
EXPORT(int, map_rows)(void) { return map.rows; }
EXPORT(int, map_columns)(void) { return map.columns; }

EXPORT(int, bin_count)(void) { return ((const Frame *)result)->histogram.count; }
EXPORT(const uint32_t *, bins)(void) { return ((const Frame *)result)->histogram.bins; }
EXPORT(const float *, bin_values)(void) { return ((const Frame *)result)->histogram.values; }

static void report(void *context, int index, const nsvm_model *own, const nsvm_result *found) {
    (void)context, model = own, result = found;
    host_report(index, found != NULL);
}

typedef char the_module_knows_these[sizeof(nsvm_exported_zone) == 48 && sizeof(nsvm_plan) == 52 &&
                                            sizeof(nsvm_exported_number) == 80
                                        ? 1
                                        : -1];

EXPORT(int, start_sensor)(const nsvm_plan *plan, void *memory, size_t size) {
    nsvm_status status = nsvm_start_sensor(&sensor, plan, memory, size, 0);
    if (sensor)
        sensor->options.lap = lap;
    return status;
}

EXPORT(size_t, ample_arena)(void) { return nsvm_ample_arena(sensor, &picture); }

EXPORT(int, sense)(void *arena, size_t size, double time_ms) {
    sensor->arena = arena, sensor->arena_size = size;
    return nsvm_sense(sensor, &picture, time_ms < 0 ? NSVM_NO_TIME : (int64_t)time_ms, report,
                      NULL);
}

EXPORT(int, accept_view)(void *arena, size_t size, int as_drawn) {
    sensor->arena = arena, sensor->arena_size = size;
    return nsvm_accept_view(sensor, &picture, as_drawn);
}

EXPORT(const char *, view_name)(void) { return nsvm_view_name(sensor->view); }
EXPORT(void, move_point)(void) { nsvm_move_point(sensor->options.pose, corners); }
EXPORT(size_t, reference_size)(void) { return sizeof(nsvm_reference); }
EXPORT(void *, accepted_reference)(void) { return sensor->accepted ? sensor->reference : NULL; }
EXPORT(void *, accept_stored)(void) { return sensor->accepted = 1, sensor->reference; }

EXPORT(int, sighting_count)(void) { return sensor->sighting_count; }
EXPORT(int, sighting_zone)(int i) { return sensor->sightings[i].zone; }
EXPORT(uint32_t, sighting_id)(int i) { return sensor->sightings[i].id; }
EXPORT(double, stay_ms)(int i) { return (double)sensor->stays_ms[i]; }
EXPORT(void *, totals)(void) { return sensor->totals; }

EXPORT(const char *, number_text)(int i) {
    static char text[NSVM_NUMBER_TEXT];
    return nsvm_number_text(sensor, i, text);
}

EXPORT(double, number_digits)(int i) {
    return sensor->numbers[i].known ? (double)sensor->numbers[i].value : -1;
}

EXPORT(int, number_trust)(int i) { return sensor->numbers[i].trusted_ms; }

EXPORT(void, set_number)(int i, double digits, int trusted_ms) {
    const nsvm_number_rules *rules = &sensor->plan->numbers[i].rules;
    nsvm_set_number(&sensor->numbers[i], rules, (int64_t)digits, trusted_ms);
}
