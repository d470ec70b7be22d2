/* The command line: the options of every stencil, and those that come from its declarations. */
#include "program.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_OPTIONS = 200, NAME_ROOM = FERRY_FIELD_NAME_ROOM + 16 };

/* The options, and room for the texts that are made for them. */
typedef struct {
  ferry_option options[MOST_OPTIONS];
  int count;
  char names[MOST_OPTIONS][NAME_ROOM], presets[FERRY_MOST_PARAMETERS][32];
  char field_names[FERRY_MOST_STENCIL_FIELDS * NAME_ROOM];
  int named_fields[FERRY_MOST_STENCIL_FIELDS], named_count;

  stencil_settings *settings;
  const char *bc, *ranks, *origin, *spacing;
  const char *typed_parameters[FERRY_MOST_PARAMETERS];
  int halo, kernel; /* each in the order of its enumeration */
  bool no_check, has_steps;
} command_line;

static void add(command_line *c, const char *prefix, ferry_option option) {
  snprintf(c->names[c->count], NAME_ROOM, "%s%s", prefix, option.name);
  option.name = c->names[c->count];
  c->options[c->count++] = option;
}

/* A parameter may have the name of a flag, as a body force has: it is the one with a value. */
static void add_all(command_line *c, const ferry_option *options) {
  for (; options->name; options++) {
    int k = 0;
    while (k < stencil.parameter_count && strcmp(c->names[k], options->name) != 0)
      k++;
    if (k < stencil.parameter_count && options->flag)
      c->options[k].flag = options->flag;
    else
      add(c, "", *options);
  }
}

static void add_parameters(command_line *c) {
  for (int k = 0; k < stencil.parameter_count; k++) {
    double preset = stencil.parameters[k].preset;
    const char *help = stencil.parameters[k].help;
    snprintf(c->presets[k], sizeof c->presets[k], "%.15g", preset);
    if (strtod(c->presets[k], NULL) != preset)
      snprintf(c->presets[k], sizeof c->presets[k], "%.17g", preset);
    add(c, "--",
        (ferry_option){stencil.parameters[k].name, stencil.parameters[k].is_integer ? "N" : "X",
                       help ? help : "a parameter", .real = &c->settings->parameters[k],
                       .preset = c->presets[k], .typed = &c->typed_parameters[k],
                       .sign = FERRY_ANY_SIGN});
  }
}

static void add_grid(command_line *c, ferry_simulation_options *o) {
  static const char *const axes[] = {"x", "y", "z"};
  for (int a = 0; a < stencil.axes; a++)
    add(c, "--n",
        (ferry_option){axes[a], "N", "points along that axis, edges included",
                       .count = &o->grid.size[a], .least = 1});
  const ferry_option options[] = {
      {"--size", "N",
       "points along each axis whose size no other option or file gives (default: 10000, 500 or "
       "100 for one, two or three axes)",
       .count = &o->default_size, .least = 1},
      {"--bc", "KIND|W,E,...",
       "the boundary conditions, each dirichlet (fixed), neumann (mirrored at its points), "
       "symmetric (mirrored "
       "beyond them) or periodic (default: STENCIL_SIDES, or dirichlet)",
       .text = &c->bc},
      {"--grid-origin", "X[,Y,...]",
       "the first point's coordinates in output files (default: the inputs', or 0)",
       .text = &c->origin},
      {"--grid-spacing", "DX[,DY,...]",
       "and the distance between points there (default: the inputs', or 1)", .text = &c->spacing},
      {"--steps", "K", "time steps, counted from the first run's start", .count = &o->steps,
       .preset = "1000", .given = &c->has_steps},
      {0}};
  add_all(c, options);
  if (stencil.time)
    add(c, "",
        (ferry_option){"--until", "T", "end exactly at that time; --steps then has no default",
                       .real = &o->until});
  if (stencil.total_count)
    add(c, "",
        (ferry_option){"--totals", "FILE", "record the reductions in a table, such as t.csv",
                       .text = &o->totals});
  if (stencil.total_count)
    add(c, "",
        (ferry_option){"--totals-every", "K",
                       "take the reductions every K steps; if typed without --totals, print them",
                       .count = &o->totals_every, .preset = "100", .least = 1,
                       .given = &o->tells_totals});
}

