# What the scripts in this folder share. Sourced, not run.
# shellcheck shell=bash

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034 # for the scripts that source this
cuda_folder=${XDG_CACHE_HOME:-$HOME/.cache}/ferry/cuda-12
# shellcheck disable=SC2034
python_folder=${cuda_folder%/*}/python

say() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
}

# usage ARGUMENT: prints the script's opening comment, and ends it.
usage() {
  sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"
  case $1 in --help | -h) exit 0 ;; esac
  say "unexpected argument '$1'"
  exit 2
}

has_nvidia_gpu() {
  [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]
}

# build NAME [CONFIGURE-OPTION]...: configures and builds in build/NAME, and stays there.
# A source tree that is already configured in place allows no other build, so that one is used.
build() {
  local folder=$root/build/$1
  shift
  [ -x "$root/configure" ] || (cd "$root" && autoreconf -i 2>&1 | { grep -v installing || true; })
  if [ -e "$root/config.status" ]; then
    say "using the build in $root as it is configured; 'make distclean' there frees the choice"
    folder=$root
  fi
  mkdir -p "$folder"
  cd "$folder" || return
  say "building in $folder"
  [ "$folder" = "$root" ] || ../../configure --quiet "$@"
  make -s V=1 -j "$(nproc)"
}

# Unlike configure alone, this does not build for a GPU that the machine lacks.
build_for_this_machine() {
  if has_nvidia_gpu; then
    build default --prefix="$root/build/install"
  else
    say "no NVIDIA GPU is in sight, so configure gets --without-cuda"
    build default --prefix="$root/build/install" --without-cuda
  fi
}
