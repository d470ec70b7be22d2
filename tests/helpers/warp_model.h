/* Stands in for the hardware in src/poisson/kernels/warp.h; see warp_model.c. */
#ifndef TESTS_WARP_MODEL_H
#define TESTS_WARP_MODEL_H

#include <stdbool.h>
#include <stdint.h>

enum { ON_WARP = true };
#define WARP_FUNCTION static inline
#define prefetch(address) ((void)*(volatile const real *)(address)) /* for the sanitizers */
#define from_next_lane(value, west) ((real)warp_model_shuffle(value, west))
#define omp_get_team_num warp_model_team
#define omp_get_thread_num warp_model_lane

double warp_model_shuffle(double value, bool from_west);
int warp_model_team(void);
int warp_model_lane(void);
int warp_launch_size(int64_t strips);

/* Calls kernel(arguments) once for every lane of every team that it asks for. */
void warp_model_launch(void (*kernel)(const void *arguments), const void *arguments);

#endif
