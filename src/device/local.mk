libferry_a_SOURCES += %D%/buffer.c %D%/images.c %D%/images.h %D%/teams.h \
  %D%/command.h %D%/queue.c %D%/queue.h %D%/queue_start.c %D%/reduction.c \
  %D%/topology.c %D%/topology.h \
  %D%/vendor/absence.c %D%/vendor/cublas.c %D%/vendor/cuda_driver.c %D%/vendor/cuda_driver.h \
  %D%/vendor/gpu.c %D%/vendor/gpu.h %D%/vendor/gpu_aware_mpi.c %D%/vendor/gpu_facts.c \
  %D%/vendor/launches.c %D%/vendor/managed.c %D%/vendor/peers.c %D%/vendor/stream.c \
  %D%/vendor/stream.h
libferry_a_SOURCES += %D%/fft.c %D%/fft.h %D%/vendor/cufft.c %D%/vendor/cufft.h
if LACKS_TARGET_MEMORY
libferry_a_SOURCES += %D%/host_target_memory.c
endif
