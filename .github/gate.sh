#!/usr/bin/env bash
# The action's one real step. Its inputs come as variables, so that none is read as shell code.
set -euo pipefail

arguments=(--config "$CONFIG" --out "$OUT" --cache "$CACHE")
if [[ -n $SAMPLE ]]; then arguments+=(--sample "$SAMPLE"); fi
while IFS= read -r argument; do
  if [[ -n $argument ]]; then arguments+=("$argument"); fi
done <<<"$ARGUMENTS"

code=0
"$UNDERSTUDY" run "${arguments[@]}" || code=$?

case $code in
  0) if grep -q '^  "verdict": "go"' "$OUT/report.json"; then verdict=go; else verdict=none; fi ;;
  1) verdict=no-go ;;
  3) verdict=inconclusive ;;
  *) verdict=error ;;
esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
# After an error, any summary in the folder is an earlier run's.
if [[ $verdict != error ]]; then echo "summary=$OUT/summary.md" >>"$GITHUB_OUTPUT"; fi
exit "$code"
