/* A team computes a tile of c, and each of its threads keeps 8 x 8 of that in registers. Slabs of a
 * and b pass through team memory, so a value loaded once serves a whole row or column of the tile.
 * The next slabs are on their way while these are multiplied, and two sets save a barrier. */
#include "base/real.h"
#include "kernels.h"

/* Teams are small enough for a multiprocessor to hold two, which fill each other's pauses. */
enum {
  HEIGHT = 64,
  WIDTH = 128,
  SHARE = 8,
  UP = HEIGHT / SHARE,
  ACROSS = WIDTH / SHARE,
  TEAM = UP * ACROSS,
  PIECES = SHARE / VECTOR, /* a thread's rows and columns are vectors, spread over the tile */
  SLAB = 4 * VECTOR,       /* values of k; it divides the product's `depth` */
  A_ROW = SLAB / VECTOR,   /* vectors */
  B_ROW = WIDTH / VECTOR,
  A_LOADS = HEIGHT * A_ROW / TEAM, /* vectors per thread and slab */
  B_LOADS = SLAB * B_ROW / TEAM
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
  vector a[SLAB][HEIGHT / VECTOR + 1], b[SLAB][B_ROW];
} slabs;

typedef struct {
  const real *a, *b; /* these three point at the tile's first row or column */
  real *c;
  int64_t depth, pitch;
  int rows, columns; /* fewer at the edges */
} tile;

typedef struct {
  vector a[A_LOADS], b[B_LOADS];
} in_flight;

INLINE unsigned at_most(unsigned value, int most) {
  return value < (unsigned)most ? value : (unsigned)most;
}

/* Beyond an edge it repeats the last row or column, whose results are never stored. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): they are below 128
INLINE in_flight fetch(tile t, unsigned thread, int64_t first) {
  in_flight next;
  const real *a = t.a + thread % A_ROW * VECTOR + first;
  const real *b =
      t.b + at_most(thread % B_ROW * VECTOR, t.columns - VECTOR) + thread / B_ROW * t.pitch;
  for (unsigned load = 0; load < A_LOADS; load++)
    next.a[load] =
        *(const vector *)(a + at_most((load * TEAM + thread) / A_ROW, t.rows - 1) * t.depth);
  for (unsigned load = 0; load < B_LOADS; load++)
    next.b[load] = *(const vector *)(b + (first + load * (TEAM / B_ROW)) * t.pitch);
  return next;
}
// NOLINTEND(bugprone-implicit-widening-of-multiplication-result)

INLINE void deposit(slabs *s, unsigned thread, in_flight next) {
  for (unsigned load = 0; load < A_LOADS; load++)
    for (unsigned e = 0; e < VECTOR; e++)
      ((real *)s->a[thread % A_ROW * VECTOR + e])[load * (TEAM / A_ROW) + thread / A_ROW] =
          next.a[load][e];
  for (unsigned load = 0; load < B_LOADS; load++)
    s->b[load * (TEAM / B_ROW) + thread / B_ROW][thread % B_ROW] = next.b[load];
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
      a[piece] = s->a[l][piece * UP + y_of(thread)];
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
      int i = (int)((row / VECTOR * UP + y_of(thread)) * VECTOR + row % VECTOR);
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
  int across = (int)((pitch + WIDTH - 1) / WIDTH);
  int tiles = across * (int)((m + HEIGHT - 1) / HEIGHT); /* far fewer than 2^31 */
  ferry_teams teams = ferry_cooperating_teams(p->device, tiles, TEAM);

#pragma omp target teams device(p->device->id) is_device_ptr(a, b, c) num_teams(teams.count)       \
    thread_limit(teams.size)
  {
    slabs both[2];
#if defined __NVPTX__ || defined __AMDGCN__ /* a CPU has no such memory, and would say so */
#pragma omp allocate(both) allocator(omp_pteam_mem_alloc)
#endif
#pragma omp parallel
    for (int number = omp_get_team_num(); number < tiles; number += omp_get_num_teams()) {
      int64_t i = (int64_t)(number / across) * HEIGHT, j = (int64_t)(number % across) * WIDTH;
      int rows = (int)(m - i < HEIGHT ? m - i : HEIGHT);
      int columns = (int)(pitch - j < WIDTH ? pitch - j : WIDTH);
      multiply_tile((tile){.a = a + i * depth,
                           .b = b + j,
                           .c = c + i * pitch + j,
                           .depth = depth,
                           .pitch = pitch,
                           .rows = rows,
                           .columns = columns},
                    both);
    }
  }
}
