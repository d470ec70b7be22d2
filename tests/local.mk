LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_COMPILER = $(top_srcdir)/tests/run
TEST_EXTENSIONS = .py
PY_LOG_DRIVER = $(LOG_DRIVER)
PY_LOG_COMPILER = $(LOG_COMPILER)

unit_tests = tests/bin/chunks tests/bin/npy-fuzz tests/bin/numbers tests/bin/placement \
  tests/bin/decomposition tests/bin/nearness tests/bin/setup-rules
# The longest come first, for `make -j check`.
program_tests = tests/test_promises.py tests/test_templates.py tests/test_stencil_kernels.py \
  tests/test_lost_work.py tests/test_long_runs.py tests/test_restarts.py \
  tests/test_check.py tests/test_slurm.py tests/test_stencil_template.py tests/test_jobs.py \
  tests/test_loop_examples.py tests/test_hdf5_meaning.py tests/test_stored_files.py \
  tests/test_hdf5.py tests/test_checkpoints.py tests/test_stencil_examples.py \
  tests/test_equation_files.py tests/test_array_files.py tests/test_start.py \
  tests/test_solver_examples.py tests/test_poisson_files.py tests/test_equation.py \
  tests/test_results.py tests/test_solver.py tests/test_multigrid.py tests/test_configure.py \
  tests/test_layers.py tests/test_job.py tests/test_plots.py tests/test_pipeline.py \
  tests/test_library.py tests/test_jacobi_bits.py tests/test_stencil_program.py \
  tests/test_measuring.py tests/test_stopping.py tests/test_grid_files.py tests/test_fortran.py \
  tests/test_vendor.py tests/test_resident.py tests/test_cmake.py tests/test_grid.py \
  tests/test_result_plots.py tests/test_jacobi_convergence.py tests/test_wrappers.py \
  tests/test_shares.py tests/test_python.py tests/test_matmul.py tests/test_ladder.py \
  tests/test_hard_problems.py tests/test_convergence.py tests/test_bench.py \
  tests/test_python_ranks.py tests/test_python_gpu.py tests/test_manual.py \
  tests/test_leftovers.py tests/test_stencil_answers.py \
  tests/test_methods.py tests/test_method_choice.py tests/test_open_sides.py \
  tests/test_stretched_files.py tests/test_python_operator.py \
  tests/test_queue.py tests/test_halo_paths.py \
  tests/test_debug_builds.py tests/test_tables.py tests/test_tiff.py tests/test_npz.py \
  tests/test_netcdf.py tests/test_updates.py tests/test_coordinates.py
TESTS = $(program_tests) $(unit_tests)
check_DATA = tests/environment
check_PROGRAMS = $(unit_tests) tests/bin/array-copy tests/bin/pipeline-probe \
  tests/bin/poisson-model tests/bin/rejudge tests/bin/grid-probe tests/bin/stencil-probe \
  tests/bin/stencil-model $(CHECKED_EXAMPLES) tests/bin/resident-probe tests/bin/random-probe \
  tests/bin/queue-probe
peer_sources = tests/baselines/copies.cu tests/baselines/cublas.cu tests/baselines/cuda_check.h \
  tests/baselines/jacobi.cu tests/baselines/streams.cu tests/baselines/triad.cu \
  tests/baselines/launch.cu tests/baselines/packs.h tests/baselines/euler.cu \
  tests/baselines/models.cu tests/baselines/model_problems.h \
  tests/baselines/stencils.cu tests/baselines/stencil_kernels.h tests/baselines/stencil_problems.h
EXTRA_DIST += $(program_tests) $(peer_sources) tests/release tests/run tests/harness.py tests/poisson.py \
  tests/installed.py tests/jobs.py tests/grids.py tests/helpers/guest.c tests/helpers/guest.cpp \
  tests/finite_volumes.py tests/media.py tests/random_problems.py tests/helpers/fortran_operator.f90 tests/solver_case.py \
  tests/array_files.py tests/runs.py tests/stencils.py tests/helpers/disk_faults.c \
  tests/stand_ins.py tests/helpers/message_path.c tests/helpers/callers_gpu.c \
  tests/helpers/other_cuda.c \
  tests/helpers/other_job.c tests/helpers/other_mpi.c tests/helpers/thread_levels.c \
  tests/helpers/pipeline_guest.c tests/helpers/real_options.c tests/helpers/faults.c tests/data
EXTRA_DIST += tests/baselines/hypre.c tests/baselines/cufft.cu tests/baselines/cufft_box.cu

# Preloaded by tests, to make devices and links misbehave.
check_DATA += tests/faults.so
CLEANFILES += tests/faults.so
tests/faults.so: tests/helpers/faults.c
	$(AM_V_CCLD)$(CC) -std=c17 -D_GNU_SOURCE $(WARNINGS) $(MPI_CFLAGS) $(CFLAGS) -shared -fPIC \
	  -o $@ $(srcdir)/tests/helpers/faults.c -ldl

# Preloaded into compilers too, so without CFLAGS, which may hold a sanitizer.
check_DATA += tests/patience.so
CLEANFILES += tests/patience.so
EXTRA_DIST += tests/helpers/patience.c
tests/patience.so: tests/helpers/patience.c
	$(AM_V_CCLD)$(CC) -std=c17 -D_GNU_SOURCE $(WARNINGS) -O2 -shared -fPIC \
	  -o $@ $(srcdir)/tests/helpers/patience.c -ldl

