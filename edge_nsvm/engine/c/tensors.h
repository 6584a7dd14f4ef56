/* Finds tensors in a safetensors file, in place. Every place given lies inside the file. */
#ifndef NSVM_TENSORS_H
#define NSVM_TENSORS_H

#include "base.h"

typedef enum { U8, I8, U16, I16, F16, I32, F32, I64, F64 } Dtype;

typedef struct {
    const char *header, *header_end;
    const uint8_t *data;
    size_t data_size;
    int faulty; /* set by any read that fails, so that a run of reads needs one check */
} Tensors;

/* Returns 0 for what is no such file. */
int nsvm_tensors_open(Tensors *file, const uint8_t *bytes, size_t size);

/* The number of values in a tensor, or 0 where there is none of that name and type. */
int nsvm_tensor_count(const Tensors *file, const char *name, Dtype dtype);

/* A tensor of exactly `count` values, at a multiple of their size; else NULL, and `faulty`. */
const void *nsvm_tensor(Tensors *file, const char *name, Dtype dtype, int64_t count);

/* One I32 within limits; else `low`, and `faulty`. */
int nsvm_tensor_int(Tensors *file, const char *name, int low, int high);

/* One F64; else 0, and `faulty`. */
nsvm_real nsvm_tensor_real(Tensors *file, const char *name);

/* An F64 of a table, without double-precision instructions where nsvm_real is a float. */
nsvm_real nsvm_real_at(const void *table, int index);

INLINE void require(Tensors *file, int condition) { file->faulty |= !condition; }

static inline void require_all(Tensors *file, const int32_t *values, int count, int low, int high) {
    for (int i = 0; !file->faulty && i < count; i++)
        require(file, values[i] >= low && values[i] <= high);
}

#endif
