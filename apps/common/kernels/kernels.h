/* The kernels of the measurements. Each file beside this one is compiled once per precision. */
#ifndef COMMON_KERNELS_H
#define COMMON_KERNELS_H

#include "common/product.h"
#include "common/stream.h"

/* A power of two: its products are exact, with or without FMA. */
#define STREAM_SCALE 0.5

/* These return the sum for a dot, else 0. */
double stream_plain_f64(const stream_arrays *arrays, stream_operation operation);
double stream_plain_f32(const stream_arrays *arrays, stream_operation operation);
double stream_tuned_f64(const stream_arrays *arrays, stream_operation operation);
double stream_tuned_f32(const stream_arrays *arrays, stream_operation operation);

/* Sets x and y, and fills `out` with -1, which no result is. */
void stream_fill_f64(const stream_arrays *arrays);
void stream_fill_f32(const stream_arrays *arrays);

/* The elements of `out` that are wrong, and the host's value for a dot. */
int64_t stream_faults_f64(const stream_arrays *arrays, stream_operation operation);
int64_t stream_faults_f32(const stream_arrays *arrays, stream_operation operation);
double stream_reference_dot_f64(int64_t count);
double stream_reference_dot_f32(int64_t count);

void product_cpu_f64(const product *p);
void product_cpu_f32(const product *p);
void product_one_team_f64(const product *p);
void product_one_team_f32(const product *p);
void product_many_teams_f64(const product *p);
void product_many_teams_f32(const product *p);
void product_tiled_f64(const product *p);
void product_tiled_f32(const product *p);

#endif
