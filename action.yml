name: understudy
description: Replays production cases against a changed prompt or model, and fails unless the verdict is GO.

inputs:
  config:
    description: The config file.
    default: understudy.toml
  sample:
    description: A frozen sample.jsonl. Without one, the config's log is read.
    default: ""
  base:
    description: The git revision to compare with. Without one, the reference is the config's.
    default: ""
  fill:
    description: Set it to true on the main branch, to store the answers that pull requests will need. No verdict is given.
    default: "false"
  comment:
    description: Keeps one comment on the pull request up to date. It needs the permission `pull-requests` write.
    default: "true"
  release:
    description: The tag whose released binary to use. By default the action's own, and without one the binary is built.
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
    - id: release
      shell: bash
      env:
        ASKED: ${{ inputs.release }}
        OWN: ${{ github.action_ref }}
        REPOSITORY: ${{ github.action_repository }}
      run: bash "$GITHUB_ACTION_PATH/.github/install.sh"
    - id: binary
      if: steps.release.outputs.source
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/understudy
        key: understudy-binary-${{ runner.os }}-${{ runner.arch }}-${{ steps.release.outputs.source }}
    - if: steps.release.outputs.source && steps.binary.outputs.cache-hit != 'true'
      shell: bash
      run: cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/understudy"
    - if: steps.release.outputs.source && steps.binary.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/understudy
        key: ${{ steps.binary.outputs.cache-primary-key }}
    - id: answers
      uses: actions/cache/restore@v5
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
        BASE: ${{ inputs.base }}
        FILL: ${{ inputs.fill }}
        IS_FORK: ${{ github.event.pull_request && github.event.pull_request.head.repo.full_name != github.repository }}
        OUT: ${{ inputs.out }}
        REDACT: ${{ inputs.redact }}
        ARGUMENTS: ${{ inputs.arguments }}
      run: bash "$GITHUB_ACTION_PATH/.github/gate.sh"
    # A step of its own, so that no prompt builder is handed the token.
    - if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        TOKEN: ${{ github.token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        COMMIT: ${{ github.event.pull_request.head.sha }}
        CONFIG: ${{ inputs.config }}
        SUMMARY: ${{ steps.gate.outputs.summary }}
        PROBLEM: ${{ steps.gate.outputs.problem }}
      run: python3 "$GITHUB_ACTION_PATH/.github/comment.py"
    # Answers are kept after a NO-GO or a lost endpoint too: they were paid for.
    - if: always() && steps.answers.outcome == 'success'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/understudy-answers
        key: ${{ steps.answers.outputs.cache-primary-key }}
