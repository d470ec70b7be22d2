# A solve that may outlast the job: it stops in time, saves a checkpoint, and submits its sequel.
# shellcheck shell=bash source=scripts/jobs/bodies/common.sh
. bodies/common.sh

checkpoint=$solve_name.ckpt report=$solve_name.json

# seconds_in [[DAYS-]HOURS:]MINUTES:SECONDS
seconds_in() {
  local total=0 clock=${1#*-} part
  [[ $1 =~ ^([0-9]+-)?[0-9]+(:[0-9]+){0,2}$ ]] || return 1
  for part in ${clock//:/ }; do
    total=$((total * 60 + 10#$part))
  done
  [[ $1 != *-* ]] || total=$((total + 86400 * 10#${1%-*}))
  echo "$total"
}

# PBS gives no warning before it kills a job, so the solve keeps its own time under both.
seconds_left() {
  local limit
  if [ "$scheduler" = slurm ]; then
    limit=$(squeue --noheader --jobs "$job_id" --format %L)
    seconds_in "${limit/UNLIMITED/365-0}"
  else
    limit=${PBS_WALLTIME:-$(qstat -f "$job_id" | sed -n 's/^ *Resource_List.walltime = //p')}
    limit=$(seconds_in "$limit") && echo $((limit - SECONDS))
  fi
}

submit_sequel() {
  local command=("solve.$scheduler")
  if [ "$(wc -l <"$solve_name.jobs")" -ge "$solve_most_jobs" ]; then
    say "this was job $solve_most_jobs of the solve, so no other follows. ./submit continues it."
    exit 5
  fi
  [ ! -e "$solve_name.submit" ] || mapfile -d '' command <"$solve_name.submit"
  # A job's own variables would override its sequel's request.
  (unset "${!SLURM_MEM_@}" "${!SLURM_CPU_BIND@}" && FERRY_CONTINUING=1 ./submit "${command[@]}")
  say "stopped early; the job above continues from $checkpoint"
}

# Whoever cancels the job wants no sequel. The solve gets the signal too, and saves its checkpoint.
cancelled=false
trap cancelled=true TERM

echo "$job_id" >>"$solve_name.jobs"
check_allocation
if ! left=$(seconds_left) || [ "$left" -le "$solve_margin" ]; then
  say "the time left (${left:-unknown}) is not above solve_margin. Ask for more wall time."
  exit 3
fi
options=("${solve_options[@]}" --checkpoint "$checkpoint" --time-limit $((left - solve_margin))
  --checkpoint-every "$solve_checkpoint_every" --json)
[ ! -e "$checkpoint" ] || options+=(--restart "$checkpoint")

status=0
$cancelled || launch ferry-poisson "${options[@]}" >"$report.partial" || status=$?
! $cancelled || exit 5
ending=$(sed -n 's/^ *"ending": "\(.*\)",$/\1/p' "$report.partial")
if [ -n "$ending" ]; then
  mv "$report.partial" "$report"
else
  rm "$report.partial"
fi

# Exit 5 also means that the solve cannot converge, and a launcher may lose it after a signal.
if [[ $ending == interrupted && ($status == 0 || $status == 5) ]]; then
  submit_sequel
else
  say "the solve ended with exit $status${ending:+; see $report}"
  exit "$status"
fi
