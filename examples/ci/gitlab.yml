# For .gitlab-ci.yml in the application's repository. Set UNDERSTUDY_GIT to understudy's git URL.
prompt-gate:
  image: rust:1.95
  rules:
    - changes: ["prompts/**/*", "understudy.toml"]
  cache:
    key: understudy
    paths: [.understudy/, .tools/]
    when: always # answers are kept after a NO-GO too
  script:
    - cargo install --locked --git "$UNDERSTUDY_GIT" --root .tools understudy-eval
    - .tools/bin/understudy run --sample gate/sample.jsonl --redact
  artifacts:
    when: always
    paths: [reports/understudy/report.html]
    reports:
      junit: reports/understudy/junit.xml
