/* Boundary conditions for each field. Beyond a mirrored side, the halos of all fields hold the same
 * plain images. A read near the side makes of them what its field needs, so that no exchange and no
 * decomposition of the grid can differ in that. Only the patches and a kernel of its own read so.
 *
 * Positions here count halves of a point, since a mirror and a field may both lie between two. */

#define STENCIL_BITS_OF(field)                                                                     \
  ferry_first_fields(STENCIL_COMPONENTS(field)) << STENCIL_NUMBER(field) |

STENCIL_INLINE bool stencil_is_on_faces(int field, int axis) {
  ferry_fields_mask fields = 0;
#ifdef STENCIL_X_FACES
  fields = axis == 0 ? STENCIL_EACH(STENCIL_BITS_OF, STENCIL_X_FACES) 0 : fields;
#endif
#ifdef STENCIL_Y_FACES
  fields = axis == 1 ? STENCIL_EACH(STENCIL_BITS_OF, STENCIL_Y_FACES) 0 : fields;
#endif
#ifdef STENCIL_Z_FACES
  fields = axis == 2 ? STENCIL_EACH(STENCIL_BITS_OF, STENCIL_Z_FACES) 0 : fields;
#endif
  return axis < STENCIL_AXES && fields >> field & 1;
}

typedef struct stencil_mirror {
  int inside; /* how far the point is within it; far, if there is none near */
  bool is_between;
  bool is_given[STENCIL_ALL];
  real given[STENCIL_ALL];
} stencil_mirror;

STENCIL_INLINE void stencil_ask_boundary(const point *p, int side, stencil_mirror *mirror) {
#ifdef STENCIL_BOUNDARY
  union {
    real all[STENCIL_ALL];
    boundary_values named;
  } values;
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++)
    values.all[f] = stencil_unset();
  boundary(p, side, &values.named);
  STENCIL_BY_FIELD
  for (int f = 0; f < STENCIL_ALL; f++) {
    mirror->given[f] = values.all[f];
    mirror->is_given[f] = stencil_bits_of(values.all[f]) != stencil_bits_of(stencil_unset());
  }
#else
  (void)p, (void)side, (void)mirror;
#endif
}

STENCIL_INLINE void stencil_meet_side(const point *p, int side, stencil_mirror *mirror) {
  ferry_side kind = p->stencil_mirrors.sides[side];
  int64_t at = stencil_position(p, side / 2), size = stencil_size(p, side / 2);
  int64_t points = side % 2 ? size - 1 - at : at;
  *mirror = (stencil_mirror){4 * STENCIL_SPAN, kind == FERRY_MIRRORED_AT_FACE};
  if (points <= STENCIL_RADIUS && (kind == FERRY_MIRRORED || mirror->is_between)) {
    mirror->inside = 2 * (int)points + mirror->is_between;
    stencil_ask_boundary(p, side, mirror);
  }
}

/* Returns the point, with reads that heed those mirrors. */
STENCIL_INLINE point stencil_meet_sides(const point *p, stencil_mirror mirrors[2 * STENCIL_AXES]) {
  point near = *p;
  STENCIL_BY_FIELD
  for (int side = 0; side < 2 * STENCIL_AXES; side++)
    if (p->stencil_mirrors.are_wanted)
      stencil_meet_side(p, side, &mirrors[side]);
  near.stencil_mirrors.are_met = p->stencil_mirrors.are_wanted;
  near.stencil_mirrors.at = mirrors;
  return near;
}

/* How far within that side's mirror the field's value at that offset lies. */
STENCIL_INLINE int stencil_inside(const point *p, int field, int side, int offset) {
  const stencil_mirror *mirror = &p->stencil_mirrors.at[side];
  int along = 2 * offset + (stencil_is_on_faces(field, side / 2) && mirror->is_between);
  return mirror->inside + (side % 2 ? -along : along);
}

/* A face's image is not where the halo has it, but is no further from the point. */
STENCIL_INLINE int stencil_image_offset(const point *p, int field, int axis, int offset) {
  if (!p->stencil_mirrors.are_met || !offset || !stencil_is_on_faces(field, axis))
    return offset;
  int side = 2 * axis + (offset > 0), inside = stencil_inside(p, field, side, offset);
  return inside < 0 && p->stencil_mirrors.at[side].is_between
             ? offset + (offset > 0 ? inside : -inside)
             : offset;
}

/* The face on a low side has no memory, and is zero unless it is given. */
STENCIL_INLINE real stencil_reflect_at(const point *p, int field, int side, int offset,
                                       real image) {
  const stencil_mirror *mirror = &p->stencil_mirrors.at[side];
  int inside = stencil_inside(p, field, side, offset);
  real given = mirror->given[field];
  if (mirror->is_given[field])
    return inside > 0 ? image : inside == 0 ? given : 2 * given - image;
  bool is_lacking = side % 2 == 0 && stencil_is_on_faces(field, side / 2) && mirror->is_between;
  return is_lacking && inside == 0 ? 0 : image;
}

STENCIL_INLINE real stencil_reflect(const point *p, int field, int axis, int offset, real image) {
  if (axis >= STENCIL_AXES || !p->stencil_mirrors.are_met)
    return image;
  image = offset <= 0 ? stencil_reflect_at(p, field, 2 * axis, offset, image) : image;
  return offset >= 0 ? stencil_reflect_at(p, field, 2 * axis + 1, offset, image) : image;
}

/* On a mirror, a field's given value takes the place of any change. */
STENCIL_INLINE real stencil_held(const point *p, int field, real before, real next) {
  real held = stencil_reflect(p, field, 0, 0, next);
  held = stencil_reflect(p, field, 2, 0, stencil_reflect(p, field, 1, 0, held));
  return stencil_bits_of(next) == stencil_bits_of(before) ? next : held;
}
