#!/bin/sh
# sbatch job.slurm [OPTION]...    Add your site's account and partition below.
# One rank per GPU, with cores near it to feed it. For GPUs in exclusive-process mode, or several
# NUMA domains per socket, put PREFIX/share/ferry/jobs/nearest-gpu before ./loop.
#SBATCH --job-name=loop
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gres-flags=enforce-binding
#SBATCH --time=00:10:00
set -eu

[ $# -gt 0 ] || set -- --n 1e9
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-8}" --cpu-bind=cores ./loop "$@"
