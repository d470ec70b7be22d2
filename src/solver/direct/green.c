/* The Green's function of the stencil on an unbounded grid. It is the integral over time of what a
 * unit of heat does there, which is a product over the axes of exp(-2 c t) I_d(2 c t), with c the
 * coupling, d the distance, and I the modified Bessel function. The midpoint rule in log t has an
 * error of about exp(-pi^2 / step), which is 2e-8. */
#include "direct.h"

static const double log_step = 0.55;

/* Heat has hardly moved before the first, and is nearly even across the grid after the second. All
 * times before or after those make one term. The rest of the integral is negligible, or a constant.
 */
static const double early = 1e-3, late = 1e3, furthest = 1e20;

static void add_term(green_terms *g, double weight, double time) {
  g->weights[g->count] = weight;
  g->times[g->count++] = time;
}

static double at_source(const ferry_poisson *s, double time) {
  double product = 1, factor;
  for (int a = 0; a < s->axes; a++) {
    green_factors(time, s->equation.axis[a].coupling, 1, &factor);
    product *= factor;
  }
  return product;
}

/* Returns the time at which the sum ends. */
static double add_late_term(const ferry_poisson *s, green_terms *g, double first, double step) {
  double heat = 0, heat_over_time = 0, time = first;
  for (int k = 0; k * step < log(furthest); k++) {
    heat += step * time * at_source(s, time);
    heat_over_time += step * at_source(s, time);
    time *= exp(step);
  }
  add_term(g, heat / at_source(s, heat / heat_over_time), heat / heat_over_time);
  return time * exp(-step / 2);
}

green_terms green_terms_of(const ferry_poisson *s) {
  const equation_axis *axes = s->equation.axis;
  double crossing = 0; /* the time that heat takes across the grid; the largest coupling is 1 */
  for (int a = 0; a < s->axes; a++)
    crossing += pow((double)s->options.size[a] + 1, 2) / axes[a].coupling;
  double step = fmax(log_step, log(late * crossing / early) / (MOST_TERMS - 4));
  green_terms g = {0};
  add_term(&g, step * early / expm1(step), early * expm1(step) / expm1(2 * step));
  double time = early;
  while (time < late * crossing) {
    add_term(&g, step * time, time);
    time *= exp(step);
  }
  double end = add_late_term(s, &g, time, step);
  if (s->axes == 2) {
    /* The constant that leaves -log(r) / (2 pi k), with r in the caller's units. */
    const double euler = 0.57721566490153286;
    double mean = sqrt(axes[0].coupling * axes[1].coupling);
    add_term(&g,
             (euler - log(4 * end * mean) - log(s->facts.spacing[0] * s->facts.spacing[1])) /
                 (4 * M_PI * mean),
             INFINITY);
  }
  return g;
}

/* By Debye's expansion where that has ten digits, and else by the ratios of neighbours, from far
 * out inward. An infinite time stands for a constant. */
void green_factors(double time, double coupling, int64_t count, double *factors) {
  double x = 2 * coupling * time;
  if (x > 3e4) {
    for (int64_t k = 0; k < count; k++) {
      double d = (double)k, r = hypot(d, x);
      factors[k] = isinf(x) ? 1
                            : exp(d * d / (r + x) - d * asinh(d / x)) / sqrt(2 * M_PI * r) *
                                  (1 + (3 - 5 * d * d / (r * r)) / (24 * r));
    }
  } else {
    double ratio = 0, beyond = 0; /* the second: the sum of all further ones, over this one */
    for (int64_t k = count + 40 + (int64_t)(10 * sqrt(x)); k > 0; k--) {
      ratio = x / (2 * (double)k + x * ratio);
      beyond = ratio * (1 + beyond);
      if (k < count)
        factors[k] = ratio;
    }
    factors[0] = 1 / (1 + 2 * beyond);
    for (int64_t k = 1; k < count; k++)
      factors[k] *= factors[k - 1];
  }
  for (int64_t k = 1; k < count; k++) /* subnormal products are slow */
    factors[k] = factors[k] < 1e-30 * factors[0] ? 0 : factors[k];
}
