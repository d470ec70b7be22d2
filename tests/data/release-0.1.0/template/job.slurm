#!/bin/sh
# sbatch job.slurm [OPTION]...    Add your site's account and partition below.
# One rank per GPU, with cores near it to feed it.
#SBATCH --job-name=loop
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --time=00:10:00
set -eu

[ $# -gt 0 ] || set -- --n 1e9
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-8}" --cpu-bind=cores ./loop "$@"
