/* Dense SIFT and its words, in integers. The tests hold it to the bits of a NumPy reference.
 * Nothing here allocates, or touches a byte outside the arrays that it is given. */
#ifndef NSVM_SIFT_H
#define NSVM_SIFT_H

#include <stddef.h>
#include <stdint.h>

enum {
    DIRECTIONS = 8,
    CELL_SIDE = 4, /* pixels between the cells of a descriptor */
    STEP = 3,      /* pixels between descriptors */
    PATCH = 21,    /* the side of the pixels that a descriptor depends on */
    PART = 128,    /* bytes of one plane's descriptor */
    MAX_PARTS = 3,
    /* A part of a descriptor or centre has bytes up to BYTE_MAX and a length under 256. So no sum
     * of their products passes 16 bits, and need not widen until a part ends. */
    UNIT = 248,
    BYTE_MAX = 127,
    WORD_BITS = 12,
    MAX_WORDS = 1 << WORD_BITS,
    BATCH = 8 /* a list of centres is a multiple of this */
};

/* With its offset, (x.c << (WORD_BITS + 1)) becomes the key (2 x.c - c.c, MAX_WORDS - 1 - index).
 * The largest key names the nearest centre, and the first of equals. */
typedef struct {
    const uint8_t *centres;
    const int32_t *offsets;
    const uint16_t *lists; /* rows of `listed` centres */
    int length, listed;
} Codebook;

enum { CELL_ROWS = 13, POOLED_ROWS = 7 };
enum { SCRATCH_PER_COLUMN = (CELL_ROWS + POOLED_ROWS + 1) * DIRECTIONS };

/* Three planes of `count` pixels, in place: p[i] = (matrix[i] . (p, 1)) >> 8, within a byte. */
void mix_planes(uint8_t *planes, int count, const int32_t matrix[3][4]);

/* Both sides are at least PATCH. Descriptors are in reading order, `stride` bytes apart, and zeros
 * where weaker than `least_norm`. Returns the largest norm that one had before it was normalised.
 */
int describe_plane(const uint8_t *pixels, int height, int width, int least_norm,
                   uint8_t *descriptors, ptrdiff_t stride, uint16_t *scratch);

/* A descriptor is compared with the one list of `guides`, then with the `words` on its nearest
 * guide's list, if they have lists. `order` is scratch for `count`. */
void find_words(const Codebook *guides, const Codebook *words, const uint8_t *descriptors,
                ptrdiff_t stride, int count, int32_t *order, uint16_t *nearest);

#if defined(__x86_64__) && defined(__GLIBC__)
#define CLONED __attribute__((target_clones("avx2", "default")))
#else
#define CLONED
#endif
#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 32")

#endif
