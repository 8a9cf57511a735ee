#!/usr/bin/env bash
# Installs a released binary. Without one it gives the output `source`, the key of a build's cache.
set -euo pipefail

tag=${ASKED:-${OWN:-}}
name=understudy-$tag-$(uname -s)-$(uname -m)
bin=$RUNNER_TEMP/understudy/bin
mkdir -p "$bin"
if [[ -n ${REPOSITORY:-} && $tag == v* ]] &&
  curl --fail --silent --location --retry 2 "$GITHUB_SERVER_URL/$REPOSITORY/releases/download/$tag/$name.tar.gz" |
  tar -xzf - -C "$bin" --strip-components=1 "$name/understudy" 2>/dev/null &&
  "$bin/understudy" --version; then
  exit 0
fi
rm -f "$bin/understudy"
if [[ -n ${ASKED:-} ]]; then
  echo "::error::The release that the input names has no binary that runs here. Check its tag, or leave it out to build one."
  exit 2
fi
cd "$GITHUB_ACTION_PATH"
digest=$(find Cargo.lock src prompts fixtures examples -type f | sort | xargs cat | git hash-object --stdin)
echo "source=$digest" >>"$GITHUB_OUTPUT"
