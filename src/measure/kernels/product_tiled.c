/* A team computes a 128 x 128 tile of c, and each of its threads keeps 8 x 8 of that in registers.
 * Slabs of a and b pass through team memory, so a value loaded once serves 128 multiplications.
 * The next slabs are on their way while these are multiplied, and two sets save a barrier. */
#include "kernels.h"
#include "real.h"

enum {
  TILE = 128,
  SHARE = 8,
  ACROSS = TILE / SHARE,
  TEAM = ACROSS * ACROSS,
  PIECES = SHARE / VECTOR,  /* a thread's rows and columns are vectors, ACROSS vectors apart */
  ROW = TILE / VECTOR,      /* vectors */
  LOADS = 2,                /* vectors per thread, matrix and slab */
  SLAB = LOADS * TEAM / ROW /* values of k; it divides the product's `depth` */
};

/* On a CPU, one thread plays all the team's parts in turn. */
#if defined __NVPTX__ || defined __AMDGCN__
enum { PARTS = 1 };
#else
enum { PARTS = TEAM };
#endif

#define INLINE static inline __attribute__((always_inline))

/* a is turned on its side, so that both are read along rows. Its padding spreads the stores over
 * the memory's banks. */
typedef struct {
  vector a[SLAB][ROW + 1], b[SLAB][ROW];
} slabs;

typedef struct {
  const real *a, *b; /* these three point at the tile's first row or column */
  real *c;
  int64_t depth, pitch;
  int rows, columns; /* fewer than TILE at the edges */
} tile;

typedef struct {
  vector a[LOADS], b[LOADS];
} in_flight;

INLINE unsigned at_most(unsigned value, int most) {
  return value < (unsigned)most ? value : (unsigned)most;
}

/* Beyond an edge it repeats the last row or column, whose results are never stored. */
INLINE in_flight fetch(tile t, unsigned thread, int64_t first) {
  in_flight next;
  for (unsigned load = 0, v = thread; load < LOADS; load++, v += TEAM) {
    unsigned row = at_most(v / (SLAB / VECTOR), t.rows - 1), l = v % (SLAB / VECTOR) * VECTOR;
    unsigned column = at_most(v % ROW * VECTOR, t.columns - VECTOR);
    next.a[load] = *(const vector *)(t.a + row * t.depth + l + first);
    next.b[load] = *(const vector *)(t.b + v / ROW * t.pitch + column + first * t.pitch);
  }
  return next;
}

INLINE void deposit(slabs *s, unsigned thread, in_flight next) {
  for (unsigned load = 0, v = thread; load < LOADS; load++, v += TEAM) {
    for (unsigned e = 0; e < VECTOR; e++)
      ((real *)s->a[v % (SLAB / VECTOR) * VECTOR + e])[v / (SLAB / VECTOR)] = next.a[load][e];
    s->b[v / ROW][v % ROW] = next.b[load];
  }
}

/* Threads come in squares of four, which team memory serves with half as many reads. */
INLINE unsigned x_of(unsigned thread) {
  return thread / 2 % ACROSS;
}

INLINE unsigned y_of(unsigned thread) {
  return thread / (2 * ACROSS) * 2 + thread % 2;
}

INLINE void multiply(const slabs *s, unsigned thread, vector sums[SHARE][PIECES]) {
#pragma GCC unroll 16
  for (int l = 0; l < SLAB; l++) {
    vector a[PIECES], b[PIECES];
    for (unsigned piece = 0; piece < PIECES; piece++) {
      a[piece] = s->a[l][piece * ACROSS + y_of(thread)];
      b[piece] = s->b[l][piece * ACROSS + x_of(thread)];
    }
#pragma GCC unroll 8
    for (int row = 0; row < SHARE; row++)
      for (int piece = 0; piece < PIECES; piece++)
        sums[row][piece] += a[row / VECTOR][row % VECTOR] * b[piece];
  }
}

INLINE void store(tile t, unsigned thread, vector sums[SHARE][PIECES]) {
#pragma GCC unroll 8
  for (unsigned row = 0; row < SHARE; row++)
    for (unsigned piece = 0; piece < PIECES; piece++) {
      int i = (int)((row / VECTOR * ACROSS + y_of(thread)) * VECTOR + row % VECTOR);
      int j = (int)((piece * ACROSS + x_of(thread)) * VECTOR);
      if (i < t.rows && j < t.columns)
        *(vector *)(t.c + i * t.pitch + j) = sums[row][piece];
    }
}

/* Called by all threads of a team. Loads start before the barrier, or the compiler would put them
 * off until their values are needed. The last step fetches its slabs again, to save a branch. */
INLINE void multiply_tile(tile t, slabs both[2]) {
  unsigned me = (unsigned)omp_get_thread_num(), current = 0;
  vector sums[PARTS][SHARE][PIECES] = {{{{0}}}};
  in_flight next[PARTS];
  for (unsigned part = 0; part < PARTS; part++)
    next[part] = fetch(t, me + part, 0);
  for (int64_t first = 0; first < t.depth; first += SLAB, current ^= 1) {
    for (unsigned part = 0; part < PARTS; part++) {
      deposit(&both[current], me + part, next[part]);
      next[part] = fetch(t, me + part, first + SLAB < t.depth ? first + SLAB : first);
    }
#pragma omp barrier
    for (unsigned part = 0; part < PARTS; part++)
      multiply(&both[current], me + part, sums[part]);
  }
  for (unsigned part = 0; part < PARTS; part++)
    store(t, me + part, sums[part]);
#pragma omp barrier
}

void TYPED(product_tiled)(const product *p) {
  const real *a = p->on_device.a, *b = p->on_device.b;
  real *c = p->on_device.c;
  int64_t m = p->m, depth = p->depth, pitch = p->pitch;
  int across = (int)((pitch + TILE - 1) / TILE);
  int tiles = across * (int)((m + TILE - 1) / TILE); /* far fewer than 2^31 */
  ferry_teams teams = cooperating_teams(p->device, tiles, TEAM);

#pragma omp target teams device(p->device->id) is_device_ptr(a, b, c) num_teams(teams.count)       \
    thread_limit(teams.size)
  {
    slabs both[2];
#if defined __NVPTX__ || defined __AMDGCN__ /* a CPU has no such memory, and would say so */
#pragma omp allocate(both) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int number = omp_get_team_num(); number < tiles; number += omp_get_num_teams()) {
      int64_t i = (int64_t)(number / across) * TILE, j = (int64_t)(number % across) * TILE;
      int rows = (int)(m - i < TILE ? m - i : TILE);
      int columns = (int)(pitch - j < TILE ? pitch - j : TILE);
      multiply_tile((tile){a + i * depth, b + j, c + i * pitch + j, depth, pitch, rows, columns},
                    both);
    }
  }
}
