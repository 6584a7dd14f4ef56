/* What every file of the engine shares: hints for compilers, small sums, and the arena. */
#ifndef NSVM_BASE_H
#define NSVM_BASE_H

#include "nsvm.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if defined(__GNUC__)
#define INLINE static inline __attribute__((always_inline))
#define OUT_OF_LINE static __attribute__((noinline))
#define UNROLL _Pragma("GCC unroll 32")
#define UNROLL_4 _Pragma("GCC unroll 4")
/* Finishes an integer here, where GCC would load all later operands first, and spill them. */
#define KEEP(value) __asm__ volatile("" : "+r"(value)::"memory")
#define PREFETCH(at, bytes) __builtin_prefetch((const void *)((uintptr_t)(at) + (bytes)))
typedef uint32_t __attribute__((may_alias)) Word;
#else
#define INLINE static inline
#define OUT_OF_LINE static
#define UNROLL
#define UNROLL_4
#define KEEP(value)
#define PREFETCH(at, bytes) (void)0
typedef uint32_t Word;
#endif

/* Loops that the preprocessor unrolls, for what a Cortex-M spends its time in: Arduino's cores
 * build with GCC 7, which ignores the pragma. `i` is a constant in the statements that follow it. */
#define AT(i, value, ...)                                                                          \
    {                                                                                              \
        enum { i = value };                                                                        \
        __VA_ARGS__;                                                                               \
    }
#define FOUR_FROM(i, n, ...)                                                                       \
    AT(i, n, __VA_ARGS__)                                                                          \
    AT(i, n + 1, __VA_ARGS__) AT(i, n + 2, __VA_ARGS__) AT(i, n + 3, __VA_ARGS__)
#define EACH_OF_4(i, ...) {FOUR_FROM(i, 0, __VA_ARGS__)}
#define EACH_OF_8(i, ...) {FOUR_FROM(i, 0, __VA_ARGS__) FOUR_FROM(i, 4, __VA_ARGS__)}

/* For a static function whose loops the compiler vectorises: on x86 it gets an AVX2 twin. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__) &&                            \
    !defined(__SANITIZE_THREAD__)
#define VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define VECTORISED
#endif

#define REAL_IS_FLOAT (sizeof(nsvm_real) == sizeof(float))
#define REAL(function, x)                                                                          \
    (REAL_IS_FLOAT ? (nsvm_real)function##f((float)(x)) : (nsvm_real)function((double)(x)))

INLINE int min_int(int a, int b) { return a < b ? a : b; }
INLINE int max_int(int a, int b) { return a > b ? a : b; }
INLINE int clamp_int(int value, int low, int high) { return min_int(max_int(value, low), high); }
INLINE int round_up(int value, int unit) { return (value + unit - 1) / unit * unit; }

/* Exact for every finite value: the product rebases the exponent, subnormals included. */
INLINE float from_half(uint16_t half) {
    uint32_t bits = (uint32_t)(half & 0x8000) << 16 | (uint32_t)(half & 0x7fff) << 13;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value * 0x1p112f;
}

enum { CACHE_LINE = 64 };

/* Buffers are taken one after another. Setting `used` back lets later ones lie over those whose
 * stage has ended. Past `size` it only counts, which is how the need is found. */
typedef struct {
    uint8_t *start;
    uint64_t size, used, peak;
} Arena;

INLINE void *take(Arena *arena, uint64_t bytes) {
    uint64_t offset = arena->used;
    arena->used += (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    arena->peak = arena->used > arena->peak ? arena->used : arena->peak;
    return arena->start && arena->used <= arena->size ? arena->start + offset : NULL;
}

#endif
