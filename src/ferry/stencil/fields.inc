/* Numbers the fields that the user has declared. Each list is one of C's declarators, as in
 * `rho, f[19]`, so in a struct of bytes, a field's offset is its number. */

// clang-format off
typedef struct { char STENCIL_FIELDS; } stencil_everywhere;

/* The members of a struct that has the fields in their order: those that update() sets, histories,
 * constants and masks. */
#ifdef STENCIL_REGIONAL
#define STENCIL_LASTING_MEMBERS(type) type STENCIL_FIELDS, STENCIL_REGIONAL;
#else
#define STENCIL_LASTING_MEMBERS(type) type STENCIL_FIELDS;
#endif
#ifdef STENCIL_TEMPORARIES
#define STENCIL_SET_MEMBERS(type) STENCIL_LASTING_MEMBERS(type) type STENCIL_TEMPORARIES;
#else
#define STENCIL_SET_MEMBERS(type) STENCIL_LASTING_MEMBERS(type)
#endif
#ifdef STENCIL_CONSTANTS
#define STENCIL_CONSTANT_MEMBERS(type) type STENCIL_CONSTANTS;
#else
#define STENCIL_CONSTANT_MEMBERS(type)
#endif
#ifdef STENCIL_MASKS
#define STENCIL_MASK_MEMBERS(type) type STENCIL_MASKS;
#else
#define STENCIL_MASK_MEMBERS(type)
#endif
#define STENCIL_BYTES_BEFORE(name) __typeof__((stencil_everywhere){0}.name) name##_before;
#define STENCIL_REALS_BEFORE(name) __typeof__((next_values){0}.name) name##_before;

typedef struct {
  STENCIL_SET_MEMBERS(char)
  STENCIL_EACH_HISTORY(STENCIL_BYTES_BEFORE)
  STENCIL_CONSTANT_MEMBERS(char)
  STENCIL_MASK_MEMBERS(char)
} stencil_numbers;

enum {
  STENCIL_EVERYWHERE = sizeof(stencil_everywhere),
  STENCIL_LASTING = sizeof(struct { STENCIL_LASTING_MEMBERS(char) }), /* those and regional ones */
  STENCIL_REGIONAL_COUNT = STENCIL_LASTING - STENCIL_EVERYWHERE,
  STENCIL_CHANGING = sizeof(struct { STENCIL_SET_MEMBERS(char) }), /* those and temporaries */
  STENCIL_MOVING = /* those and histories */
      sizeof(struct { STENCIL_SET_MEMBERS(char) STENCIL_EACH_HISTORY(STENCIL_BYTES_BEFORE) }),
  STENCIL_ALL = sizeof(stencil_numbers),
  STENCIL_MASK_COUNT = sizeof(struct { char stencil_one; STENCIL_MASK_MEMBERS(char) }) - 1,
  STENCIL_REALS = STENCIL_ALL - STENCIL_MASK_COUNT
};

_Static_assert(FERRY_MOST_STENCIL_FIELDS - STENCIL_ALL >= 0,
               "a stencil has at most 64 fields, with each component and history counted");

typedef STENCIL_TYPE real;

typedef struct {
  STENCIL_SET_MEMBERS(real)
} next_values;

typedef struct {
  STENCIL_SET_MEMBERS(real)
  STENCIL_EACH_HISTORY(STENCIL_REALS_BEFORE)
  STENCIL_CONSTANT_MEMBERS(real)
  STENCIL_MASK_MEMBERS(real)
} start_values;

#ifdef STENCIL_BOUNDARY
typedef start_values boundary_values;
enum { STENCIL_WEST, STENCIL_EAST, STENCIL_SOUTH, STENCIL_NORTH, STENCIL_BOTTOM, STENCIL_TOP };
#endif

#ifdef STENCIL_REGIONAL
typedef struct { ferry_region STENCIL_REGIONAL; } region_values;
#endif
// clang-format on

/* Of a field or, for an array, of its first component; and how many it has. */
#define STENCIL_NUMBER(field) ((int)offsetof(stencil_numbers, field))
#define STENCIL_COMPONENTS(field) ((int)sizeof((stencil_numbers){0}.field))

STENCIL_INLINE bool stencil_is_temporary(int field) {
  return (field >= STENCIL_LASTING) & (field < STENCIL_CHANGING);
}

STENCIL_INLINE bool stencil_is_regional(int field) {
  return (field >= STENCIL_EVERYWHERE) & (field < STENCIL_LASTING);
}

STENCIL_INLINE bool stencil_is_mask(int field) {
  return STENCIL_MASK_COUNT > 0 && field >= STENCIL_REALS;
}

static ferry_stencil_field stencil_fields[STENCIL_ALL];

/* `text` is a declarator, or for a history the name of field `of`. Returns the next number. */
static int stencil_name_fields(int first, const char *text, int count, ferry_field_role role,
                               int of) {
  static char arrays[STENCIL_ALL][FERRY_FIELD_NAME_ROOM],
      names[STENCIL_ALL][FERRY_FIELD_NAME_ROOM + 16];
  bool is_history = role == FERRY_HISTORY;
  bool is_array = is_history ? stencil_fields[of].components > 0 : strchr(text, '[') != NULL;
  char *array = arrays[first];
  snprintf(array, sizeof *arrays, "%.*s%s", (int)strcspn(text, " ["), text,
           is_history ? "_before" : "");
  for (int k = 0; k < count; k++) {
    char *name = is_array ? names[first + k] : array;
    if (is_array)
      snprintf(name, sizeof *names, "%s[%d]", array, k);
    stencil_fields[first + k] = (ferry_stencil_field){name,
                                                      role,
                                                      is_history ? of + k : 0,
                                                      array,
                                                      k,
                                                      is_array ? count : 0,
                                                      stencil_is_mask(first)};
  }
  return first + count;
}

/* The preprocessor cannot take `f[19]` apart, so the list is made as the program starts. */
__attribute__((constructor)) static void stencil_list_fields(void) {
  int next = 0;
#define STENCIL_LIST(field) /* NOLINTNEXTLINE(bugprone-macro-parentheses) */                       \
  next = stencil_name_fields(next, #field, sizeof(struct { char field; }), role, 0);
#define STENCIL_LIST_HISTORY(field)                                                                \
  next = stencil_name_fields(next, #field, STENCIL_COMPONENTS(field), role, STENCIL_NUMBER(field));
  ferry_field_role role = FERRY_CHANGING;
  STENCIL_EACH(STENCIL_LIST, STENCIL_FIELDS)
#ifdef STENCIL_REGIONAL
  role = FERRY_REGIONAL;
  STENCIL_EACH(STENCIL_LIST, STENCIL_REGIONAL)
#endif
#ifdef STENCIL_TEMPORARIES
  role = FERRY_TEMPORARY;
  STENCIL_EACH(STENCIL_LIST, STENCIL_TEMPORARIES)
#endif
#ifdef STENCIL_HISTORY
  role = FERRY_HISTORY;
  STENCIL_EACH(STENCIL_LIST_HISTORY, STENCIL_HISTORY)
#endif
#ifdef STENCIL_CONSTANTS
  role = FERRY_CONSTANT;
  STENCIL_EACH(STENCIL_LIST, STENCIL_CONSTANTS)
#endif
#ifdef STENCIL_MASKS
  role = FERRY_CONSTANT;
  STENCIL_EACH(STENCIL_LIST, STENCIL_MASKS)
#endif
  (void)next;
}
