/* The software that this process runs on. */
#ifndef COMMON_SOFTWARE_H
#define COMMON_SOFTWARE_H

/* The runtime and the driver are named by their libraries' files, which hold the version.
 * `driver` is empty if there is none. */
typedef struct {
  char compiler[64], runtime[64], driver[64], mpi[64];
} software;

software software_in_use(void);

#endif
