#!/usr/bin/env bash
# The action's one real step. Its inputs come as variables, so that none is read as shell code.
set -euo pipefail

arguments=(--config "$CONFIG" --out "$OUT" --cache "$CACHE")
if [[ -n $SAMPLE ]]; then arguments+=(--sample "$SAMPLE"); fi
# Only this exact word turns redaction off, so that a misspelling leaks nothing.
redact=--redact
if [[ ${REDACT:-} == false ]]; then redact=; fi
while IFS= read -r argument; do
  case $argument in
    "") ;;
    --redact) redact=--redact ;;
    *) arguments+=("$argument") ;;
  esac
done <<<"$ARGUMENTS"

code=0
"$UNDERSTUDY" run $redact "${arguments[@]}" || code=$?

case $code in
  0) if grep -qs '^  "verdict": "go"' "$OUT/report.json"; then verdict=go; else verdict=none; fi ;;
  1) verdict=no-go ;;
  3) verdict=inconclusive ;;
  *) verdict=error ;;
esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
if [[ $verdict != error ]]; then echo "summary=$OUT/summary.md" >>"$GITHUB_OUTPUT"; fi
if [[ $verdict == none ]]; then
  echo "::error::There is no verdict, so nothing was checked. Add a gate to the config."
  code=3
fi
exit "$code"
