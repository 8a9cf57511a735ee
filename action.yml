name: understudy
description: Replays production cases against a changed prompt or model, and fails unless the verdict is GO.

inputs:
  config:
    description: The config file.
    default: understudy.toml
  sample:
    description: A frozen sample.jsonl. Without one, the config's log is read.
    default: ""
  out:
    description: The folder for the reports.
    default: reports/understudy
  redact:
    description: Keeps production text out of the job's log, the step summary and the reports. Set it to false only where all who can read those may see that text.
    default: "true"
  arguments:
    description: Further arguments to `understudy run`, one per line.
    default: ""

outputs:
  verdict:
    description: go, no-go, inconclusive, none or error.
    value: ${{ steps.gate.outputs.verdict }}
  summary:
    description: The path of a Markdown summary that fits a pull-request comment.
    value: ${{ steps.gate.outputs.summary }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: echo "digest=$(cd "$GITHUB_ACTION_PATH" && find Cargo.lock src prompts fixtures -type f | sort | xargs cat | git hash-object --stdin)" >>"$GITHUB_OUTPUT"
    - id: binary
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/understudy
        key: understudy-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.binary.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/understudy"
    - if: steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/understudy
        key: ${{ steps.binary.outputs.cache-primary-key }}
    - id: answers
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/understudy-answers
        key: understudy-answers-${{ inputs.config }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: understudy-answers-${{ inputs.config }}-
    - id: gate
      shell: bash
      env:
        UNDERSTUDY: ${{ runner.temp }}/understudy/bin/understudy
        CACHE: ${{ runner.temp }}/understudy-answers/cache.sqlite
        CONFIG: ${{ inputs.config }}
        SAMPLE: ${{ inputs.sample }}
        OUT: ${{ inputs.out }}
        REDACT: ${{ inputs.redact }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: bash "$GITHUB_ACTION_PATH/.github/gate.sh"
    # Answers are kept after a NO-GO or a lost endpoint too: they were paid for.
    - if: always() && steps.answers.outcome == 'success'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/understudy-answers
        key: ${{ steps.answers.outputs.cache-primary-key }}
