/* The point functions of the examples lbm, elastic and fdtd, with their preset parameters, periodic
 * sides and no absorbing layer. at(FIELD, x, y, z) is a value at an offset from the point. A stage
 * sets written(stage) fields, from first_written(stage) on. */
#ifndef BASELINES_MODEL_PROBLEMS_H
#define BASELINES_MODEL_PROBLEMS_H

#include "packs.h"

#define CONSTEXPR static constexpr __host__ __device__

enum { SOLID = -1 }; /* a mask of bytes */

template <class At> INLINE float along(At at, int f, int axis, int n) {
  return at(f, n * (axis == 0), n * (axis == 1), n * (axis == 2));
}

/* D3Q19 with two relaxation times. Directions i and i + 9 are opposite, and the last is at rest. */
struct lbm {
  static constexpr int R = 1, FIELDS = 19, CHANGING = 19, STAGES = 1;
  static constexpr bool IN_PLACE = false;
  static constexpr double LOW = -0.001, WIDTH = 0.002; /* of seeded values that are stable */

  CONSTEXPR int first_written(int) {
    return 0;
  }

  CONSTEXPR int written(int) {
    return 19;
  }

  CONSTEXPR int c(int i, int a) {
    constexpr int table[9][3] = {{1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0}, {1, -1, 0},
                                 {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}};
    return i < 9 ? table[i][a] : -table[i - 9][a];
  }

  /* All loads are under way before the mask is looked at. Only points by a wall load again. */
  template <class At> static INLINE void next(At at, int, float *next) {
    constexpr float viscosity = 0.1f, push = 1e-5f;
    constexpr float even_rate = 1 / (0.5f + 3 * viscosity),
                    odd_rate = 1 / (0.5f + 1 / (16 * viscosity));
    float f[19], u[3] = {push / 2, 0, 0}, density = f[18] = at(18, 0, 0, 0);
    unsigned walls = 0;
    UNROLL for (int i = 0; i < 18; i++) {
      f[i] = at(i, -c(i, 0), -c(i, 1), -c(i, 2));
      walls |= (unsigned)(at(SOLID, -c(i, 0), -c(i, 1), -c(i, 2)) != 0) << i;
    }
    bool is_solid = at(SOLID, 0, 0, 0) != 0;
    if (walls && !is_solid) {
      UNROLL for (int i = 0; i < 18; i++) f[i] = walls >> i & 1 ? at((i + 9) % 18, 0, 0, 0) : f[i];
    }
    UNROLL for (int i = 0; i < 9; i++) {
      density += f[i] + f[i + 9];
      UNROLL for (int a = 0; a < 3; a++) if (c(i, a)) u[a] += c(i, a) * (f[i] - f[i + 9]);
    }
    float still = density - 1.5f * (u[0] * u[0] + u[1] * u[1] + u[2] * u[2]);
    next[18] = f[18] + even_rate * (1.0f / 3 * still - f[18]);
    UNROLL for (int i = 0; i < 9; i++) {
      float weight = i < 3 ? 1.0f / 18 : 1.0f / 36, cu = 0;
      UNROLL for (int a = 0; a < 3; a++) if (c(i, a)) cu += c(i, a) * u[a];
      float even = (f[i] + f[i + 9]) / 2, odd = (f[i] - f[i + 9]) / 2;
      even += even_rate * (weight * (still + 4.5f * cu * cu) - even);
      odd += odd_rate * (3 * weight * cu - odd) + (1 - odd_rate / 2) * 3 * weight * c(i, 0) * push;
      next[i] = even + odd;
      next[i + 9] = even - odd;
    }
    UNROLL for (int i = 0; i < 19; i++) next[i] = is_solid ? 0 : next[i];
  }
};

struct elastic {
  enum { V = 0, NORMAL = 3, SHEAR = 6, BUOYANCY = 9, LAMBDA, MU };
  static constexpr int R = 2, FIELDS = 12, CHANGING = 9, STAGES = 2;
  static constexpr bool IN_PLACE = true;
  static constexpr double LOW = 0.05, WIDTH = 0.1;

  CONSTEXPR int first_written(int stage) {
    return stage ? NORMAL : V;
  }

  CONSTEXPR int written(int stage) {
    return stage ? 6 : 3;
  }

  template <class At> static INLINE float slope(At at, int f, int axis, int ahead) {
    return 9.0f / 8 * (along(at, f, axis, ahead) - along(at, f, axis, ahead - 1)) -
           1.0f / 24 * (along(at, f, axis, ahead + 1) - along(at, f, axis, ahead - 2));
  }

  template <class At> static INLINE void next(At at, int stage, float *next) {
    UNROLL for (int a = 0; a < 3; a++) {
      int b = (a + 1) % 3, c = (a + 2) % 3;
      if (stage == 0) {
        float force =
            slope(at, NORMAL + a, a, 1) + slope(at, SHEAR + c, b, 0) + slope(at, SHEAR + b, c, 0);
        next[a] = at(V + a, 0, 0, 0) + at(BUOYANCY, 0, 0, 0) * force;
        continue;
      }
      float mu = at(MU, 0, 0, 0);
      float divergence = slope(at, V, 0, 0) + slope(at, V + 1, 1, 0) + slope(at, V + 2, 2, 0);
      next[a] = at(NORMAL + a, 0, 0, 0) + at(LAMBDA, 0, 0, 0) * divergence +
                2 * mu * slope(at, V + a, a, 0);
      next[3 + a] = at(SHEAR + a, 0, 0, 0) + mu * (slope(at, V + b, c, 1) + slope(at, V + c, b, 1));
    }
  }
};

struct fdtd {
  enum { E = 0, H = 3, PERMITTIVITY = 6 };
  static constexpr int R = 1, FIELDS = 7, CHANGING = 6, STAGES = 2;
  static constexpr bool IN_PLACE = true;
  static constexpr double LOW = 1, WIDTH = 1;

  CONSTEXPR int first_written(int stage) {
    return stage ? E : H;
  }

  CONSTEXPR int written(int) {
    return 3;
  }

  template <class At> static INLINE void next(At at, int stage, float *next) {
    constexpr float dt = 0.5f;
    int from = stage ? H : E, n = stage ? 1 : -1;
    float rate = stage ? __fdividef(dt, at(PERMITTIVITY, 0, 0, 0)) : dt;
    UNROLL for (int a = 0; a < 3; a++) {
      int b = (a + 1) % 3, c = (a + 2) % 3;
      float curl = (along(at, from + c, b, n) - at(from + c, 0, 0, 0)) -
                   (along(at, from + b, c, n) - at(from + b, 0, 0, 0));
      next[a] = at(first_written(stage) + a, 0, 0, 0) + rate * curl;
    }
  }
};

#endif
