#pragma once

#include <stddef.h>
#include <stdint.h>

/* out[i][k] = Σ_j values[rows[i] + columns[j]] × matrix[j][k], for k below 16.
 *
 * With positions as rows and a window's offsets as columns, this is a convolution. With the two
 * exchanged, it is the gradient of the convolution's weights. Neither copies the windows out. */
void gathered_product(const float *values, const int32_t *rows, size_t row_count,
                      const int32_t *columns, size_t column_count, const float *matrix, float *out);