tests_bin_chunks_SOURCES = tests/unit/chunks.c tests/unit/tap.h src/base/chunks.c src/base/timer.c
tests_bin_chunks_LDADD =
tests_bin_npy_fuzz_SOURCES = tests/unit/npy_fuzz.c
tests_bin_numbers_SOURCES = tests/unit/numbers.c
tests_bin_placement_SOURCES = tests/unit/placement.c
tests_bin_setup_rules_SOURCES = tests/unit/setup_rules.c
tests_bin_setup_rules_LDADD = libjudge.a $(LDADD)
tests_bin_nearness_SOURCES = tests/unit/nearness.c
tests_bin_nearness_LDADD = libjudge.a $(LDADD)
tests_bin_nearness_LDFLAGS = $(AM_LDFLAGS) -Wl,--wrap=ferry_own_cores,--wrap=ferry_discover_devices
tests_bin_rejudge_SOURCES = tests/helpers/rejudge.c
tests_bin_rejudge_LDADD = libjudge.a $(LDADD)
tests_bin_array_copy_SOURCES = tests/helpers/array_copy.c
tests_bin_decomposition_SOURCES = tests/unit/decomposition.c
tests_bin_grid_probe_SOURCES = tests/helpers/grid_probe.c tests/helpers/gpu_aware.c
tests_bin_grid_probe_LDFLAGS = $(AM_LDFLAGS) -rdynamic
tests_bin_queue_probe_SOURCES = tests/helpers/queue_probe.c
tests_bin_queue_probe_CFLAGS = $(AM_CFLAGS) $(STENCIL_CFLAGS)
tests_bin_pipeline_probe_SOURCES = tests/helpers/pipeline_probe.c

# Loops that run many times. The peer of their benchmark is OpenMP, so every build has it.
tests_bin_resident_probe_SOURCES = tests/helpers/resident_probe.c
noinst_PROGRAMS += baseline-resident
baseline_resident_SOURCES = tests/baselines/resident.c
baseline_resident_CPPFLAGS = $(loop_cppflags)
if DEVICE_MATHS
tests_bin_random_probe_SOURCES = tests/helpers/random_kernel.c
tests_bin_random_probe_CPPFLAGS = $(loop_cppflags)
tests_bin_random_probe_LDADD = $(loop_libs)
endif

# Programs that call the solver.
noinst_PROGRAMS += bench-solves
bench_solves_SOURCES = tests/baselines/further_solves.c
bench_solves_LDADD = $(shared_libs)
bench_solves_LDFLAGS = $(shared_flags)
check_PROGRAMS += tests/bin/solver-probe $(solver_examples)
EXTRA_DIST += tests/solver_calls.py
tests_bin_solver_probe_SOURCES = tests/helpers/solver_probe.c tests/helpers/solver_probe.h \
  tests/helpers/solver_holdings.c tests/helpers/allocations.c tests/helpers/allocations.h
tests_bin_solver_probe_LDADD = $(shared_libs)
tests_bin_solver_probe_LDFLAGS = $(shared_flags)

# ferry-poisson with its warp kernels on a model of a warp.
warp_models = tests/libwarp_f64.a tests/libwarp_f32.a
check_LIBRARIES = $(warp_models)
counted_waits = -Wl,--wrap=ferry_queue_wait,--wrap=ferry_queue_fetch,--wrap=ferry_queue_put
model_CFLAGS = -std=c17 $(WARNINGS) -Wno-unknown-pragmas -Wno-pass-failed -Wno-unused -Wno-unused-parameter -ffp-contract=off \
  -I$(top_srcdir)/tests/helpers -include warp_model.h -DWARP_MODEL
warp_sources = $(sweep_sources) src/solver/geometric/plane/pass_warp.c \
  src/solver/geometric/plane/transfer_plain.c
tests_libwarp_f64_a_SOURCES = $(warp_sources)
tests_libwarp_f64_a_CFLAGS = $(model_CFLAGS) -DPRECISION=64
tests_libwarp_f32_a_SOURCES = $(warp_sources)
tests_libwarp_f32_a_CFLAGS = $(model_CFLAGS) -DPRECISION=32
tests_bin_poisson_model_SOURCES = $(ferry_poisson_SOURCES) tests/helpers/warp_model.c \
  tests/helpers/warp_model.h tests/helpers/gpu_aware.c tests/helpers/waits.c
tests_bin_poisson_model_LDADD = $(poisson_methods) $(warp_models) $(poisson_kernels) libcommon.a \
  $(stream_kernels) $(LDADD)
tests_bin_poisson_model_LDFLAGS = $(AM_LDFLAGS) -rdynamic -Wl,--allow-multiple-definition \
  $(counted_waits)

if PEERS
peers = baseline-copies baseline-jacobi baseline-streams baseline-triad
peers += baseline-launch baseline-stencils baseline-models baseline-euler
if CUBLAS_PEER
peers += baseline-cublas
endif
all-local: $(peers)
CLEANFILES += $(peers)
$(peers): $(peer_sources)
	$(AM_V_GEN)name=$@ && name=$${name#baseline-} && \
	  $(NVCC) -O3 $(NVCC_ARCH_FLAGS) -o $@ $(srcdir)/tests/baselines/$$name.cu \
	  `test $$name != cublas || echo -lcublas`
endif
