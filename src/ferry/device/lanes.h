/* The few NVIDIA instructions that OpenMP has no words for. A kernel that uses them runs teams of
 * whole warps, and all their lanes must reach every call together. The tests define this guard, and
 * put a model in its place. */
#ifndef FERRY_DEVICE_LANES_H
#define FERRY_DEVICE_LANES_H

#include "kernel.h"

/* The host's copy of a warp kernel is never run, and compiles to nothing. */
#ifdef __NVPTX__
enum { FERRY_ON_WARPS = true };
#define ferry_prefetch(address) __asm__ volatile("prefetch.global.L2 [%0];" ::"l"(address))
#define ferry_team_barrier() __nvvm_bar_sync(0)
#define FERRY_WARPS_MEMORY FERRY_BLOCK_MEMORY /* at file scope */
#else
enum { FERRY_ON_WARPS = false };
#define ferry_prefetch(address) __builtin_prefetch(address)
#define ferry_team_barrier() ((void)0)
#endif

/* The word of the lane that is `distance` to the east, or a lane's own if there is none. Not
 * volatile, unlike the builtin, so that one that is not used is dropped. */
FERRY_INLINE int ferry_lane_word(int word, int distance) {
#ifdef __NVPTX__
  if (distance < 0)
    __asm__("shfl.sync.up.b32 %0, %1, %2, 0, -1;" : "=r"(word) : "r"(word), "r"(-distance));
  else
    __asm__("shfl.sync.down.b32 %0, %1, %2, 31, -1;" : "=r"(word) : "r"(word), "r"(distance));
#endif
  (void)distance;
  return word;
}

FERRY_INLINE float ferry_lane_f32(float value, int distance) {
  union {
    float whole;
    int word;
  } bits = {value};
  bits.word = ferry_lane_word(bits.word, distance);
  return bits.whole;
}

FERRY_INLINE double ferry_lane_f64(double value, int distance) {
  union {
    double whole;
    int words[2];
  } bits = {value};
  bits.words[0] = ferry_lane_word(bits.words[0], distance);
  bits.words[1] = ferry_lane_word(bits.words[1], distance);
  return bits.whole;
}

#define ferry_from_lane(value, distance)                                                           \
  _Generic(value, float: ferry_lane_f32, double: ferry_lane_f64)(value, distance)

#define ferry_lane_team omp_get_team_num
#define ferry_lane_thread omp_get_thread_num

#define FERRY_WARP_KERNEL(name, task_type, body)                                                   \
  FERRY_KERNEL(name, task_type, if (FERRY_ON_WARPS)(body))

#endif
