# What do streams buy? A round trip through each GPU, on more and more of them.
# shellcheck shell=bash source=scripts/jobs/bodies/common.sh
. bodies/common.sh

check_allocation
launch ferry-bandwidth "${streams_options[@]}"
