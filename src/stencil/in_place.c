#include "in_place.h"

#include "state.h"

static void move_into(ferry_field *field, ferry_field *spare) {
  const grid_part *part = &field->grid->parts[0];
  int64_t size = value_bytes(field->type), before = part->origin * size;
  char *from = field->values[0], *to = spare->values[0];
  ferry_queue_copy(part->queue, FERRY_WITHIN, to - before, from - before, part->length * size);
  field->values[0] = to;
  spare->values[0] = from;
}

void ferry_stepper_move_home(ferry_stepper *stepper, int field, const void *home,
                             ferry_error *error) {
  ferry_stepper *s = stepper;
  ferry_field *spare = NULL;
  for (int f = 0; f < s->moving; f++)
    if (s->spares[f] && (!spare || s->spares[f]->values[0] == home))
      spare = s->spares[f];
  for (int f = 0; spare && f < s->moving; f++)
    if (f != field && s->fields[f]->values[0] == home)
      move_into(s->fields[f], spare);
  if (spare && spare->values[0] == home)
    move_into(s->fields[field], spare);
  ferry_queue_wait(s->parts[0].queue, error);
}
