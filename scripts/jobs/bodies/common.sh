# What all jobs share: the settings, the launcher, and the check of the allocation.
# shellcheck shell=bash

# shellcheck source=scripts/jobs/settings.sh
. ./settings.sh
set_up_environment # before `set -u`, which module systems do not bear
set -euo pipefail

say() {
  echo "job $job_id: $*" >&2
}

if [ -n "${SLURM_JOB_ID:-}" ]; then
  scheduler=slurm job_id=$SLURM_JOB_ID nodes=$SLURM_JOB_NUM_NODES
  launcher=("${slurm_launcher[@]}")
  # Some versions of srun do not inherit this from sbatch.
  [ -z "${SLURM_CPUS_PER_TASK:-}" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
elif [ -n "${PBS_JOBID:-}" ]; then
  # shellcheck disable=SC2034 # for the bodies
  scheduler=pbs job_id=$PBS_JOBID nodes=$(sort -u "$PBS_NODEFILE" | wc -l)
  launcher=("${pbs_launcher[@]}")
else
  echo "This is a job script. Start it with ./submit." >&2
  exit 2
fi
ranks=$((nodes * ranks_per_node))

if ! command -v ferry-check >/dev/null; then
  say "Ferry's programs are not on PATH. Mend set_up_environment in settings.sh."
  exit 3
fi

# With fewer ranks than GPUs, each rank must see several.
wrapper=(./nearest-gpu)
[ "$ranks_per_node" -ge "$gpus_per_node" ] || wrapper=(env)

launch() {
  "${launcher[@]}" -n "$ranks" "${wrapper[@]}" "$@"
}

# Ends the job if the allocation is wrong or slow.
check_allocation() {
  local options=(--expect-nodes "$nodes" --expect-ranks "$ranks" --expect-gpus "$gpus_per_node")
  [ ! -e "$baseline" ] || options+=(--baseline "$baseline")
  launch ferry-check "${options[@]}"
}
