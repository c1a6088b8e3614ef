name: preapply
description: Foretells and repairs what would make a Terraform apply on Kubernetes fail.
branding:
  icon: check-circle
  color: purple

inputs:
  command:
    description: "`check` (read-only), `repair`, `apply` or `wait`."
    default: check
  working-directory:
    description: The root module, on which `init` has been run.
    default: .
  terraform:
    description: The Terraform or OpenTofu binary. By default, the real one behind a setup action's wrapper, else `terraform`, else `tofu`.
  plan-args:
    description: Arguments for every plan, one per line and without shell quoting, such as `-var-file=prod.tfvars`.
  adopt:
    description: Addresses that may be adopted, one per line. `*` is the only wildcard.
  plan:
    description: With `check`, a saved plan to judge in place of making one. Relative to `working-directory`.
  out:
    description: Where to leave the plan to apply, if the step ends ready or repaired. Relative to `working-directory`.
  report:
    description: Files to write the report to, one per line, as `FORMAT=FILE`, such as `sarif=preapply.sarif`. Relative to `working-directory`.
  expect:
    description: An approved saved plan. The step is blocked if today's plan asks for more. Relative to `working-directory`.
  auto-approve:
    description: With `apply`, apply a plan that nobody has seen. `apply` needs this or `expect`.
    default: "false"
  retries:
    description: With `apply`, how often to try again after a failure whose cause has cleared. By default, 2.
  logs:
    description: With `apply`, print the last lines of a failed container to the job's log. They may hold secrets.
    default: "false"
  import-blocks:
    description: With `check`, where to write `import` and `removed` blocks. Relative to `working-directory`.
  create-tokens:
    description: Allow long-lived service account tokens to be created.
    default: "false"
  fix-config:
    description: Allow edits to `.tf` files.
    default: "false"
  reconcile:
    description: Patterns of the addresses that the apply is to send again if they have drifted, one on each line.
  diff:
    description: Show the values that change in the objects of releases, but for secret ones.
    default: "false"
  unstick-after:
    description: Allow marking a Helm release failed once it has been pending this long, such as `30m`.
  apply-first:
    description: Allow a targeted apply of what the rest needs first, such as a cluster or a CRD.
    default: "false"
  no-dry-run:
    description: Send no dry-run requests, and leave every write unchecked.
    default: "false"
  skip:
    description: Rules to turn off, one per line, as `RULE` or `RULE=PATTERN`.
  deny:
    description: Rules whose warnings count as blocked, one per line, as `RULE` or `RULE=PATTERN`.
  strict:
    description: Treat warnings as blocked.
    default: "false"
  kubeconfig:
    description: A kubeconfig file to use in place of the provider's own connection.
  context:
    description: Kubeconfig contexts as `[ALIAS=]NAME`, one per line.
  timeout:
    description: How long to wait on the cluster.
    default: 2m
  lock-timeout:
    description: How long to wait for the state lock.
    default: 30s
  namespaces:
    description: With `wait`, the namespaces to wait for, one per line.
  selector:
    description: With `wait`, a label selector for the namespaces to wait for.
  all:
    description: With `wait`, wait for every namespace.
    default: "false"
  service-account:
    description: With `wait`, the account to wait for, if not `default`.
  with-token:
    description: With `wait`, also wait for the account's token Secret.
    default: "false"
  comment:
    description: On a pull request, keep the report in one comment per working directory and workspace.
    default: "true"
  github-token:
    description: "The token for the comment. It needs `pull-requests: write`."
    default: ${{ github.token }}
  allow-on-pull-request:
    description: Allow `repair` and `apply` on pull request events.
    default: "false"
  binary:
    description: The path of a prebuilt `preapply-action`, to use in place of a download or a build.

outputs:
  outcome:
    description: "`ready`, `repairable`, `repaired`, `applied`, `blocked`, `failed` or `error`."
    value: ${{ steps.run.outputs.outcome }}
  error:
    description: Why the step could not finish. It can quote Terraform, so keep it out of comments.
    value: ${{ steps.run.outputs.error }}
  plan:
    description: What the last plan would do, as JSON with `add`, `change` and `destroy`. Empty if there was no plan.
    value: ${{ steps.run.outputs.plan }}
  findings:
    description: The number of findings, warnings included.
    value: ${{ steps.run.outputs.findings }}
  attempts:
    description: With `apply`, how many tries it has made; 0 if it has applied nothing.
    value: ${{ steps.run.outputs.attempts }}
  report:
    description: The absolute path of the JSON report.
    value: ${{ steps.run.outputs.report }}
  plan-file:
    description: The absolute path of the plan saved by `out`. Empty if none was saved.
    value: ${{ steps.run.outputs.plan-file }}
  has-changes:
    description: "`true` if the last plan has changes to apply, else `false`. Empty if there was no plan."
    value: ${{ steps.run.outputs.has-changes }}

