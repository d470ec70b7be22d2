# Reads settings.sh, and refuses what would otherwise fail only after the wait in the queue.
# shellcheck shell=bash

refuse_settings() {
  echo "settings.sh: $*" >&2
  exit 2
}

# require_setting NAME PATTERN DESCRIPTION
require_setting() {
  [ -n "${!1+set}" ] || refuse_settings "$1 is not set, but must be $3."
  [[ ${!1} =~ ^($2)$ ]] || refuse_settings "$1 is '${!1}', but must be $3."
}

# A string assigned over a list becomes its first word, so that is looked at too.
require_list() {
  [[ $(declare -p "$1" 2>/dev/null) == 'declare -a'* && ! ${!1-} =~ ^-[^=]*\  ]] ||
    refuse_settings "$1 must be a list of words, as in $1=(one two)."
}

# An editor on Windows leaves carriage returns, and may put a byte-order mark first.
plain_settings() {
  LC_ALL=C sed $'1s/^\xef\xbb\xbf//; s/\r$//' settings.sh
}

settings_file=./settings.sh
if [ "$(plain_settings)" != "$(cat settings.sh)" ]; then
  settings_file=/dev/fd/3
fi
"$BASH" -n $settings_file 3< <(plain_settings) ||
  refuse_settings "the shell cannot read it; see above."
trap 'refuse_settings "a line failed; see above. A setting is NAME=VALUE, without spaces."' ERR
# shellcheck source=scripts/jobs/settings.sh
. $settings_file 3< <(plain_settings)
trap - ERR

for name in {slurm,pbs}_{options,launcher} {ladder,speedup,streams,scaling,solve}_options; do
  require_list "$name"
done
for name in {slurm,pbs}_launcher; do
  require_setting "$name" '[^ ]+|.*/[^ ]+' 'a list that starts with a program, as in (mpiexec -v)'
done
for name in ranks_per_node solve_most_jobs; do
  require_setting $name '[1-9][0-9]{0,8}' 'a whole number above 0'
done
require_setting gpus_per_node '0|[1-9][0-9]{0,8}' 'a whole number'
require_setting solve_margin '0|[1-9][0-9]{0,8}' 'a whole number of seconds'
require_setting solve_checkpoint_every '[1-9][^ ]*' 'a count above 0'
require_setting solve_name '[^-].*' 'a name for files'
require_setting baseline '.*' 'the name of a file, or empty'
require_setting stop_if_slow 'true|false' 'true or false'
declare -F set_up_environment >/dev/null || refuse_settings "set_up_environment must be a function."

for word in ${solve_options[@]+"${solve_options[@]}"}; do
  case ${word%%=*} in
  --checkpoint | --checkpoint-every | --time-limit)
    refuse_settings "solve_options has $word, which the job sets from the other solve_ settings."
    ;;
  esac
done
