name: Repair, then apply

on:
  push:
    branches: [main]

permissions: {}

concurrency: apply

jobs:
  apply:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
      # Sign in to the backend and the cluster here, as for an apply.
      - run: terraform -chdir=infra init -input=false
      - id: preapply
        uses: OWNER/preapply@v0.4.0
        with:
          command: repair
          working-directory: infra
          out: tfplan
          plan-args: |
            -var-file=prod.tfvars
          adopt: |
            kubernetes_namespace_v1.*
      - if: steps.preapply.outputs.has-changes == 'true'
        run: terraform -chdir=infra apply -input=false tfplan
