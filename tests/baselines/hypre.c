/* The peer of ferry-poisson on a CPU: conjugate gradients with hypre's PFMG or BoomerAMG, one rank.
 *
 *   baseline-hypre NX NY NZ TOLERANCE MATRIX.npy U [SETTING]
 *
 * An empty row is a cell that takes no part. BoomerAMG does not get those, and PFMG gets a 1.
 * MATRIX has five f64 arrays of those sizes: the diagonal, the entries for the west, south and
 * bottom neighbours, and the right-hand side. Each setting, or only the one named, is timed for its
 * set-up and solve, without assembly. All go to stderr, the quickest to stdout as JSON, and its
 * answer to U as raw f64. scripts/bench compiles this; the build does not.
 */
#include <HYPRE.h>
#include <HYPRE_parcsr_ls.h>
#include <HYPRE_struct_ls.h>

#include <math.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DIAGONAL = 0, RIGHT = 4, ARRAYS = 5, MOST_ITERATIONS = 300 };

typedef struct {
  int n[3], count, most_iterations;
  double tolerance;
  double *arrays[ARRAYS];
} problem;

typedef struct {
  char name[64];
  bool amg;
  int aggressive_levels;                              /* BoomerAMG's */
  int non_galerkin, red_black, skip, sweeps, storage; /* PFMG's */
} setting;

enum { FULL, SYMMETRIC, CONSTANT }; /* how a structured matrix is stored */

typedef struct {
  double seconds, solving;
  HYPRE_Int iterations, converged;
} outcome;

static void require(bool condition, const char *what) {
  if (!condition) {
    fprintf(stderr, "baseline-hypre: cannot %s\n", what);
    exit(2);
  }
}

/* The values are the last bytes of a .npy file, so its header need not be parsed. */
static void read_arrays(problem *p, const char *path) {
  size_t count = (size_t)p->count;
  FILE *file = fopen(path, "rb");
  require(file && fseek(file, -(long)(ARRAYS * count * sizeof(double)), SEEK_END) == 0,
          "read the matrix");
  for (int k = 0; k < ARRAYS; k++) {
    p->arrays[k] = malloc(count * sizeof(double));
    require(p->arrays[k] && fread(p->arrays[k], sizeof(double), count, file) == count,
            "read the matrix");
  }
  fclose(file);
}

static int stride_of(const problem *p, int axis) {
  return axis == 0 ? 1 : axis == 1 ? p->n[0] : p->n[0] * p->n[1];
}

static bool has_constant_faces(const problem *p) {
  for (int axis = 0; axis < 3; axis++)
    for (int i = 0; i < p->count; i++)
      if (i / stride_of(p, axis) % p->n[axis] > 0 &&
          p->arrays[1 + axis][i] != p->arrays[1 + axis][p->count - 1])
        return false;
  return true;
}

/* A row's entries for the upper neighbours are those neighbours' for the lower. */
static double upper_entry(const problem *p, int axis, int i) {
  int next = i + stride_of(p, axis);
  return next < p->count ? p->arrays[1 + axis][next] : 0;
}

static HYPRE_StructMatrix structured_matrix(const problem *p, HYPRE_StructGrid grid, int storage,
                                            double *scratch) {
  HYPRE_Int low[3] = {0}, high[3] = {p->n[0] - 1, p->n[1] - 1, p->n[2] - 1};
  HYPRE_Int offsets[7][3] = {{0}, {-1}, {0, -1}, {0, 0, -1}, {1}, {0, 1}, {0, 0, 1}};
  HYPRE_Int entries = storage == SYMMETRIC ? 4 : 7, faces[] = {1, 2, 3, 4, 5, 6};
  HYPRE_StructStencil stencil;
  HYPRE_StructMatrix matrix;
  HYPRE_StructStencilCreate(3, entries, &stencil);
  for (HYPRE_Int e = 0; e < entries; e++)
    HYPRE_StructStencilSetElement(stencil, e, offsets[e]);
  HYPRE_StructMatrixCreate(MPI_COMM_WORLD, grid, stencil, &matrix);
  HYPRE_StructMatrixSetSymmetric(matrix, storage == SYMMETRIC);
  if (storage == CONSTANT)
    HYPRE_StructMatrixSetConstantEntries(matrix, 6, faces);
  HYPRE_StructMatrixInitialize(matrix);
  for (HYPRE_Int e = 0; e < entries; e++) {
    for (int i = 0; i < p->count; i++)
      scratch[i] = e < 4 ? p->arrays[e][i] + (e == DIAGONAL && p->arrays[e][i] == 0)
                         : upper_entry(p, e - 4, i);
    if (storage == CONSTANT && e != DIAGONAL)
      HYPRE_StructMatrixSetConstantValues(matrix, 1, &e, &p->arrays[1 + (e - 1) % 3][p->count - 1]);
    else
      HYPRE_StructMatrixSetBoxValues(matrix, low, high, 1, &e, scratch);
  }
  HYPRE_StructMatrixAssemble(matrix);
  HYPRE_StructStencilDestroy(stencil);
  return matrix;
}

