# Is the GPU worth it? One loop on the CPU and on each GPU, with more and more arithmetic.
# shellcheck shell=bash source=scripts/jobs/bodies/common.sh
. bodies/common.sh

check_allocation
launch ferry-vecadd "${speedup_options[@]}"
