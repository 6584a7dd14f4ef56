/* The engine as edge-nsvm.mjs calls it. An instance holds one model, and the module lays out the
 * memory past `heap`. Fields are read through functions, so that it need know no struct. */
#include "frame.h"

#define EXPORT(type, name) __attribute__((export_name(#name))) type web_##name

#define IMPORT(type, name)                                                                         \
    __attribute__((import_module("host"), import_name(#name))) type host_##name

IMPORT(void, lap)(int stage);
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

static nsvm_model model;
static nsvm_options options;
static nsvm_picture picture = {.format = NSVM_RGBA};
static nsvm_zone zone;
static const nsvm_result *result;
static nsvm_map map;

static void lap(void *context, nsvm_stage stage) { (void)context, host_lap(stage); }

EXPORT(void *, heap)(void) { return &__heap_base; }
EXPORT(const char *, status_text)(int status) { return nsvm_status_text(status); }
EXPORT(const char *, kernels_name)(int index) { return nsvm_kernels_name(index); }
EXPORT(double, default_unknown)(void) { return nsvm_default_options().unknown; }

EXPORT(int, open)(const void *bytes, size_t size) { return nsvm_open(&model, bytes, size); }
EXPORT(int, task)(void) { return nsvm_model_head(&model); }
EXPORT(int, class_count)(void) { return nsvm_class_count(&model); }
EXPORT(const char *, class_name)(int index) { return nsvm_class_name(&model, index); }
EXPORT(int, quarter_turns)(void) { return ((const Model *)&model)->view.quarter_turns; }
EXPORT(int, flip)(void) { return ((const Model *)&model)->view.flip; }
EXPORT(double, edge)(int i) { return (double)((const Model *)&model)->view.edges[i] * 0x1p-62; }

EXPORT(void, set_options)(double unknown, const double *thresholds, int kernels) {
    options = nsvm_default_options();
    options.unknown = unknown, options.thresholds = thresholds, options.kernels = kernels;
    options.lap = lap;
}

EXPORT(void, set_picture)(const uint8_t *rgba, int width, int height) {
    picture.planes[0] = rgba, picture.width = width, picture.height = height;
}

EXPORT(void *, corners)(void) { return zone.corners; }

EXPORT(size_t, arena_size)(int zoned) {
    return nsvm_arena_size(&model, &picture, zoned ? &zone : NULL, &options);
}

EXPORT(int, classify)(int zoned, void *arena, size_t size) {
    return nsvm_classify(&model, &picture, zoned ? &zone : NULL, &options, arena, size, &result);
}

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
