/* One time step of any problem P of stencil_problems.h. Blocks must divide the grid. Threads at
 * the fixed sides read up to R + 1 rows or planes beyond an array, and discard what they read. */
#ifndef BASELINES_STENCIL_KERNELS_H
#define BASELINES_STENCIL_KERNELS_H

#include "stencil_problems.h"

#include <cuda_pipeline.h>

#define STEP_ARRAYS                                                                                \
  const typename P::real *__restrict__ from, const typename P::real *__restrict__ speed,           \
      typename P::real *__restrict__ to

/* The definition: one thread per point. */
template <class P> __global__ void plain_step(STEP_ARRAYS) {
  int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  int z = blockIdx.z, here = z * P::PLANE + y * P::N + x;
  auto at = [&](int f, int dx, int dy, int dz) {
    return f == PREVIOUS ? to[here]
           : f == SPEED  ? speed[here]
                         : from[f * P::POINTS + here + dz * P::PLANE + dy * P::N + dx];
  };
  UNROLL for (int f = 0; f < P::FIELDS; f++) {
    to[f * P::POINTS + here] = P::is_fixed(x, y, z) ? centre(at, f) : P::next(at, f);
  }
}

/* own[x], by a load of the whole pack around it. The compiler merges the loads of one pack. Beside
 * the thread's own V values, packs are no wider than the radius. */
template <int V, int R, class T> INLINE T from_pack(const T *own, int x) {
  constexpr int W = R < V ? R : V;
  if (x >= 0 && x < V)
    return load_constant<V>(own).value[x];
  return load_constant<W>(own + (x & -W)).value[x & (W - 1)];
}

/* The next values of the V points from (x, y, z) on. at() counts from the first of them. */
template <class P, int V, class At>
INLINE pack<typename P::real, V> next_pack(At at, int f, int x, int y, int z) {
  pack<typename P::real, V> result;
  UNROLL for (int i = 0; i < V; i++) {
    auto near = [&](int field, int dx, int dy, int dz) { return at(field, i + dx, dy, dz); };
    auto kept = centre(near, f), next = P::next(near, f);
    result.value[i] = P::is_fixed(x + i, y, z) ? kept : next;
  }
  return result;
}

/* A thread has V x ROWS x PLANES points. It stores last, so all its loads can be in flight at once,
 * and each value is loaded once. The caches serve what neighbouring threads share. */
template <class P, int V, int ROWS, int PLANES>
__global__ void __launch_bounds__(512, P::R > 2 ? 1 : 2) tiled_step(STEP_ARRAYS) {
  int x = (blockIdx.x * blockDim.x + threadIdx.x) * V;
  int y = (blockIdx.y * blockDim.y + threadIdx.y) * ROWS, z = blockIdx.z * PLANES;
  int first = z * P::PLANE + y * P::N + x;
  pack<typename P::real, V> results[PLANES * ROWS][P::FIELDS];
  UNROLL for (int row = 0; row < PLANES * ROWS; row++) {
    int j = row % ROWS, k = row / ROWS;
    auto at = [&](int f, int dx, int dy, int dz) {
      int offset = (k + dz) * P::PLANE + (j + dy) * P::N;
      if (f == PREVIOUS)
        return load<V>(to + first + offset).value[dx];
      return from_pack<V, P::R>((f == SPEED ? speed : from + f * P::POINTS) + first + offset, dx);
    };
    UNROLL for (int f = 0; f < P::FIELDS; f++) {
      results[row][f] = next_pack<P, V>(at, f, x, y + j, z + k);
    }
  }
  UNROLL for (int row = 0; row < PLANES * ROWS; row++) {
    UNROLL for (int f = 0; f < P::FIELDS; f++) {
      store(to + first + (f * P::POINTS + row / ROWS * P::PLANE + row % ROWS * P::N),
            results[row][f]);
    }
  }
}

/* In shared memory: a block's part of the planes from z to z + R, with halos, and of AHEAD more
 * that are on their way. The block has BX x BY threads, and each has 16 bytes of a row. */
