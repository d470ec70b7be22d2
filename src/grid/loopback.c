/* FERRY_LOOPBACK=AXES[:MICROSECONDS:GB_PER_S] lets one rank be timed as one amid others. Along
 * those periodic axes its sides meet through all that ranks do, and its result can still be
 * checked. */
#include "grid.h"

#include <stdlib.h>

static bool read_link(const char *text, grid_link *link) {
  char *end;
  link->latency = 1e-6 * strtod(text + 1, &end);
  link->byte_seconds = *end == ':' ? 1e-9 / strtod(end + 1, &end) : 0;
  return !*end && link->latency >= 0 && link->latency <= 1 && link->byte_seconds > 0 &&
         link->byte_seconds <= 1e-3;
}

bool ferry_read_loopback(const ferry_job *job, grid_decomposition *decomposition,
                         ferry_error *error) {
  const char *text = getenv("FERRY_LOOPBACK"), *next = text;
  if (!text || !*text)
    return false;
  for (; *next >= 'x' && *next <= 'z' && decomposition->axes[*next - 'x'].low == FERRY_PERIODIC;
       next++)
    decomposition->axes[*next - 'x'].loopback = true;
  return (next > text && ferry_job_ranks(job) == 1 &&
          (!*next || (*next == ':' && read_link(next, &decomposition->link)))) ||
         ferry_fail(
             error, FERRY_BAD_INPUT,
             "FERRY_LOOPBACK is '%s', but must name periodic axes, such as y or xy, in a job "
             "of one rank. A link may follow, of up to a second and at least 1 kB/s: y:5:20 "
             "has 5 microseconds and 20 GB/s. Unset it, unless you are timing a subdomain.",
             text);
}
