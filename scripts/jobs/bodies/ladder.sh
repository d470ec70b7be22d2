# The ladder: its six steps on the small arrays that they print, and then all of them timed.
# shellcheck shell=bash source=scripts/jobs/bodies/common.sh
. bodies/common.sh

check_allocation
for step in allocation movement slices overlap parallel; do
  "${launcher[@]}" -n 1 ferry-ladder "$step"
done
launch ferry-ladder distributed
launch ferry-ladder all "${ladder_options[@]}"
