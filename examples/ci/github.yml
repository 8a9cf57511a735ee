# For .github/workflows/ in the application's repository. Make its job `prompt gate` a required check.
name: prompt gate

# There is no filter on paths: a required check must report on every pull request, and one that
# changes no request costs nothing.
on:
  pull_request:
  merge_group:
  # A pull request can read the main branch's cache, but no other pull request's.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

# An older run must not write its comment over a newer one's.
concurrency: ${{ github.workflow }}-${{ github.ref }}

jobs:
  gate:
    name: ${{ github.event_name == 'push' && 'fill the cache' || 'prompt gate' }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: ${{ github.event_name == 'merge_group' && '0' || '2' }}
      # If the sample is not in git, fetch it here.
      # The repository and tag of the understudy that you use.
      - uses: OWNER/understudy@v0.1.0
        with:
          config: understudy.toml
          sample: gate/sample.jsonl
          # A pull request is checked out as a merge, whose first parent is its target.
          base: ${{ github.event.merge_group.base_sha || 'HEAD^1' }}
          fill: ${{ github.event_name == 'push' }}
        env:
          MODEL_KEY: ${{ secrets.MODEL_KEY }}
      - if: always() && github.event_name != 'push'
        uses: actions/upload-artifact@v6
        with:
          name: understudy-report
          path: |
            reports/understudy/report.html
            reports/understudy/junit.xml
