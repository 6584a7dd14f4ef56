/* Opens damaged copies of a model, and classifies with each that the reader accepts.
 *
 * usage: fuzz MODEL ROUNDS      prints how many were accepted
 *
 * The damage is seeded, and aimed where it matters: at the header's digits, at the whole numbers
 * that give sizes, and at the file's length. Each copy is a block of its own for the sanitizers. */
#include "nsvm.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_BYTES = 1 << 20, MAX_ARENA = 1 << 19, WIDTH = 40, HEIGHT = 30, MAX_PLACES = 4096 };

static uint8_t original[MAX_BYTES], pixels[HEIGHT * WIDTH * 3];
static size_t digits[MAX_PLACES], digit_count, integers[MAX_PLACES], integer_count;

static void find_places(size_t header) {
    for (size_t at = 8; at < 8 + header && digit_count < MAX_PLACES; at++)
        if (original[at] >= '0' && original[at] <= '9')
            digits[digit_count++] = at;
    for (const char *at = (char *)original + 8; (at = strstr(at, "\"dtype\":\"I32\"")); at++) {
        size_t first, last;
        if (sscanf(strstr(at, "data_offsets"), "data_offsets\":[%zu,%zu", &first, &last) == 2)
            for (; first < last && integer_count < MAX_PLACES; first += 4)
                integers[integer_count++] = 8 + header + first;
    }
}

static void damage(uint8_t *bytes, size_t size, size_t header) {
    static const int32_t odd[] = {0, 1,  -1, 2,    3,     4,         8,
                                  9, 16, 64, 1001, 65536, INT32_MAX, INT32_MIN};
    uint32_t value = rand() * 2u;
    size_t at = integers[rand() % integer_count];
    switch (rand() % 5) {
    case 0:
        bytes[digits[rand() % digit_count]] = (uint8_t)('0' + rand() % 10);
        break;
    case 1:
        bytes[rand() % (8 + header)] = (uint8_t)rand();
        break;
    case 2:
        memcpy(bytes + at, &odd[rand() % (sizeof odd / sizeof *odd)], sizeof *odd);
        break;
    case 3:
        bytes[at] += rand() % 2 ? 1 : -1;
        break;
    default:
        /* Small tensors come first, so most of these land on one. */
        memcpy(bytes + 8 + header + rand() % ((size - header - 12) >> rand() % 10), &value, 4);
    }
}

static int try_model(const uint8_t *bytes, size_t size) {
    nsvm_model model;
    if (nsvm_open(&model, bytes, size))
        return 0;
    nsvm_picture picture = {NSVM_BGR, WIDTH, HEIGHT, {pixels}, {0}};
    nsvm_options options = nsvm_default_options();
    options.kernels = nsvm_kernels_name(1) && rand() % 2;
    size_t need = nsvm_arena_size(&model, &picture, NULL, &options);
    void *arena = need <= MAX_ARENA ? malloc(need) : NULL;
    const nsvm_result *result;
    if (arena && !nsvm_classify(&model, &picture, NULL, &options, arena, need, &result)) {
        if (strlen(nsvm_class_name(&model, result->nearest)) > size)
            abort();
        nsvm_explain(result, result->nearest);
    }
    free(arena);
    return 1;
}

int main(int count, char **arguments) {
    FILE *file = count == 3 ? fopen(arguments[1], "rb") : NULL;
    if (!file)
        return 2;
    size_t size = fread(original, 1, sizeof original - 1, file), header = 0;
    fclose(file);
    memcpy(&header, original, 4);
    find_places(header);
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)rand();
    static uint8_t damaged[MAX_BYTES];
    int accepted = 0;
    for (int round = atoi(arguments[2]); round; round--) {
        memcpy(damaged, original, size);
        for (int times = 1 + rand() % 3; times; times--)
            damage(damaged, size, header);
        size_t kept = rand() % 8 ? size : (size_t)rand() % size >> rand() % 8;
        uint8_t *copy = memcpy(malloc(kept + !kept), damaged, kept);
        accepted += try_model(copy, kept);
        free(copy);
    }
    printf("%d\n", accepted);
    return 0;
}
