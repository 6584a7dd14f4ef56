/* Runs the C from stdin to stdout, with every array allocated at its exact size.
 * In: planes, a matrix and an index. Out: the mixed planes, norms, descriptors and words. */
#include "sift.h"

#include <stdio.h>
#include <stdlib.h>

static void *take(size_t bytes) {
    void *memory = malloc(bytes);
    if (fread(memory, 1, bytes, stdin) != bytes)
        exit(0);
    return memory;
}

static Codebook take_codebook(int count, int parts, int rows, int listed) {
    const uint8_t *centres = take(count * parts * PART);
    const int32_t *offsets = take(count * sizeof *offsets);
    return (Codebook){centres, offsets, take(2 * rows * listed), parts * PART, listed};
}

int main(void) {
    for (;;) {
        const int32_t *sizes = take(7 * sizeof *sizes);
        int height = sizes[0], width = sizes[1], pixels = height * width, parts = sizes[3];
        int count = ((height - PATCH) / STEP + 1) * ((width - PATCH) / STEP + 1);
        uint8_t *planes = take(3 * pixels), *descriptors = malloc(count * 3 * PART);
        mix_planes(planes, pixels, take(12 * sizeof(int32_t)));
        fwrite(planes, 3, pixels, stdout);
        uint16_t *scratch = malloc(2 * SCRATCH_PER_COLUMN * width), *words = malloc(2 * count);
        for (int i = 0; i < 3; i++) {
            int32_t norm = describe_plane(planes + i * pixels, height, width, sizes[2],
                                          descriptors + i * PART, 3 * PART, scratch);
            fwrite(&norm, 4, 1, stdout);
        }
        fwrite(descriptors, 3 * PART, count, stdout);

        Codebook listed = take_codebook(sizes[4], parts, sizes[5], sizes[6]);
        Codebook guides = take_codebook(sizes[5], parts, 1, sizes[5]);
        find_words(&guides, &listed, descriptors, 3 * PART, count, malloc(4 * count), words);
        fwrite(words, 2, count, stdout);
    }
}
