/* Tells whether a picture differs from the last one that passed. */
#ifndef NSVM_GATE_H
#define NSVM_GATE_H

#include "picture.h"

/* As nsvm_gate_passes. Only what `view` keeps counts, except in a zone that is warped. */
int nsvm_gate_image(nsvm_gate *gate, Image image, const nsvm_zone *zone, const View *view,
                    int threshold);

#endif
