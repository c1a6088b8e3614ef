# Runs `preapply repair` before each `terragrunt apply`. Put it in the root configuration that
# every unit includes.
#
# The hook runs after `init`, in the unit's working folder, with its `inputs` as TF_VAR_ variables.
# It does not see `extra_arguments` or the command line: repeat any -var-file or -target after `--`.
# A repair makes a saved plan stale, so to apply one, use `repair --expect` and `--out` instead.
terraform {
  before_hook "preapply" {
    commands = ["apply"]
    if       = !contains(get_terraform_cli_args(), "-destroy")

    # TG_CTX_TF_PATH is the terraform or tofu binary that Terragrunt itself uses.
    execute = ["sh", "-c", "exec preapply repair --terraform \"$TG_CTX_TF_PATH\""]
  }
}
