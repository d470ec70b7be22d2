/* Loads and stores of several values of a row, for the stencil peers. */
#ifndef BASELINES_PACKS_H
#define BASELINES_PACKS_H

#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")

/* V values of a row, which one instruction moves. */
template <class T, int V> struct alignas(V * sizeof(T)) pack {
  T value[V];
};

template <int V, class T> INLINE pack<T, V> load(const T *first) {
  return *reinterpret_cast<const pack<T, V> *>(first);
}

template <int V, class T> INLINE void store(T *first, pack<T, V> values) {
  *reinterpret_cast<pack<T, V> *>(first) = values;
}

/* From an array that the kernel does not write. nvcc would split a plain load of floats, and
 * would not merge equal calls of __ldg(), which is volatile. */
template <int V, class T> INLINE pack<T, V> load_constant(const T *first) {
  pack<T, V> p;
  if constexpr (V == 4)
    asm("ld.global.nc.v4.f32 {%0, %1, %2, %3}, [%4];"
        : "=f"(p.value[0]), "=f"(p.value[1]), "=f"(p.value[2]), "=f"(p.value[3])
        : "l"(first));
  else if constexpr (V == 2 && sizeof(T) == 4)
    asm("ld.global.nc.v2.f32 {%0, %1}, [%2];" : "=f"(p.value[0]), "=f"(p.value[1]) : "l"(first));
  else
    p = load<V>(first);
  return p;
}

#endif
