name: Check

on: pull_request

permissions: {}

# Two runs at once could each find no comment, and both post.
concurrency: check-${{ github.ref }}

jobs:
  check:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comment
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
      # Sign in to the backend and the cluster here, as for a plan.
      - run: terraform -chdir=infra init -input=false
      # This step is the job's one plan. It leaves that in tfplan if nothing needs repair.
      - id: preapply
        uses: OWNER/preapply@v0.4.0
        with:
          working-directory: infra
          out: tfplan
      - if: steps.preapply.outputs.plan-file != ''
        run: terraform -chdir=infra show tfplan
