# Put this in the root configuration that every unit includes.
# TG_CTX_TF_PATH is the terraform or tofu binary that Terragrunt itself uses.
terraform {
  extra_arguments "save_the_plan" {
    commands  = ["plan"]
    arguments = ["-out=tfplan"]
  }

  # Exit code 2 means that the apply will repair something, and must not fail the plan.
  after_hook "preapply_check" {
    commands = ["plan"]
    execute  = ["sh", "-c", "preapply check --plan tfplan --terraform \"$TG_CTX_TF_PATH\" || [ $? -eq 2 ]"]
  }

  before_hook "preapply_repair" {
    commands = ["apply", "destroy"]
    execute = concat(
      ["sh", "-c", "exec preapply repair --terraform \"$TG_CTX_TF_PATH\" -- \"$@\"", "sh"],
      get_terraform_command() == "destroy" || contains(get_terraform_cli_args(), "-destroy") ? ["-destroy"] : [],
    )
  }
}