template <class P, int BX, int BY, int AHEAD> struct plane_ring {
  using real = typename P::real;
  static constexpr int V = 16 / sizeof(real), SLOTS = P::R + 1 + AHEAD, THREADS = BX * BY;
  static constexpr int PITCH = (BX + 2) * V, PACKS = (BX + 2) * (BY + 2 * P::R);
  static constexpr int OTHERS = P::IN_PLACE + P::READS_SPEED;
  static constexpr int BYTES = 16 * (SLOTS * PACKS + OTHERS * (1 + AHEAD) * THREADS);
  static_assert(P::R <= V, "the halo along x is one pack");
  real *values;

  INLINE int thread() const {
    return threadIdx.y * BX + threadIdx.x;
  }

  INLINE real *slot(unsigned plane) const {
    return values + plane % SLOTS * (PACKS * V);
  }

  INLINE const real *own(int plane) const {
    return slot(plane) + (threadIdx.y + P::R) * PITCH + (threadIdx.x + 1) * V;
  }

  /* PREVIOUS and SPEED have a shorter ring, from z to z + AHEAD, with no halos. */
  INLINE real *own(int f, unsigned plane) const {
    unsigned place = plane % (1 + AHEAD) * OTHERS + (P::IN_PLACE && f == SPEED);
    return values + (SLOTS * PACKS + place * THREADS + thread()) * V;
  }

  /* `corner` is the block's first point in that plane. */
  INLINE void start_copy(int plane, const real *corner) const {
    UNROLL for (int done = 0; done < PACKS; done += THREADS) {
      int k = done + thread(), offset = (k / (BX + 2) - P::R) * P::N + (k % (BX + 2) - 1) * V;
      if (k < PACKS)
        __pipeline_memcpy_async(slot(plane) + k * V, corner + offset, 16);
    }
  }
};

extern __shared__ pack<char, 16> shared_memory[];

/* For stars of one field in 3-D. A block marches along z, with each thread's own column in
 * registers and the neighbours along x and y in shared memory. */
template <class P, int BX, int BY, int AHEAD>
__global__ void __launch_bounds__((BX * BY)) marching_step(STEP_ARRAYS) {
  using real = typename P::real;
  plane_ring<P, BX, BY, AHEAD> ring = {reinterpret_cast<real *>(shared_memory)};
  constexpr int V = 16 / sizeof(real), R = P::R;
  int planes = P::NZ / gridDim.z, z = blockIdx.z * planes;
  int x = (blockIdx.x * BX + threadIdx.x) * V, y = blockIdx.y * BY + threadIdx.y;
  int first = z * P::PLANE + y * P::N + x;
  const real *corner = from + (z * P::PLANE + blockIdx.y * BY * P::N + blockIdx.x * BX * V);
  auto fetch_for = [&](int plane) {
    if (plane < planes)
      ring.start_copy(plane + R, corner + (plane + R) * P::PLANE);
    if (P::READS_SPEED && plane >= 0 && plane < planes) {
      if (P::IN_PLACE)
        __pipeline_memcpy_async(ring.own(PREVIOUS, plane), to + (first + plane * P::PLANE), 16);
      __pipeline_memcpy_async(ring.own(SPEED, plane), speed + (first + plane * P::PLANE), 16);
    }
    __pipeline_commit();
  };

  pack<real, V> column[2 * R + 1];
  UNROLL for (int plane = -R; plane < AHEAD; plane++) fetch_for(plane);
  UNROLL for (int k = -R; k < R; k++) column[R + k + 1] = load<V>(from + first + k * P::PLANE);
  for (int plane = 0; plane < planes; plane++) {
    __pipeline_wait_prior(AHEAD - 1);
    __syncthreads(); /* plane + R has arrived, and all are done with the slots of plane - 1 */
    fetch_for(plane + AHEAD);
    UNROLL for (int k = 0; k < 2 * R; k++) column[k] = column[k + 1];
    column[2 * R] = load<V>(ring.own(plane + R));
    auto at = [&](int f, int dx, int dy, int dz) {
      if (f == PREVIOUS || f == SPEED)
        return load<V>(ring.own(f, plane)).value[dx];
      if (dx >= 0 && dx < V && dy == 0)
        return column[R + dz].value[dx];
      return load<V>(ring.own(plane) + dy * ring.PITCH + (dx & -V)).value[dx & (V - 1)];
    };
    store(to + (first + plane * P::PLANE), next_pack<P, V>(at, 0, x, y, z + plane));
  }
}

#endif
