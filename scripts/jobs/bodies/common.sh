# What all jobs share: the settings, the launcher, and the check of the allocation.
# shellcheck shell=bash

# shellcheck source=scripts/jobs/bodies/read_settings.sh
. bodies/read_settings.sh
allotted_gpus=${CUDA_VISIBLE_DEVICES-}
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
  scheduler=pbs job_id=$PBS_JOBID nodes=$(sort -u "$PBS_NODEFILE" | wc -l)
  launcher=("${pbs_launcher[@]}")
else
  echo "This is a job script. Start it with ./submit." >&2
  exit 2
fi
ranks=$((nodes * ranks_per_node))
if [ "${SLURM_NTASKS:-$ranks}" != "$ranks" ]; then
  say "the job has $SLURM_NTASKS tasks, but ranks_per_node in settings.sh makes $ranks. Mend one."
  exit 3
fi

if ! command -v ferry-check >/dev/null; then
  say "Ferry's programs are not on PATH. Mend set_up_environment in settings.sh."
  exit 3
elif ! command -v "${launcher[0]}" >/dev/null; then
  say "there is no '${launcher[0]}'. Mend ${scheduler}_launcher or set_up_environment in settings.sh."
  exit 3
fi

# PBS names each node's GPUs to that node alone. A list from set_up_environment is meant for all.
if [[ $scheduler = pbs && ${CUDA_VISIBLE_DEVICES-} = "$allotted_gpus" ]]; then
  launcher=(bash own-gpus "${launcher[@]}")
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
  local status=0
  if [ -e "$baseline" ]; then
    options+=(--baseline "$baseline")
  elif [ -n "$baseline" ]; then
    say "there is no baseline $baseline yet; this allocation becomes it, if it is healthy"
    options+=(--save-baseline "$baseline")
  fi
  launch ferry-check "${options[@]}" || status=$?
  if [ $status = 4 ] && ! $stop_if_slow; then
    say "going on with a slow allocation"
  elif [[ $status =~ ^(10|15|138|143)$ ]]; then # USR1 or TERM; MPICH's launcher does not add 128
    say "stopped by a signal before the work began. Submit the job again."
    exit 5
  elif [ $status != 0 ]; then
    exit $status
  fi
}