static outcome solve_with_pfmg(const problem *p, const setting *s, double *u) {
  HYPRE_Int low[3] = {0}, high[3] = {p->n[0] - 1, p->n[1] - 1, p->n[2] - 1};
  HYPRE_StructGrid grid;
  HYPRE_StructGridCreate(MPI_COMM_WORLD, 3, &grid);
  HYPRE_StructGridSetExtents(grid, low, high);
  HYPRE_StructGridAssemble(grid);
  HYPRE_StructMatrix matrix = structured_matrix(p, grid, s->storage, u);
  HYPRE_StructVector vectors[2]; /* the right-hand side and the answer */
  memset(u, 0, (size_t)p->count * sizeof *u);
  for (int k = 0; k < 2; k++) {
    HYPRE_StructVectorCreate(MPI_COMM_WORLD, grid, &vectors[k]);
    HYPRE_StructVectorInitialize(vectors[k]);
    HYPRE_StructVectorSetBoxValues(vectors[k], low, high, k ? u : p->arrays[RIGHT]);
    HYPRE_StructVectorAssemble(vectors[k]);
  }

  HYPRE_StructSolver cg, cycle;
  HYPRE_StructPFMGCreate(MPI_COMM_WORLD, &cycle);
  HYPRE_StructPFMGSetMaxIter(cycle, 1);
  HYPRE_StructPFMGSetTol(cycle, 0);
  HYPRE_StructPFMGSetZeroGuess(cycle);
  HYPRE_StructPFMGSetRAPType(cycle, s->non_galerkin);
  HYPRE_StructPFMGSetRelaxType(cycle, s->red_black ? 2 : 1);
  HYPRE_StructPFMGSetSkipRelax(cycle, s->skip);
  HYPRE_StructPFMGSetNumPreRelax(cycle, s->sweeps);
  HYPRE_StructPFMGSetNumPostRelax(cycle, s->sweeps);
  HYPRE_StructPCGCreate(MPI_COMM_WORLD, &cg);
  HYPRE_StructPCGSetTol(cg, p->tolerance);
  HYPRE_StructPCGSetTwoNorm(cg, 1);
  HYPRE_StructPCGSetMaxIter(cg, p->most_iterations);
  HYPRE_StructPCGSetPrecond(cg, HYPRE_StructPFMGSolve, HYPRE_StructPFMGSetup, cycle);
  double start = MPI_Wtime();
  HYPRE_StructPCGSetup(cg, matrix, vectors[0], vectors[1]);
  double ready = MPI_Wtime();
  HYPRE_StructPCGSolve(cg, matrix, vectors[0], vectors[1]);
  outcome result = {MPI_Wtime() - start, MPI_Wtime() - ready};
  HYPRE_StructPCGGetNumIterations(cg, &result.iterations);
  HYPRE_PCGGetConverged((HYPRE_Solver)cg, &result.converged);
  HYPRE_StructVectorGetBoxValues(vectors[1], low, high, u);

  HYPRE_StructPCGDestroy(cg);
  HYPRE_StructPFMGDestroy(cycle);
  for (int k = 0; k < 2; k++)
    HYPRE_StructVectorDestroy(vectors[k]);
  HYPRE_StructMatrixDestroy(matrix);
  HYPRE_StructGridDestroy(grid);
  return result;
}

