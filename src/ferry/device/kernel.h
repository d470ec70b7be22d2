/* The one way to define a kernel. It is installed for <ferry/stencil.h>, and is not for users.
 *
 *   typedef struct { double *values; int64_t count; } doubling;
 *   FERRY_INLINE void double_all(const doubling *task) {
 *     FERRY_FOR_EACH(k, task->count) task->values[k] *= 2;
 *   }
 *   FERRY_KERNEL(doubler, doubling, double_all)
 *
 * Work is dealt out to blocks. A block is a team on a GPU, and one thread on a CPU, whose barriers
 * would be too dear. OpenMP may grant fewer of either than was asked for, so kernels loop. */
#ifndef FERRY_DEVICE_KERNEL_H
#define FERRY_DEVICE_KERNEL_H

#include <omp.h>
#include <stdbool.h>
#include <stdint.h>

#define FERRY_INLINE static inline __attribute__((always_inline))
#define FERRY_PRAGMA(...) _Pragma(#__VA_ARGS__)

#if defined __NVPTX__ || defined __AMDGCN__
enum { FERRY_ON_GPU = true };
#define FERRY_BLOCK_MEMORY static __attribute__((address_space(3), loader_uninitialized))
#define FERRY_BLOCK_BARRIER FERRY_PRAGMA(omp barrier)
#else
enum { FERRY_ON_GPU = false };
#define FERRY_BLOCK_MEMORY
#define FERRY_BLOCK_BARRIER
#endif

/* From Hopper on, a queue starts a kernel while the one before it ends. It then waits here. */
#if defined __NVPTX__ && __CUDA_ARCH__ >= 900
#define FERRY_AWAIT_LAST_KERNEL() __asm__ volatile("griddepcontrol.wait;" ::: "memory")
#else
#define FERRY_AWAIT_LAST_KERNEL() ((void)0)
#endif

/* A clause for FERRY_KERNEL_WITH: so many for each thread of an NVIDIA GPU, or with 0 any. It is a
 * bound on the threads of a team, which have 65,536 between them. */
#ifdef __NVPTX__
#define FERRY_MOST_REGISTERS(count)                                                                \
  ompx_attribute(                                                                                  \
      __attribute__((launch_bounds((count) ? 65536 / ((count) + !(count)) / 128 * 128 : 0))))
#else
#define FERRY_MOST_REGISTERS(count)
#endif

/* Values for num_teams and thread_limit. A CPU gets one team. */
typedef struct {
  int count, size;
} ferry_teams;

/* A kernel's task travels with its launch as scalars, since a struct or a `map` would cost a copy.
 * LLVM's runtime passes at most 32 of them to a parallel region. */
enum { FERRY_TASK_WORDS = 30 };

/* A call is a blocking launch. */
typedef void ferry_device_kernel(int device, ferry_teams teams,
                                 const uint64_t words[FERRY_TASK_WORDS]);

#define FERRY_TEN_WORDS(f, n)                                                                      \
  f(n, 0), f(n, 1), f(n, 2), f(n, 3), f(n, 4), f(n, 5), f(n, 6), f(n, 7), f(n, 8), f(n, 9)
#define FERRY_ALL_WORDS(f) FERRY_TEN_WORDS(f, 0), FERRY_TEN_WORDS(f, 1), FERRY_TEN_WORDS(f, 2)
#define FERRY_WORD(tens, ones) word##tens##ones
#define FERRY_WORD_COPY(tens, ones) FERRY_WORD(tens, ones) = words[10 * (tens) + (ones)]

/* Defines a kernel that calls body(&task) on every thread. With a bare pair of `teams` and
 * `parallel`, the compiler knows that branches are uniform, and no loop state takes registers. */
// NOLINTBEGIN(bugprone-macro-parentheses): clauses take none
#define FERRY_KERNEL(name, task_type, body) FERRY_KERNEL_WITH(name, task_type, body, )
#define FERRY_KERNEL_WITH(name, task_type, body, clauses)                                          \
  static void name(int device, ferry_teams teams, const uint64_t words[FERRY_TASK_WORDS]) {        \
    _Static_assert(sizeof(task_type) <= FERRY_TASK_WORDS * sizeof *words, "a task is too large");  \
    uint64_t FERRY_ALL_WORDS(FERRY_WORD_COPY);                                                     \
    int count = teams.count, size = teams.size;                                                    \
    FERRY_PRAGMA(omp target teams device(device) num_teams(count) thread_limit(size) clauses)      \
    FERRY_PRAGMA(omp parallel) {                                                                   \
      const union {                                                                                \
        uint64_t words[FERRY_TASK_WORDS];                                                          \
        task_type task;                                                                            \
      } got = {{FERRY_ALL_WORDS(FERRY_WORD)}};                                                     \
      FERRY_AWAIT_LAST_KERNEL();                                                                   \
      body(&got.task);                                                                             \
    }                                                                                              \
  }
// NOLINTEND(bugprone-macro-parentheses)

/* A block of a launch, or a thread of a block. */
typedef struct {
  int index, count;
} ferry_one_of;

FERRY_INLINE ferry_one_of ferry_this_block(void) {
  return FERRY_ON_GPU ? (ferry_one_of){omp_get_team_num(), omp_get_num_teams()}
                      : (ferry_one_of){omp_get_thread_num(), omp_get_num_threads()};
}

FERRY_INLINE ferry_one_of ferry_this_thread(void) {
  return FERRY_ON_GPU ? (ferry_one_of){omp_get_thread_num(), omp_get_num_threads()}
                      : (ferry_one_of){0, 1};
}

typedef struct {
  int64_t first, end, step;
} ferry_turns;

/* A GPU's threads interleave their items, and a CPU's take adjacent ones. */
FERRY_INLINE ferry_turns ferry_turns_of(ferry_one_of block, int64_t items) {
  ferry_one_of thread = ferry_this_thread();
  if (FERRY_ON_GPU)
    return (ferry_turns){(int64_t)block.index * thread.count + thread.index, items,
                         (int64_t)block.count * thread.count};
  return (ferry_turns){items * block.index / block.count, items * (block.index + 1) / block.count,
                       1};
}

// NOLINTBEGIN(bugprone-macro-parentheses): they declare their arguments
/* A loop that all threads of the launch share; and the turns of it that fall to one block. On a
 * CPU, asking for the block is a call, which must stay out of the loop. */
#define FERRY_FOR_EACH(k, items) FERRY_FOR_BLOCKS_SHARE (k, items, ferry_this_block())
#define FERRY_FOR_BLOCKS_SHARE(k, items, block)                                                    \
  for (int64_t k = ferry_turns_of(block, items).first, k##_end = ferry_turns_of(block, items).end; \
       k < k##_end; k += FERRY_ON_GPU ? ferry_turns_of(block, items).step : 1)

/* A loop that the blocks share; and one that the threads of a block share. */
#define FERRY_FOR_BLOCKS(k, items)                                                                 \
  for (int k = ferry_this_block().index; k < (items); k += ferry_this_block().count)
#define FERRY_FOR_THREADS(k, items)                                                                \
  for (int k = ferry_this_thread().index; k < (items); k += ferry_this_thread().count)
// NOLINTEND(bugprone-macro-parentheses)

#endif
