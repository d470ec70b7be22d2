/* Fields whose memory is not one box with a halo: those in a region, and slices of others. */
#include "grid.h"

grid_view ferry_field_view(const ferry_field *field, int index, ferry_box box) {
  const grid_part *part = &field->grid->parts[index];
  grid_view whole = {
      field->values[index], field->type, {part->stride[0], part->stride[1], part->stride[2]}};
  return view_from(whole, part->box, box);
}

static ferry_box layer_of(ferry_region region, int k, ferry_box part) {
  part.low[region.axis] = greater(part.low[region.axis], region.low[k]);
  part.high[region.axis] =
      greater(lesser(part.high[region.axis], region.high[k]), part.low[region.axis]);
  return part;
}

ferry_box ferry_region_layout(ferry_region region, ferry_box part) {
  ferry_box layout = box_from(part, part.low);
  layout.high[region.axis] = box_size(layer_of(region, 0, part), region.axis) +
                             box_size(layer_of(region, 1, part), region.axis);
  return layout;
}

static field_pieces pieces_in_region(const ferry_field *field, int part) {
  ferry_region region = *field->region;
  ferry_box box = field->grid->parts[part].box, layout = ferry_region_layout(region, box);
  grid_view view = {
      field->values[part], field->type, {1, layout.high[0], layout.high[0] * layout.high[1]}};
  ferry_box lower = layer_of(region, 0, box), upper = layout;
  upper.low[region.axis] = box_size(lower, region.axis);
  return (field_pieces){
      2, {lower, layer_of(region, 1, box)}, {view, view_from(view, layout, upper)}};
}

/* The slice's points that lie in a box of the whole grid. */
static ferry_box sliced(ferry_box box, const ferry_grid_slice *slice) {
  box = box_from(box_intersection(box, slice->box), slice->box.low);
  for (int a = 0; a < AXES; a++) {
    box.low[a] = groups_of(box.low[a], slice->step[a]);
    box.high[a] = greater(groups_of(greater(box.high[a], 0), slice->step[a]), box.low[a]);
  }
  return box;
}

static field_pieces pieces_of_whole(const ferry_field *field, int part) {
  ferry_box box = field->grid->parts[part].box;
  return field->region ? pieces_in_region(field, part)
                       : (field_pieces){1, {box}, {ferry_field_view(field, part, box)}};
}

field_pieces ferry_field_pieces(const ferry_field *field, int part) {
  const ferry_grid_slice *slice = field->grid->slice;
  field_pieces pieces = pieces_of_whole(field->whole ? field->whole : field, part);
  for (int k = 0; field->whole && k < pieces.count; k++) {
    ferry_box box = sliced(pieces.boxes[k], slice), first = {0};
    for (int a = 0; a < AXES; a++)
      first.low[a] = slice->box.low[a] + box.low[a] * slice->step[a];
    if (!box_is_empty(box))
      pieces.views[k] = view_from(pieces.views[k], pieces.boxes[k], first);
    for (int a = 0; a < AXES; a++)
      pieces.views[k].stride[a] *= slice->step[a];
    pieces.boxes[k] = box;
  }
  return pieces;
}

void ferry_copy_field_box(const ferry_field *field, int part, grid_view other, ferry_box box,
                          bool to_field) {
  ferry_queue *queue = field->grid->parts[part].queue;
  field_pieces pieces = ferry_field_pieces(field, part);
  bool has_gaps = (field->whole ? field->whole : field)->region;
  if (has_gaps && !to_field)
    ferry_copy_box(queue, other, (grid_view){NULL}, box);
  for (int k = 0; k < pieces.count; k++) {
    ferry_box shared = has_gaps ? box_intersection(box, pieces.boxes[k]) : box;
    if (box_is_empty(shared))
      continue;
    grid_view own = view_from(pieces.views[k], pieces.boxes[k], shared);
    grid_view theirs = view_from(other, box, shared);
    ferry_copy_box(queue, to_field ? own : theirs, to_field ? theirs : own, shared);
  }
}

ferry_grid *ferry_grid_of_slice(const ferry_grid *grid, const ferry_grid_slice *slice,
                                ferry_error *error) {
  ferry_grid *part_of =
      ferry_allocate(1, sizeof *grid + (size_t)grid->part_count * sizeof(grid_part), error);
  if (!part_of)
    return NULL;
  *part_of = (ferry_grid){.job = grid->job,
                          .axes = grid->axes,
                          .subdomain = sliced(grid->subdomain, slice),
                          .slice = slice,
                          .part_count = grid->part_count};
  for (int a = 0; a < AXES; a++) {
    part_of->decomposition.axes[a].points = box_size(sliced(slice->box, slice), a);
    part_of->options.size[a] = a < grid->axes ? part_of->decomposition.axes[a].points : 0;
    part_of->origin[a] = grid->origin[a] + (double)slice->box.low[a] * grid->spacing[a];
    part_of->spacing[a] = grid->spacing[a] * (double)slice->step[a];
  }
  for (int k = 0; k < grid->part_count; k++)
    part_of->parts[k] = (grid_part){grid->parts[k].queue, sliced(grid->parts[k].box, slice)};
  return part_of;
}
