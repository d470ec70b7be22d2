/* Checkpoints: fields of one grid and your own state in one file, which appears whole or not at
 * all, and restarts on any ranks and devices. These calls are collective. */
#ifndef FERRY_CHECKPOINT_H
#define FERRY_CHECKPOINT_H

#include "grid.h"

FERRY_API_BEGIN

enum { FERRY_MOST_STATE_BYTES = 1 << 20 };

typedef struct {
  ferry_field *const *fields; /* their halos are not saved */
  int field_count;
  void *state; /* such as the step and the parameters; rank 0's bytes are saved, and all get them */
  int64_t state_bytes;
} ferry_checkpoint;

bool ferry_checkpoint_write(const char *path, const ferry_checkpoint *checkpoint,
                            ferry_error *error);

/* Refuses a file whose grid, fields or size of state differ, or that is damaged. Damage to its
 * values shows only once the fields hold them. */
bool ferry_checkpoint_read(const char *path, const ferry_checkpoint *checkpoint,
                           ferry_error *error);

/* Only the state, for a program that needs it before it makes its grid. */
bool ferry_checkpoint_read_state(const ferry_job *job, const char *path, void *state,
                                 int64_t state_bytes, ferry_error *error);

FERRY_API_END

#endif
