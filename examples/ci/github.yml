# For .github/workflows/ in the application's repository.
name: prompt gate

on:
  pull_request:
    paths: ["prompts/**", "understudy.toml"]

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # The repository and tag of the understudy that you use.
      - uses: OWNER/understudy@v0.1.0
        with:
          sample: gate/sample.jsonl
        env:
          MODEL_KEY: ${{ secrets.MODEL_KEY }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: understudy-report
          path: |
            reports/understudy/report.html
            reports/understudy/junit.xml
