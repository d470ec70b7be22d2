#!/bin/sh
# sbatch job.slurm [OPTION]...    Add your site's account and partition below.
# Two minutes before the time limit, USR1 stops the run with a checkpoint and exit 5. The same
# command then continues it, and can be queued at once: jobs of one name run one after another.
# Another command is refused while stencil.ckpt exists: give it its own --checkpoint, or delete that.
# One rank per GPU, with cores near it. For GPUs in exclusive-process mode, or several NUMA domains
# per socket, put PREFIX/share/ferry/jobs/nearest-gpu before ./stencil.
#SBATCH --job-name=stencil
#SBATCH --dependency=singleton
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gres-flags=enforce-binding
#SBATCH --time=01:00:00
#SBATCH --signal=USR1@120
set -eu

[ $# -gt 0 ] || set -- --steps 100000 --output result.npy
srun --cpus-per-task="${SLURM_CPUS_PER_TASK:-8}" --cpu-bind=cores \
  ./stencil --checkpoint stencil.ckpt --resume "$@"
