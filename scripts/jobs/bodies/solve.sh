# A solve that may outlast the job: it stops in time, saves a checkpoint, and submits its sequel.
# shellcheck shell=bash source=scripts/jobs/bodies/common.sh
. bodies/common.sh

checkpoint=$solve_name.ckpt report=$solve_name.json
handover=$solve_name.next # tells a sequel its place in the row of jobs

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
  if [ "$place" -ge "$solve_most_jobs" ]; then
    say "solve_most_jobs have run, so no other follows. ./submit continues from $checkpoint."
    exit 5
  fi
  echo $((place + 1)) >"$handover"
  exec {lock}>&-
  # A job's own variables would override its sequel's request.
  if ! (unset "${!SLURM_MEM_@}" "${!SLURM_CPU_BIND@}" && ./submit "${sequel:?}"); then
    rm -f "$handover"
    say "the sequel was not accepted. Nothing is lost: ./submit continues from $checkpoint."
    exit 5
  fi
  say "stopped early; the job above continues from $checkpoint"
}

# Whoever cancels the job wants no sequel. The solve gets the signal too, and saves its checkpoint.
cancelled=false
trap cancelled=true TERM
trap : USR1

exec {lock}>>"$solve_name.jobs" ||
  refuse_settings "solve_name is '$solve_name', which cannot be written."
# A file system without locks gives another code, and then the solve goes on unguarded.
flock --nonblock --conflict-exit-code 75 "$lock" || if [ $? = 75 ]; then
  say "another job is running this solve. Give a second one its own folder."
  exit 3
fi
echo "$job_id" >&"$lock"
place=$(grep -sxE -m 1 '[1-9][0-9]{0,8}' "$handover") || place=1
rm -f "$handover"

check_allocation
if ! left=$(seconds_left); then
  [ -z "${PBS_WALLTIME:-}" ] || say "PBS_WALLTIME is '$PBS_WALLTIME', which is not a time."
  say "the scheduler did not say how long this job may run. Under PBS, set PBS_WALLTIME=HH:MM:SS."
  exit 3
elif [ "$left" -le "$solve_margin" ]; then
  say "the $left s that are left are not above solve_margin. Ask for more wall time."
  exit 3
fi
options=("${solve_options[@]}" --checkpoint "$checkpoint" --time-limit $((left - solve_margin))
  --checkpoint-every "$solve_checkpoint_every" --json)
if [ -e "$checkpoint" ]; then
  say "continuing from $checkpoint; to start afresh, delete it"
  options+=(--restart "$checkpoint")
fi

status=0
! $cancelled || exit 5
launch ferry-poisson "${options[@]}" >"$report.partial" || status=$?
ending=$(sed -n 's/^ *"ending": "\(.*\)",$/\1/p' "$report.partial")
if [ -n "$ending" ]; then
  mv "$report.partial" "$report"
else
  rm "$report.partial"
fi
! $cancelled || exit 5

# Exit 5 also means that the solve cannot converge, and a launcher may lose it after a signal.
if [[ $ending == interrupted && ($status == 0 || $status == 5) ]]; then
  submit_sequel
  exit 5
fi
[[ $status != 0 || -z $ending ]] || rm -f "$checkpoint"
say "the solve ended with exit $status${ending:+; see $report}"
exit "$status"