static void add_fields(command_line *c, ferry_simulation_options *o) {
  for (int k = 0; k < stencil.field_count; k++) {
    const char *name = stencil.fields[k].array;
    if (stencil.fields[k].role == FERRY_TEMPORARY)
      continue;
    size_t used = strlen(c->field_names);
    snprintf(c->field_names + used, NAME_ROOM, "%s%s", k ? "|" : "", stencil.fields[k].name);
    c->named_fields[c->named_count++] = k;
    if (stencil.fields[k].component)
      continue;
    add(c, "--input-",
        (ferry_option){name, "FILE", "read that field: .npy, .nc, FILE.h5:/DATASET and more",
                       .text = &o->inputs[k], .alias = k ? NULL : "--input"});
    add(c, "--output-",
        (ferry_option){name, "FILE", "write that field: .npy, .nc, FILE.h5:/DATASET or .vti",
                       .text = &o->outputs[k], .alias = k ? NULL : "--output"});
  }
}

static void add_the_rest(command_line *c, ferry_simulation_options *o) {
  const ferry_option options[] = {
      {"--image", "FILE", "draw a field as a PNG picture", .text = &o->image},
      {"--image-field", c->field_names, "which one", .choice = &o->image_field,
       .preset = stencil.fields[0].name},
      {"--write-slice", "X,Y,...",
       "write only those points: for each axis an index or FIRST:END:STEP", .text = &o->slice},
      {"--snapshot-every", "K", "write every K steps; %d or %06d in a name becomes the step",
       .count = &o->snapshot_every, .least = 1},
      {"--sources", "LIST|none", "points that get a signal, as [FIELD@]X,Y:[FIELD@]X,Y:...",
       .text = &o->sources.list},
      {"--source-file", "FILE", "or an array with a row for each", .text = &o->sources.list_path},
      {"--signals", "FILE", "what they add, with the shape (steps, sources)",
       .text = &o->sources.values_path},
      {"--probes", "LIST", "points that are recorded after every step", .text = &o->probes.list},
      {"--probe-file", "FILE", "or an array with a row for each", .text = &o->probes.list_path},
      {"--traces", "FILE", "write what they record, with the shape (steps, probes)",
       .text = &o->probes.values_path},
      {"--checkpoint", "FILE", "save the run there when it ends or is stopped, by TERM or USR1 too",
       .text = &o->checkpoint},
      {"--checkpoint-every", "K", "and every K steps", .count = &o->checkpoint_every, .least = 1},
      {"--time-limit", "SECONDS", "stop this long after the start; leave time for writing",
       .real = &o->time_limit},
      {"--restart", "FILE", "continue from a checkpoint", .text = &o->restart},
      {"--resume", NULL,
       "for job scripts: continue --checkpoint if it exists, and is from these same options",
       .flag = &o->resume},
      {"--force", NULL,
       "replace another run's checkpoint, snapshots or results; restart with changes",
       .flag = &o->force},
      {"--grid", "PXxPY...", "ranks along each axis (default: the least halo)", .text = &c->ranks},
      {"--fuse", "D", "steps per pass over memory and per halo exchange (default: the fastest)",
       .count = &c->settings->fuse, .least = 1},
      {"--halo", "auto|staged|direct|ipc|shared",
       "by MPI, through the host or GPU-aware; within a node, by CUDA IPC or shared memory",
       .choice = &c->halo, .preset = "auto"},
      {"--kernel", "auto|portable|plain",
       "the device's fastest, the one in standard OpenMP, or the plain loop", .choice = &c->kernel,
       .preset = "auto"},
      {"--no-check", NULL, "skip the comparison with the plain loop on the CPU",
       .flag = &c->no_check},
      {0}};
  add_all(c, options);
}

/* One number for each axis, or one for all. Returns `values`, or NULL if there is no list. */
static const double *parse_per_axis(const char *option, const char *list, double *values,
                                    ferry_error *error) {
  if (!list)
    return NULL;
  const char *text = list;
  int count = 0;
  char *end;
  do {
    values[count++] = strtod(text, &end);
    text = end == text ? NULL : end + 1;
  } while (text && *end == ',' && count < stencil.axes);
  if (!text || *end || (count != 1 && count != stencil.axes))
    ferry_error_set(
        error, FERRY_BAD_INPUT,
        "%s takes one number, or one for each of %d axes with commas between, not '%s'.", option,
        stencil.axes, list);
  for (; count < stencil.axes; count++)
    values[count] = values[0];
  return values;
}

