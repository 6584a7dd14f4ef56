/* Asks the CPU which kernels it runs. */
#include "kernels.h"

#if defined(NSVM_NEON) && defined(__linux__)
#include <sys/auxv.h>
#endif

#if defined(NSVM_WASM)
/* Lists the sets of this build, fastest first, and returns how many. */
int nsvm_kernels_wasm(const Kernels **sets);
#endif

const Kernels *nsvm_kernels(int index) {
    const Kernels *found[4] = {0};
    int count = 0;
#if defined(NSVM_X86)
    /* Every CPU with AVX2 has F16C too. */
    if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw"))
        found[count++] = &nsvm_kernels_avx512vnni;
    if (__builtin_cpu_supports("avx2"))
        found[count++] = &nsvm_kernels_avx2;
#elif defined(NSVM_WASM)
    count = nsvm_kernels_wasm(found);
#elif defined(NSVM_NEON) && defined(__aarch64__)
#if defined(NSVM_NEONDOT)
    if (getauxval(AT_HWCAP) & (1 << 20)) /* HWCAP_ASIMDDP */
        found[count++] = &nsvm_kernels_neondot;
#endif
    found[count++] = &nsvm_kernels_neon;
#elif defined(NSVM_NEON)
    if (getauxval(AT_HWCAP) & (1 << 12)) /* HWCAP_NEON */
        found[count++] = &nsvm_kernels_neon;
#elif defined(NSVM_DSP)
#if defined(NSVM_HELIUM)
    found[count++] = &nsvm_kernels_helium;
#endif
    found[count++] = &nsvm_kernels_dsp;
#endif
    found[count++] = &nsvm_kernels_c;
    return index >= 0 && index < count ? found[index] : NULL;
}
