/* Compiles a function for each width of x86 vectors, of which the loader takes the best. A CPU
 * that is held to its oldest instructions would flatter the GPU beside it. */
#ifndef COMMON_CPU_CLONES_H
#define COMMON_CPU_CLONES_H

#include <stdint.h>

#if defined __x86_64__ && defined __GLIBC__ && !defined __NVPTX__ && !defined __AMDGCN__
#define CPU_CLONES __attribute__((target_clones("avx512f", "fma", "default")))
#else
#define CPU_CLONES
#endif

#endif
