/* Classifies binary PPM files, and prints lines of JSON as `edge-nsvm run --json` does. With --fps
 * they are the frames of a video, and otherwise photos. It takes any size, so it allocates. */
#include "edge_nsvm.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SIDE = 65536 };

static const char *path;

static void insist(int condition, const char *cause) {
    if (!condition) {
        fprintf(stderr, "%s: %s\n", path, cause);
        exit(1);
    }
}

/* Passes white space and comments, the number, and one more character. 0 if there is none. */
static long read_number(FILE *file) {
    long number = 0;
    int next = getc(file);
    for (int comment = 0; next != EOF && (comment || next == '#' || isspace(next));
         next = getc(file))
        comment = next == '#' || (comment && next != '\n' && next != '\r');
    for (; isdigit(next) && number <= MAX_SIDE; next = getc(file))
        number = number * 10 + (next - '0');
    return isspace(next) && number <= MAX_SIDE ? number : 0;
}

static nsvm_picture read_ppm(void) {
    FILE *file = fopen(path, "rb");
    insist(file != NULL, strerror(errno));
    insist(getc(file) == 'P' && getc(file) == '6', "not a binary PPM file, which starts with P6");
    nsvm_picture picture = {NSVM_RGB, 0, 0, {NULL}, {0}};
    picture.width = (int)read_number(file);
    picture.height = (int)read_number(file);
    insist(picture.width && picture.height, "its width and height must be from 1 to 65,536");
    insist(read_number(file) == 255, "its samples must go up to 255");
    size_t row_bytes = 3 * (size_t)picture.width, rows = (size_t)picture.height;
    uint8_t *pixels = (uint8_t *)calloc(rows, row_bytes);
    insist(pixels != NULL, "there is no memory for a picture of this size");
    insist(fread(pixels, row_bytes, rows, file) == rows, "the file is cut short");
    fclose(file);
    picture.planes[0] = pixels;
    return picture;
}

static void print_text(const char *text) {
    if (!text) {
        printf("null");
        return;
    }
    putchar('"');
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        printf(*at < ' ' || *at == '"' || *at == '\\' ? "\\u%04x" : "%c", *at);
    putchar('"');
}

static void print_objects(const nsvm_model *model, const nsvm_result *result) {
    printf(", \"objects\": [");
    for (int i = 0; i < result->object_count; i++) {
        const nsvm_object *object = &result->objects[i];
        printf("%s{\"label\": ", i ? ", " : "");
        print_text(nsvm_class_name(model, object->label));
        printf(", \"x\": %.9g, \"y\": %.9g, \"confidence\": %.9g}", (double)object->x,
               (double)object->y, (double)object->confidence);
    }
    printf("], \"counts\": {");
    /* The last class is "nothing". */
    for (int c = 0; c < nsvm_class_count(model) - 1; c++) {
        printf("%s", c ? ", " : "");
        print_text(nsvm_class_name(model, c));
        printf(": %d", result->counts[c]);
    }
    putchar('}');
}

static void print_result(const nsvm_model *model, const nsvm_result *result) {
    printf("\"label\": ");
    print_text(nsvm_class_name(model, result->label));
    printf(", \"nearest\": ");
    print_text(nsvm_class_name(model, result->nearest));
    printf(", \"confidence\": %.9g, \"scores\": {", (double)result->confidence);
    for (int c = 0; c < nsvm_class_count(model); c++) {
        printf("%s", c ? ", " : "");
        print_text(nsvm_class_name(model, c));
        printf(": %.9g", (double)result->scores[c]);
    }
    putchar('}');
    if (nsvm_model_head(model) == NSVM_LOCATE)
        print_objects(model, result);
    if (nsvm_model_head(model) == NSVM_ANOMALY)
        printf(", \"anomaly\": %.9g", (double)result->anomaly);
}

static void report(void *context, int zone, const nsvm_model *model, const nsvm_result *result) {
    if (zone < 0 && NSVM_ZONE_COUNT > 0)
        return;
    printf("{\"view\": \"%s\", ", nsvm_view_name(((nsvm_sensor *)context)->view));
    if (zone >= 0) {
        printf("\"zone\": ");
        print_text(nsvm_zones[zone].name);
        printf(", ");
    }
    if (result)
        print_result(model, result);
    else
        printf("\"label\": null");
    puts("}");
}

static void print_readings(const nsvm_sensor *sensor) {
    for (int i = 0; i < NSVM_LINE_COUNT; i++) {
        printf("{\"line\": ");
        print_text(nsvm_exported.lines[i].name);
        printf(", \"crossings\": {");
        for (int c = 0; c < sensor->class_count; c++) {
            const uint32_t *total = sensor->totals[i * sensor->class_count + c];
            printf("%s", c ? ", " : "");
            print_text(nsvm_class_name(&sensor->models[nsvm_exported.tracked_model], c));
            printf(": {\"in\": %lu, \"out\": %lu}", (unsigned long)total[0],
                   (unsigned long)total[1]);
        }
        puts("}}");
    }
    for (int i = 0; i < NSVM_NUMBER_COUNT; i++) {
        char text[NSVM_NUMBER_TEXT];
        const char *value = nsvm_number_text(sensor, i, text);
        printf("{\"number\": ");
        print_text(nsvm_exported.numbers[i].name);
        printf(", \"value\": %s}\n", value ? value : "null");
    }
}

int main(int count, char **arguments) {
    int first = count > 2 && !strcmp(arguments[1], "--fps") ? 3 : 1;
    double fps = first > 1 ? atof(arguments[2]) : 1;
    if (count <= first || !(fps > 0.001)) {
        fprintf(stderr, "usage: classify [--fps RATE] PICTURE.ppm...\n");
        return 2;
    }
    path = arguments[0];
    nsvm_sensor *sensor;
    void *memory = malloc(NSVM_SENSOR_BYTES);
    nsvm_status status = nsvm_start_exported(&sensor, memory, NSVM_SENSOR_BYTES);
    insist(status == NSVM_OK, nsvm_status_text(status));
    for (int i = first; i < count; i++) {
        path = arguments[i];
        nsvm_picture picture = read_ppm();
        sensor->arena = malloc(sensor->arena_size = nsvm_ample_arena(sensor, &picture));
        insist(sensor->arena != NULL, "there is no memory for the arena");
        int64_t time_ms = first > 1 ? (int64_t)(1e3 * (i - first) / fps) : NSVM_NO_TIME;
        status = nsvm_sense(sensor, &picture, time_ms, report, sensor);
        insist(status == NSVM_OK, nsvm_status_text(status));
        print_readings(sensor);
        free(sensor->arena);
        free((void *)picture.planes[0]);
    }
    free(memory);
    return 0;
}
