/* Six rows at a time make twelve sums of eight floats, which fill AVX's registers. */

#include "product.h"

#include <stdlib.h> /* For __GLIBC__. */

#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define CLONED __attribute__((target_clones("fma", "default"), optimize("fp-contract=fast")))
#else
#define CLONED
#endif

#if defined(__x86_64__)
enum { LANES = 8, ROWS = 6 };
#else
enum { LANES = 4, ROWS = 4 };
#endif
enum { PARTS = 16 / LANES };
typedef float Lanes __attribute__((vector_size(4 * LANES), aligned(4)));

CLONED void gathered_product(const float *values, const int32_t *rows, size_t row_count,
                             const int32_t *columns, size_t column_count, const float *matrix,
                             float *out) {
    for (size_t first = 0; first < row_count; first += ROWS) {
        size_t count = row_count - first < ROWS ? row_count - first : ROWS;
        const float *starts[ROWS];
        Lanes sums[ROWS][PARTS] = {0};
        for (size_t i = 0; i < ROWS; i++)
            starts[i] = values + rows[first + (i < count ? i : 0)];
        for (size_t j = 0; j < column_count; j++) {
            const Lanes *factors = (const Lanes *)(matrix + 16 * j);
            for (int i = 0; i < ROWS; i++)
                for (int part = 0; part < PARTS; part++)
                    sums[i][part] += starts[i][columns[j]] * factors[part];
        }
        for (size_t i = 0; i < ROWS; i++)
            for (int part = 0; part < PARTS; part++)
                if (i < count)
                    ((Lanes *)(out + 16 * (first + i)))[part] = sums[i][part];
    }
}
