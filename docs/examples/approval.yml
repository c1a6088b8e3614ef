name: Apply after approval

on:
  push:
    branches: [main]

permissions: {}

concurrency: apply

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
      # Sign in to the backend and the cluster here, as for a plan.
      - run: terraform -chdir=infra init -input=false
      - run: terraform -chdir=infra plan -input=false -out=approved.tfplan
      # The approver reads this step's summary beside the plan.
      - uses: OWNER/preapply@v0.4.0
        with:
          working-directory: infra
          plan: approved.tfplan
          out: approved.tfplan # records the local charts and preapply.toml in it
      # A saved plan holds secrets, and whoever can read the repository can download it.
      - name: Encrypt the plan
        run: openssl enc -aes-256-cbc -pbkdf2 -pass env:PLAN_KEY -in infra/approved.tfplan -out plan.enc
        env:
          PLAN_KEY: ${{ secrets.PLAN_KEY }} # zizmor: ignore[secrets-outside-env] this job runs before approval
      - uses: actions/upload-artifact@v4
        with:
          name: plan
          path: plan.enc
          retention-days: 7

  apply:
    needs: plan
    runs-on: ubuntu-latest
    environment: production # with required reviewers
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
      # Sign in to the backend and the cluster here, as for an apply.
      - run: terraform -chdir=infra init -input=false
      - uses: actions/download-artifact@v5
        with:
          name: plan
      - name: Decrypt the plan
        run: openssl enc -d -aes-256-cbc -pbkdf2 -pass env:PLAN_KEY -in plan.enc -out infra/approved.tfplan
        env:
          PLAN_KEY: ${{ secrets.PLAN_KEY }}
      - uses: OWNER/preapply@v0.4.0
        with:
          command: apply
          working-directory: infra
          expect: approved.tfplan
