# For .gitlab-ci.yml in the application's repository. Set UNDERSTUDY_GIT to understudy's git URL.
prompt-gate:
  image: rust:1.95
  # There is no `changes`: every pipeline of a merge request must carry the verdict on all of it.
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
  cache:
    key: understudy # all merge requests share it
    paths: [.understudy/, .tools/]
    when: always # answers are kept after a NO-GO too
  script:
    - cargo install --locked --git "$UNDERSTUDY_GIT" --root .tools understudy-eval
    # Only a merged results pipeline has the first of these two.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - .tools/bin/understudy run --sample gate/sample.jsonl --base "$base" --redact
  artifacts:
    when: always
    paths: [reports/understudy/report.html]
    reports:
      junit: reports/understudy/junit.xml