/* `rows` has the number of each cell's row, and then their count. */
static HYPRE_IJMatrix sparse_matrix(const problem *p, const HYPRE_BigInt *rows) {
  HYPRE_IJMatrix matrix;
  HYPRE_IJMatrixCreate(MPI_COMM_WORLD, 0, rows[p->count] - 1, 0, rows[p->count] - 1, &matrix);
  HYPRE_IJMatrixSetObjectType(matrix, HYPRE_PARCSR);
  HYPRE_IJMatrixInitialize(matrix);
  for (int i = 0; i < p->count; i++) {
    HYPRE_BigInt columns[7] = {rows[i]};
    double values[7] = {p->arrays[DIAGONAL][i]};
    HYPRE_Int count = 1;
    for (int side = 0; side < 6; side++) {
      int axis = side / 2;
      values[count] = side % 2 ? upper_entry(p, axis, i) : p->arrays[1 + axis][i];
      if (values[count] != 0)
        columns[count++] = rows[i + (side % 2 ? 1 : -1) * stride_of(p, axis)];
    }
    if (values[0] != 0)
      HYPRE_IJMatrixSetValues(matrix, 1, &count, &rows[i], columns, values);
  }
  HYPRE_IJMatrixAssemble(matrix);
  return matrix;
}

static outcome solve_with_amg(const problem *p, const setting *s, double *u) {
  HYPRE_BigInt *rows = calloc((size_t)p->count + 1, sizeof *rows);
  require(rows, "number the rows");
  for (int i = 0; i < p->count; i++) {
    rows[i + 1] = rows[i] + (p->arrays[DIAGONAL][i] != 0);
    u[rows[i]] = p->arrays[RIGHT][i];
  }
  HYPRE_Int count = rows[p->count];
  HYPRE_IJMatrix entries = sparse_matrix(p, rows);
  HYPRE_IJVector lists[2];
  void *matrix, *vectors[2];
  HYPRE_IJMatrixGetObject(entries, &matrix);
  for (int k = 0; k < 2; k++) {
    HYPRE_IJVectorCreate(MPI_COMM_WORLD, 0, count - 1, &lists[k]);
    HYPRE_IJVectorSetObjectType(lists[k], HYPRE_PARCSR);
    HYPRE_IJVectorInitialize(lists[k]);
    HYPRE_IJVectorSetValues(lists[k], count, NULL, u);
    HYPRE_IJVectorAssemble(lists[k]);
    HYPRE_IJVectorGetObject(lists[k], &vectors[k]);
    memset(u, 0, (size_t)p->count * sizeof *u);
  }

  HYPRE_Solver cg, cycle;
  HYPRE_BoomerAMGCreate(&cycle);
  HYPRE_BoomerAMGSetMaxIter(cycle, 1);
  HYPRE_BoomerAMGSetTol(cycle, 0);
  HYPRE_BoomerAMGSetAggNumLevels(cycle, s->aggressive_levels);
  HYPRE_ParCSRPCGCreate(MPI_COMM_WORLD, &cg);
  HYPRE_ParCSRPCGSetTol(cg, p->tolerance);
  HYPRE_ParCSRPCGSetTwoNorm(cg, 1);
  HYPRE_ParCSRPCGSetMaxIter(cg, p->most_iterations);
  HYPRE_ParCSRPCGSetPrecond(cg, HYPRE_BoomerAMGSolve, HYPRE_BoomerAMGSetup, cycle);
  double start = MPI_Wtime();
  HYPRE_ParCSRPCGSetup(cg, matrix, vectors[0], vectors[1]);
  double ready = MPI_Wtime();
  HYPRE_ParCSRPCGSolve(cg, matrix, vectors[0], vectors[1]);
  outcome result = {MPI_Wtime() - start, MPI_Wtime() - ready};
  HYPRE_ParCSRPCGGetNumIterations(cg, &result.iterations);
  HYPRE_PCGGetConverged(cg, &result.converged);
  HYPRE_IJVectorGetValues(lists[1], count, NULL, u);
  for (int i = p->count - 1; i >= 0; i--)
    u[i] = rows[i + 1] > rows[i] ? u[rows[i]] : 0;
  free(rows);

  HYPRE_ParCSRPCGDestroy(cg);
  HYPRE_BoomerAMGDestroy(cycle);
  for (int k = 0; k < 2; k++)
    HYPRE_IJVectorDestroy(lists[k]);
  HYPRE_IJMatrixDestroy(entries);
  return result;
}

