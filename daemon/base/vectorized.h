/* VECTORIZED marks a function whose loops run for every sample or bin. On x86-64, whose baseline is
 * only SSE2, it is also compiled for AVX2 and AVX-512, with all that it calls in its file, and the
 * loader picks. Results are the same in each. */
#pragma once

/* The loader would pick before a sanitizer's runtime is ready. */
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__) &&                 \
    !defined(__SANITIZE_ADDRESS__)
#define VECTORIZED __attribute__((target_clones("arch=x86-64-v4", "avx2", "default"), flatten))
#else
#define VECTORIZED
#endif
