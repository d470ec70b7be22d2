#!/bin/bash
# ./submit streams.slurm    The site's account and partition are in settings.sh.
#SBATCH --job-name=ferry-streams
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=4
#SBATCH --gpus-per-node=4
#SBATCH --cpus-per-task=8
#SBATCH --gres-flags=enforce-binding
#SBATCH --mem-per-cpu=3G
#SBATCH --time=00:05:00

cd "$SLURM_SUBMIT_DIR" || exit 3
# shellcheck source=scripts/jobs/bodies/streams.sh
. bodies/streams.sh
