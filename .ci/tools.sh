# shellcheck shell=bash
# What the set-up scripts share: where tools are kept, and how to install a Debian package.
export TOOLS=${TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/understudy-tools}
mkdir -p "$TOOLS"

apt_install() {
  local as_root=()
  [[ $(id -u) == 0 ]] || as_root=(sudo)
  [[ -n ${apt_is_current:-} ]] || "${as_root[@]}" apt-get update -qq
  apt_is_current=1
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@" >/dev/null
}
