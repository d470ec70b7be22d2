# The scaling study, on 1, 2, 4, ... ranks up to all. ferry-plot draws its report.
# shellcheck shell=bash source=scripts/jobs/bodies/common.sh
. bodies/common.sh

check_allocation
counts=$ranks
for ((count = 1; count < ranks; count *= 2)); do
  counts+=,$count
done
report=scaling-$job_id.json
# The study compares placements, so its ranks see all GPUs, and keep the launcher's cores.
ferry-scaling --launcher "$(printf '%q ' "${launcher[@]}")" --ranks "$counts" \
  "${scaling_options[@]}" --json >"$report.partial"
mv "$report.partial" "$report"
say "the report is in $report"
