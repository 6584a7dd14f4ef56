/* The engine as Python's binding enters it: with any strides, and at any stage. */
#ifndef NSVM_ENGINE_H
#define NSVM_ENGINE_H

#include "frame.h"

/* One of an image, maps of words from the `paper` profile, or a histogram or cells that training
 * kept. */
typedef struct {
    const Image *image;
    const nsvm_zone *zone;
    const WordMap *maps; /* their words must be within the model's blocks */
    int map_count, detail;
    const Histogram *histogram; /* and its bins within the model's */
    const Picture *cells;       /* a network's inputs, in rows without padding */
} Input;

/* Runs every stage that the model has parts for. With NSVM_OK or NSVM_SMALL_ARENA, `need` is the
 * arena's least size. */
nsvm_status nsvm_run(const Model *model, const Input *input, const nsvm_options *options,
                     void *arena, size_t arena_size, uint64_t *need, Frame **frame);

#endif
