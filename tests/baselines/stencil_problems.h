/* The point functions of the stencil peers: those of template-stencil and its examples, with their
 * preset parameters, fixed sides and no absorbing layer. at(FIELD, x, y, z) is a value at an offset
 * from the point, and next(at, f) is the point's next value in the changing field f. */
#ifndef BASELINES_STENCIL_PROBLEMS_H
#define BASELINES_STENCIL_PROBLEMS_H

#include "packs.h"

/* Changing fields count from 0. A wave also reads these two, at the point only, and its next value
 * replaces the previous one. Jacobi's source takes the place of the speed. */
enum { PREVIOUS = -1, SPEED = -2, SOURCE = SPEED };

/* Sizes are constants, so that offsets become part of the instructions. */
template <class T, int Axes, int Radius, int Fields = 1, bool InPlace = false,
          int Side = Axes == 2 ? 10240 : 512>
struct problem {
  using real = T;
  static constexpr int AXES = Axes, R = Radius, FIELDS = Fields;
  static constexpr bool IN_PLACE = InPlace, READS_SPEED = InPlace;
  static constexpr int N = Side, NZ = Axes == 2 ? 1 : N;
  static constexpr int PLANE = N * N, POINTS = PLANE * NZ;

  static INLINE bool is_fixed(int x, int y, int z) {
    return (x < R) | (x >= N - R) | (y < R) | (y >= N - R) | (Axes == 3 && (z < R) | (z >= N - R));
  }
};

template <class At> INLINE auto cross(At at, int f, int r) {
  return (at(f, -r, 0, 0) + at(f, r, 0, 0)) + (at(f, 0, -r, 0) + at(f, 0, r, 0));
}

template <class At> INLINE auto star(At at, int r) {
  return cross(at, 0, r) + (at(0, 0, 0, -r) + at(0, 0, 0, r));
}

template <class At> INLINE auto centre(At at, int f) {
  return at(f, 0, 0, 0);
}

template <int Side> struct heat : problem<double, 2, 1, 1, false, Side> {
  template <class At> static INLINE double next(At at, int) {
    double u = centre(at, 0);
    return u + 0.2 * (cross(at, 0, 1) - 4 * u);
  }
};

/* With Ferry's bits. 4 u is exact, so a fused multiply-add changes nothing there. */
struct heat_without_fma : heat<10240> {
  template <class At> static INLINE real next(At at, int) {
    real u = centre(at, 0);
    return u + __dmul_rn(0.2, cross(at, 0, 1) - 4 * u);
  }
};

struct box : problem<double, 2, 1> {
  template <class At> static INLINE real next(At at, int) {
    real corners = (at(0, -1, -1, 0) + at(0, 1, -1, 0)) + (at(0, -1, 1, 0) + at(0, 1, 1, 0));
    constexpr real weight = 0.25 / 6;
    return (1 - 20 * weight) * centre(at, 0) + weight * (4 * cross(at, 0, 1) + corners);
  }
};

template <int Side> struct wave : problem<float, 2, 2, 1, true, Side> {
  using real = float;
  template <class At> static INLINE real next(At at, int) {
    real u = centre(at, 0), speed = centre(at, SPEED);
    real laplacian = -5 * u + 4.f / 3 * cross(at, 0, 1) - 1.f / 12 * cross(at, 0, 2);
    return 2 * u - centre(at, PREVIOUS) + speed * speed * laplacian;
  }
};

struct reaction : problem<float, 2, 1, 2> {
  template <class At> static INLINE real next(At at, int f) {
    constexpr real du = 0.16f, dv = 0.08f, feed = 0.035f, kill = 0.06f;
    real u = centre(at, 0), v = centre(at, 1), rate = u * v * v;
    return f == 0 ? (1 - 4 * du - feed) * u + du * cross(at, 0, 1) - rate + feed
                  : (1 - 4 * dv - feed - kill) * v + dv * cross(at, 1, 1) + rate;
  }
};

struct heat3d : problem<double, 3, 1> {
  template <class At> static INLINE real next(At at, int) {
    return (1 - 6 * 0.125) * centre(at, 0) + 0.125 * star(at, 1);
  }
};

struct wave3d : problem<float, 3, 4, 1, true> {
  template <class At> static INLINE real next(At at, int) {
    real u = centre(at, 0), speed = centre(at, SPEED);
    real laplacian = -205.f / 24 * u + 8.f / 5 * star(at, 1) - 1.f / 5 * star(at, 2) +
                     8.f / 315 * star(at, 3) - 1.f / 560 * star(at, 4);
    return 2 * u - centre(at, PREVIOUS) + speed * speed * laplacian;
  }
};

/* The peer of ferry-poisson in three dimensions. The source has been multiplied by h^2. */
template <int Side> struct jacobi3d : problem<double, 3, 1, 1, false, Side> {
  static constexpr bool READS_SPEED = true;
  template <class At> static INLINE double next(At at, int) {
    return (1.0 / 6) * (star(at, 1) + centre(at, SOURCE));
  }
};

#endif
