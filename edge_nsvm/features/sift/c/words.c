/* Approximate nearest words. Descriptors are sorted by their nearest guide, so that each tile of
 * LANES descriptors meets one shortlist, which stays in the cache for the next tile. */
#include "sift.h"

enum { LANES = 32, TOGETHER = 4 }; /* descriptors in a tile, and centres that share a load of it */

#define EACH_LANE for (int l = 0; l < LANES; l++)
#define EACH_CENTRE UNROLL for (int k = 0; k < TOGETHER; k++)

/* Raises each lane's best key to those of TOGETHER centres. */
INLINE void meet(uint16_t tile[][LANES], const Codebook *book, const uint16_t *list,
                 int32_t *best) {
    int32_t keys[TOGETHER][LANES];
    EACH_CENTRE EACH_LANE keys[k][l] = book->offsets[list[k]];
    for (int start = 0; start < book->length; start += PART) {
        const uint8_t *centres[TOGETHER];
        uint16_t sums[TOGETHER][LANES] = {0};
        EACH_CENTRE centres[k] = book->centres + list[k] * book->length + start;
        for (int i = 0; i < PART; i++)
            EACH_CENTRE EACH_LANE sums[k][l] += tile[start + i][l] * centres[k][i];
        EACH_CENTRE EACH_LANE keys[k][l] += sums[k][l] << (WORD_BITS + 1);
    }
    EACH_CENTRE EACH_LANE best[l] = keys[k][l] > best[l] ? keys[k][l] : best[l];
}

/* For each of the `members`, the nearest of the centres on one row of the book's lists. */
CLONED static void compare(const uint8_t *descriptors, ptrdiff_t stride, const int32_t *members,
                           int count, const Codebook *book, int row, uint16_t *nearest) {
    _Alignas(64) uint16_t tile[MAX_PARTS * PART][LANES];
    for (; count > 0; count -= LANES, members += LANES) {
        int32_t best[LANES];
        for (int l = 0; l < LANES; l++) {
            const uint8_t *descriptor = descriptors + members[l < count ? l : 0] * stride;
            for (int i = 0; i < book->length; i++)
                tile[i][l] = descriptor[i];
            best[l] = INT32_MIN;
        }
        for (int first = 0; first < book->listed; first += TOGETHER)
            meet(tile, book, book->lists + row * book->listed + first, best);
        for (int l = 0; l < LANES && l < count; l++)
            nearest[members[l]] = ~best[l] & (MAX_WORDS - 1);
    }
}

void find_words(const Codebook *guides, const Codebook *words, const uint8_t *descriptors,
                ptrdiff_t stride, int count, int32_t *order, uint16_t *nearest) {
    for (int i = 0; i < count; i++)
        order[i] = i;
    compare(descriptors, stride, order, count, guides, 0, nearest);
    if (!words->listed)
        return;

    int32_t ends[MAX_WORDS + 1] = {0};
    for (int i = 0; i < count; i++)
        ends[nearest[i] + 1]++;
    for (int guide = 1; guide < guides->listed; guide++)
        ends[guide] += ends[guide - 1];
    for (int i = 0; i < count; i++)
        order[ends[nearest[i]]++] = i;
    for (int guide = 0, start = 0; guide < guides->listed; start = ends[guide++])
        compare(descriptors, stride, order + start, ends[guide] - start, words, guide, nearest);
}
