/* Classifies a binary PPM file, and prints a line of JSON for it or for each of its zones.
 *
 * It takes a picture of any size, so it allocates. Firmware uses an array of NSVM_ARENA_BYTES. */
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

/* `part` is NULL for the whole picture. */
static void classify(const nsvm_picture *picture, const nsvm_exported_zone *part) {
    nsvm_model model;
    nsvm_status status = nsvm_open_exported(&model, part ? part->model : 0);
    insist(status == NSVM_OK, nsvm_status_text(status));
    const nsvm_zone *zone = part ? &part->zone : NULL;
    size_t arena_size = nsvm_arena_size(&model, picture, zone, NULL);
    void *arena = malloc(arena_size);
    insist(arena != NULL, "there is no memory for the arena");
    const nsvm_result *result;
    status = nsvm_classify(&model, picture, zone, NULL, arena, arena_size, &result);
    insist(status == NSVM_OK, nsvm_status_text(status));
    putchar('{');
    if (part) {
        printf("\"zone\": ");
        print_text(part->name);
        printf(", ");
    }
    print_result(&model, result);
    puts("}");
    free(arena);
}

int main(int count, char **arguments) {
    if (count != 2) {
        fprintf(stderr, "usage: classify PICTURE.ppm\n");
        return 2;
    }
    path = arguments[1];
    nsvm_picture picture = read_ppm();
    if (!NSVM_ZONE_COUNT)
        classify(&picture, NULL);
    for (const nsvm_exported_zone *part = nsvm_zones; part->name; part++)
        classify(&picture, part);
    free((void *)picture.planes[0]);
    return 0;
}
