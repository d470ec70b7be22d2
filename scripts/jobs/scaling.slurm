#!/bin/bash
# ./submit scaling.slurm    The site's account and partition are in settings.sh.
#SBATCH --job-name=ferry-scaling
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gres-flags=enforce-binding
#SBATCH --mem-per-cpu=3G
#SBATCH --time=00:30:00

cd "$SLURM_SUBMIT_DIR" || exit 3
# shellcheck source=scripts/jobs/bodies/scaling.sh
. bodies/scaling.sh