enum { MOST_SETTINGS = 64 };

/* Red-black sweeps need the seven points that non-Galerkin coarse operators keep. */
static int list_settings(const problem *p, setting *list) {
  const char *const storages[] = {"full", "symmetric", "constant"};
  int count = 0, last_storage = has_constant_faces(p) ? CONSTANT : SYMMETRIC;
  list[count++] = (setting){.name = "boomeramg", .amg = true};
  list[count++] = (setting){.name = "boomeramg-aggressive", .amg = true, .aggressive_levels = 1};
  for (int storage = FULL; storage <= last_storage; storage++)
    for (int k = 0; k < 12; k++) {
      setting *s = &list[count++];
      *s = (setting){.non_galerkin = k % 3 > 0,
                     .red_black = k % 3 == 2,
                     .skip = k / 3 % 2,
                     .sweeps = 1 + k / 6,
                     .storage = storage};
      snprintf(s->name, sizeof s->name, "pfmg-%s-%s-%s-%d%s", storages[storage],
               s->non_galerkin ? "seven" : "galerkin", s->red_black ? "red-black" : "jacobi",
               s->sweeps, s->skip ? "-skip" : "");
    }
  return count;
}

static void write_answer(const problem *p, const double *u, const char *path) {
  FILE *file = fopen(path, "wb");
  require(file && fwrite(u, sizeof *u, (size_t)p->count, file) == (size_t)p->count &&
              fclose(file) == 0,
          "write the answer");
}

/* After a short trial, a setting gets the iterations that fit in half as long again as the best. */
static outcome try_setting(problem p, const setting *s, double best, double *u) {
  outcome (*solve)(const problem *, const setting *, double *) =
      s->amg ? solve_with_amg : solve_with_pfmg;
  if (isfinite(best)) {
    p.most_iterations = 3;
    outcome trial = solve(&p, s, u);
    HYPRE_ClearAllErrors();
    p.most_iterations = (int)fmin(MOST_ITERATIONS, 3 + 4 * 1.5 * best / trial.solving);
  }
  return solve(&p, s, u);
}

int main(int argc, char **argv) {
  problem p = {.count = argc == 7 || argc == 8, .most_iterations = MOST_ITERATIONS};
  for (int axis = 0; p.count && axis < 3; axis++) {
    long n = strtol(argv[1 + axis], NULL, 10);
    p.count *= p.n[axis] = n < 2 || n > 600 ? 0 : (int)n;
  }
  if (!p.count) {
    fputs("usage: baseline-hypre NX NY NZ TOLERANCE MATRIX.npy U [SETTING], with sizes from 2 to "
          "600\n",
          stderr);
    return 2;
  }
  p.tolerance = strtod(argv[4], NULL);
  read_arrays(&p, argv[5]);
  double *u = malloc((size_t)p.count * sizeof *u);
  require(u, "allocate the answer");
  MPI_Init(&argc, &argv);
  HYPRE_Initialize();

  setting list[MOST_SETTINGS];
  const char *quickest = NULL;
  outcome best = {.seconds = INFINITY};
  for (int k = 0, count = list_settings(&p, list); k < count; k++) {
    if (argc == 8 && strcmp(argv[7], list[k].name) != 0)
      continue;
    outcome tried = try_setting(p, &list[k], best.seconds, u);
    HYPRE_ClearAllErrors();
    fprintf(stderr, "%7.3f s %4d iterations  %s%s\n", tried.seconds, (int)tried.iterations,
            list[k].name, tried.converged ? "" : ", not converged");
    if (tried.converged && tried.seconds < best.seconds) {
      best = tried;
      quickest = list[k].name;
      write_answer(&p, u, argv[6]);
    }
  }
  require(quickest, "find a setting that converges");
  printf("{\"seconds\": %.6g, \"iterations\": %d, \"setting\": \"%s\"}\n", best.seconds,
         (int)best.iterations, quickest);
  free(u);
  HYPRE_Finalize();
  MPI_Finalize();
  return 0;
}
