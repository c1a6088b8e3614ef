# The jobs' image needs terraform and preapply, and the sign-in that a plan needs.
variables:
  ROOT_MODULE: infra

check:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # A merge request shows its report only if the target branch has one too.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - terraform -chdir="$ROOT_MODULE" init -input=false
    - preapply check -C "$ROOT_MODULE" --report gitlab="$CI_PROJECT_DIR/preapply.json"
  # Exit code 2 means that the apply job will repair something.
  allow_failure:
    exit_codes: 2
  artifacts:
    when: always
    reports:
      codequality: preapply.json

apply:
  stage: deploy
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  resource_group: $ROOT_MODULE
  script:
    - terraform -chdir="$ROOT_MODULE" init -input=false
    - preapply apply -C "$ROOT_MODULE" --auto-approve
