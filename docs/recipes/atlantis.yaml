# A workflow for the server's repos.yaml. Select it with `workflow: preapply`.
workflows:
  preapply:
    plan:
      steps:
        - init
        - plan
        # Exit code 2 means that the apply will repair something, and must not fail the plan.
        - run: >-
            TF_WORKSPACE="$WORKSPACE" preapply check --plan "$PLANFILE" --out "$PLANFILE"
            --terraform "$ATLANTIS_TERRAFORM_DISTRIBUTION$ATLANTIS_TERRAFORM_VERSION"
            || [ $? -eq 2 ]
    apply:
      steps:
        # Atlantis's own apply step removes the plan too, so that it is not applied again.
        - run: >-
            TF_WORKSPACE="$WORKSPACE" preapply apply --expect "$PLANFILE"
            --terraform "$ATLANTIS_TERRAFORM_DISTRIBUTION$ATLANTIS_TERRAFORM_VERSION"
            && rm "$PLANFILE"
