/* Divides a node's devices among its ranks: as evenly as their views allow, and among the even
 * ways, the one with the least total distance. A pure function of its input. */
#ifndef FERRY_PLACEMENT_H
#define FERRY_PLACEMENT_H

#include "ferry/error.h"

enum { FERRY_INVISIBLE = -1 };

/* Both tables are [ranks][devices]. Every rank must see a device. With `use_all`, a rank may
 * get several devices; without, exactly one. */
bool ferry_placement_solve(int ranks, int devices, const int *distance, bool use_all, bool *uses,
                           ferry_error *error);

#endif