runs:
  using: composite
  steps:
    - name: Get the binary
      id: binary
      shell: bash
      run: bash "$PREAPPLY_SOURCE/crates/preapply-action/get-binary.sh"
      env:
        PREAPPLY_BINARY: ${{ inputs.binary }}
        PREAPPLY_SOURCE: ${{ github.action_path }}

    - name: Run preapply
      id: run
      shell: bash
      # With exec, a cancelled job's signal reaches preapply, which has Terraform release its lock.
      run: exec "$PREAPPLY_BINARY" run
      env:
        PREAPPLY_BINARY: ${{ steps.binary.outputs.path }}
        PREAPPLY_INPUT_COMMAND: ${{ inputs.command }}
        PREAPPLY_INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        PREAPPLY_INPUT_TERRAFORM: ${{ inputs.terraform }}
        PREAPPLY_INPUT_PLAN_ARGS: ${{ inputs.plan-args }}
        PREAPPLY_INPUT_ADOPT: ${{ inputs.adopt }}
        PREAPPLY_INPUT_PLAN: ${{ inputs.plan }}
        PREAPPLY_INPUT_OUT: ${{ inputs.out }}
        PREAPPLY_INPUT_REPORT: ${{ inputs.report }}
        PREAPPLY_INPUT_EXPECT: ${{ inputs.expect }}
        PREAPPLY_INPUT_AUTO_APPROVE: ${{ inputs.auto-approve }}
        PREAPPLY_INPUT_RETRIES: ${{ inputs.retries }}
        PREAPPLY_INPUT_LOGS: ${{ inputs.logs }}
        PREAPPLY_INPUT_IMPORT_BLOCKS: ${{ inputs.import-blocks }}
        PREAPPLY_INPUT_CREATE_TOKENS: ${{ inputs.create-tokens }}
        PREAPPLY_INPUT_FIX_CONFIG: ${{ inputs.fix-config }}
        PREAPPLY_INPUT_RECONCILE: ${{ inputs.reconcile }}
        PREAPPLY_INPUT_DIFF: ${{ inputs.diff }}
        PREAPPLY_INPUT_UNSTICK_AFTER: ${{ inputs.unstick-after }}
        PREAPPLY_INPUT_APPLY_FIRST: ${{ inputs.apply-first }}
        PREAPPLY_INPUT_NO_DRY_RUN: ${{ inputs.no-dry-run }}
        PREAPPLY_INPUT_SKIP: ${{ inputs.skip }}
        PREAPPLY_INPUT_DENY: ${{ inputs.deny }}
        PREAPPLY_INPUT_STRICT: ${{ inputs.strict }}
        PREAPPLY_INPUT_KUBECONFIG: ${{ inputs.kubeconfig }}
        PREAPPLY_INPUT_CONTEXT: ${{ inputs.context }}
        PREAPPLY_INPUT_TIMEOUT: ${{ inputs.timeout }}
        PREAPPLY_INPUT_LOCK_TIMEOUT: ${{ inputs.lock-timeout }}
        PREAPPLY_INPUT_NAMESPACES: ${{ inputs.namespaces }}
        PREAPPLY_INPUT_SELECTOR: ${{ inputs.selector }}
        PREAPPLY_INPUT_ALL: ${{ inputs.all }}
        PREAPPLY_INPUT_SERVICE_ACCOUNT: ${{ inputs.service-account }}
        PREAPPLY_INPUT_WITH_TOKEN: ${{ inputs.with-token }}
        PREAPPLY_INPUT_COMMENT: ${{ inputs.comment }}
        PREAPPLY_INPUT_ALLOW_ON_PULL_REQUEST: ${{ inputs.allow-on-pull-request }}

    # A step of its own, so that Terraform and its providers never inherit the token.
    - name: Comment on the pull request
      if: ${{ !cancelled() && steps.run.outputs.comment-file != '' }}
      shell: bash
      run: exec "$PREAPPLY_BINARY" comment
      env:
        PREAPPLY_BINARY: ${{ steps.binary.outputs.path }}
        PREAPPLY_COMMENT_FILE: ${{ steps.run.outputs.comment-file }}
        PREAPPLY_INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