/* A number of digits alone may be a seed or a count, and must not be rounded. Any other is rounded
 * here, so that the stepper does not take it for one. */
static void take_parameter(const command_line *c, int k, ferry_error *error) {
  const char *typed = c->typed_parameters[k], *digits = typed + strspn(typed, "+-0");
  double *value = &c->settings->parameters[k];
  if (stencil.type == FERRY_F32 && !stencil.parameters[k].is_integer && fabs(*value) <= FLT_MAX &&
      *value == floor(*value))
    *value = (float)*value;
  char held[DBL_MAX_10_EXP + 2];
  snprintf(held, sizeof held, "%.0f", fabs(*value));
  if (*digits && !digits[strspn(digits, "0123456789")] && strcmp(held, digits) != 0 &&
      !stencil.parameters[k].is_integer)
    ferry_error_set(error, FERRY_BAD_INPUT,
                    "%s %s is a whole number that a real cannot hold. Declare a seed or a count in "
                    "STENCIL_INTEGERS. To have a quantity rounded, write %s.0.",
                    c->names[k], typed, typed);
  c->settings->simulation.parameters[k] = value;
}

/* The parameters come first, so one of them would hide a later option. */
static void check_parameter_names(const command_line *c, ferry_error *error) {
  for (int k = 0; k < stencil.parameter_count; k++) {
    const char *name = c->names[k];
    char word[NAME_ROOM + 1];
    snprintf(word, sizeof word, "%s ", name);
    bool taken =
        strstr("--input --output --device --placement --json --csv --help --version ", word);
    for (int other = k + 1; other < c->count; other++)
      taken |= strcmp(name, c->names[other]) == 0;
    if (taken)
      ferry_error_set(error, FERRY_BAD_INPUT,
                      "the parameter '%s' would hide the option %s. Rename it in stencil.c.",
                      stencil.parameters[k].name, name);
  }
}

bool ferry_stencil_start_job(ferry_job **job, stencil_settings *settings, int argc, char **argv,
                             ferry_error *error) {
  command_line c = {.settings = settings};
  ferry_simulation_options *o = &settings->simulation;
  add_parameters(&c);
  add_grid(&c, o);
  add_fields(&c, o);
  add_the_rest(&c, o);
  check_parameter_names(&c, error);
  ferry_program program = {
      .name = strrchr(argv[0], '/') ? strrchr(argv[0], '/') + 1 : argv[0],
      .summary = "Takes the time steps of stencil.c on every GPU of the job.\n"
                 "Arrays have the shape (ny, nx) or (nz, ny, nx), and lists run x first.",
      .examples = "  ./stencil --steps 5000 --image u.png\n"
                  "  mpiexec -n 4 ./stencil --input u0.npy --output u%d.npy --snapshot-every 100\n"
                  "  ./stencil --steps 1e7 --checkpoint run.ckpt --time-limit 3500\n",
      .options = c.options,
      .catches_signals = true};
  if (!ferry_job_start(job, &program, argc, argv, error))
    return false;

  for (int k = 0; k < stencil.parameter_count; k++)
    if (c.typed_parameters[k])
      take_parameter(&c, k, error);
  o->fused = settings->fuse < FERRY_MOST_FUSED ? (int)settings->fuse : FERRY_MOST_FUSED;
  o->image_field = c.named_fields[o->image_field];
  o->steps = o->until && !c.has_steps ? FERRY_ENDLESS : o->steps;
  o->tells_totals &= !o->totals;
  o->kernel = (ferry_stencil_kernel)c.kernel;
  o->check = !c.no_check;
  o->grid.path = (ferry_halo_path)c.halo;
  ferry_grid_parse(&o->grid, stencil.axes, c.bc, c.ranks, error);
  o->origin = parse_per_axis("--grid-origin", c.origin, settings->origin, error);
  o->spacing = parse_per_axis("--grid-spacing", c.spacing, settings->spacing, error);
  if (o->kernel == FERRY_KERNEL_PLAIN && o->fused > 1)
    ferry_error_set(error, FERRY_BAD_INPUT, "--kernel plain cannot fuse steps; drop --fuse.");
  return ferry_job_agree(*job, error);
}
