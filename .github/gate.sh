#!/usr/bin/env bash
# The action's one real step. Its inputs come as variables, so that none is read as shell code.
set -euo pipefail

give_up() {
  echo "::error::$1"
  echo "problem=$1" >>"$GITHUB_OUTPUT"
  if [[ -n ${GITHUB_STEP_SUMMARY:-} ]]; then printf '# No verdict\n\n%s\n' "$1" >>"$GITHUB_STEP_SUMMARY"; fi
  exit "$2"
}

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

if [[ -n $SAMPLE && ! -e $SAMPLE ]]; then
  echo "verdict=error" >>"$GITHUB_OUTPUT"
  give_up "The sample is not there. Commit it with git add -f, or fetch it in an earlier step." 2
fi
if [[ ${FILL:-} == true ]]; then
  echo "verdict=none" >>"$GITHUB_OUTPUT"
  exec "$UNDERSTUDY" replay $redact --base HEAD "${arguments[@]}"
fi
if [[ -n ${BASE:-} ]]; then arguments+=("--base=$BASE"); fi

code=0
"$UNDERSTUDY" run $redact "${arguments[@]}" || code=$?

case $code in
  0) if grep -qs '^  "verdict": "go"' "$OUT/report.json"; then verdict=go; else verdict=none; fi ;;
  1) verdict=no-go ;;
  3) verdict=inconclusive ;;
  *) verdict=error ;;
esac
echo "verdict=$verdict" >>"$GITHUB_OUTPUT"
if [[ $verdict == error && ${IS_FORK:-} == true ]]; then
  give_up "Nothing was checked. A pull request from a fork gets no secrets, so a maintainer must review it and push it to a branch here." "$code"
elif [[ $verdict == error ]]; then
  give_up "Nothing was checked, since the run ended in an error. The job's log says more." "$code"
fi
echo "summary=$OUT/summary.md" >>"$GITHUB_OUTPUT"
if [[ $verdict == none ]]; then
  give_up "There is no verdict, so nothing was checked. Add a gate to the config." 3
fi
exit "$code"
