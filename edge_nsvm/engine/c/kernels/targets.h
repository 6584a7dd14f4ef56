/* Which kernel sets a build holds, beside plain C. Define NSVM_PLAIN_C to leave them all out. */
#ifndef NSVM_TARGETS_H
#define NSVM_TARGETS_H

#include <stddef.h> /* C allows no file that is empty */

#if defined(__GNUC__) && !defined(NSVM_PLAIN_C)
#if defined(__x86_64__)
#define NSVM_X86
#elif defined(__wasm_simd128__)
#define NSVM_WASM
#elif defined(__aarch64__)
#define NSVM_NEON
#if defined(__linux__) && !defined(__clang__) /* it needs GCC's pragma for a target */
#define NSVM_NEONDOT
#endif
#elif defined(__arm__) && defined(__linux__) && defined(__ARM_FP) && !defined(__clang__)
#define NSVM_NEON
#elif defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && defined(__ARM_FEATURE_DSP)
#define NSVM_DSP
#if defined(__ARM_FEATURE_MVE)
#define NSVM_HELIUM
#endif
#endif
#endif

/* Floats may be done in software. An ESP32 has them in hardware, but for the square root. */
#if defined(__SOFTFP__) || defined(__XTENSA_SOFT_FLOAT__) ||                                       \
    (defined(__riscv) && !defined(__riscv_flen))
#define NSVM_SOFT_FLOAT
#elif !defined(__XTENSA__)
#define NSVM_FLOAT_ROOT
#endif

#endif
