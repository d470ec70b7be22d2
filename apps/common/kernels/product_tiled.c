/* A team computes a tile of c, and each of its threads keeps 8 x 8 of that in registers. Slabs of a
 * and b pass through team memory, so a value loaded once serves a whole row or column of the tile.
 * The next slabs are on their way while these are multiplied, and two sets save a barrier. */
#include "base/real.h"
#include "device/queue.h"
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
enum { PARTS = FERRY_ON_GPU ? 1 : TEAM };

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

FERRY_INLINE unsigned at_most(unsigned value, int most) {
  return value < (unsigned)most ? value : (unsigned)most;
}

/* Beyond an edge it repeats the last row or column, whose results are never stored. */
// NOLINTBEGIN(bugprone-implicit-widening-of-multiplication-result): they are below 128
FERRY_INLINE in_flight fetch(tile t, unsigned thread, int64_t first) {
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

FERRY_INLINE void deposit(slabs *s, unsigned thread, in_flight next) {
  for (unsigned load = 0; load < A_LOADS; load++)
    for (unsigned e = 0; e < VECTOR; e++)
      ((real *)s->a[thread % A_ROW * VECTOR + e])[load * (TEAM / A_ROW) + thread / A_ROW] =
          next.a[load][e];
  for (unsigned load = 0; load < B_LOADS; load++)
    s->b[load * (TEAM / B_ROW) + thread / B_ROW][thread % B_ROW] = next.b[load];
}

/* Threads come in squares of four, which team memory serves with half as many reads. */
FERRY_INLINE unsigned x_of(unsigned thread) {
  return thread / 2 % ACROSS;
}

FERRY_INLINE unsigned y_of(unsigned thread) {
  return thread / (2 * ACROSS) * 2 + thread % 2;
}

FERRY_INLINE void multiply(const slabs *s, unsigned thread, vector sums[SHARE][PIECES]) {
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

FERRY_INLINE void store(tile t, unsigned thread, vector sums[SHARE][PIECES]) {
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
FERRY_INLINE void multiply_tile(tile t, slabs both[2]) {
  unsigned me = (unsigned)ferry_this_thread().index, current = 0;
  vector sums[PARTS][SHARE][PIECES] = {{{{0}}}};
  in_flight next[PARTS];
  for (unsigned part = 0; part < PARTS; part++)
    next[part] = fetch(t, me + part, 0);
  for (int64_t first = 0; first < t.depth; first += SLAB, current ^= 1) {
    for (unsigned part = 0; part < PARTS; part++) {
      deposit(&both[current], me + part, next[part]);
      next[part] = fetch(t, me + part, first + SLAB < t.depth ? first + SLAB : first);
    }
    FERRY_BLOCK_BARRIER
    for (unsigned part = 0; part < PARTS; part++)
      multiply(&both[current], me + part, sums[part]);
  }
  for (unsigned part = 0; part < PARTS; part++)
    store(t, me + part, sums[part]);
  FERRY_BLOCK_BARRIER
}

FERRY_INLINE void multiply_tiles(const tile *all) {
  FERRY_BLOCK_MEMORY slabs both[2];
  int across = (all->columns + WIDTH - 1) / WIDTH;
  FERRY_FOR_BLOCKS (number, across * ((all->rows + HEIGHT - 1) / HEIGHT)) {
    int i = number / across * HEIGHT, j = number % across * WIDTH;
    multiply_tile((tile){.a = all->a + i * all->depth,
                         .b = all->b + j,
                         .c = all->c + i * all->pitch + j,
                         .depth = all->depth,
                         .pitch = all->pitch,
                         .rows = all->rows - i < HEIGHT ? all->rows - i : HEIGHT,
                         .columns = all->columns - j < WIDTH ? all->columns - j : WIDTH},
                  (slabs *)both);
  }
}

FERRY_KERNEL(TYPED(multiplier), tile, multiply_tiles)

void TYPED(product_tiled)(const product *p) {
  tile all = {p->on_device.a, p->on_device.b, p->on_device.c, p->depth,
              p->pitch,       (int)p->m,      (int)p->pitch};
  int64_t tiles = groups_of(p->pitch, WIDTH) * groups_of(p->m, HEIGHT);
  ferry_queue_launch(&(ferry_queue){p->device}, TYPED(multiplier),
                     ferry_device_teams(p->device, tiles, TEAM), &all, sizeof all);
}
