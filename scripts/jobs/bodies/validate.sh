# Refuses a value in settings.sh that the shell would misread later, or run as a command.
# shellcheck shell=bash

# require_setting NAME PATTERN DESCRIPTION
require_setting() {
  [[ ${!1-} =~ ^($2)$ ]] && return
  echo "settings.sh: $1 is '${!1-}', but must be $3." >&2
  exit 2
}

for name in ranks_per_node solve_most_jobs; do
  require_setting $name '[1-9][0-9]{0,8}' 'a whole number above 0'
done
require_setting gpus_per_node '0|[1-9][0-9]{0,8}' 'a whole number'
require_setting solve_margin '0|[1-9][0-9]{0,8}' 'a whole number of seconds'
require_setting solve_name '[^-].*' 'a name for files'
require_setting stop_if_slow 'true|false' 'true or false'
