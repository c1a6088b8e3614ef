rules:
  unpinned-uses:
    config:
      policies:
        # GitHub's own actions are used by version tag.
        actions/*: ref-pin
        # The examples in docs/ name these by tag, because a hash there would go stale.
        OWNER/preapply: ref-pin
        hashicorp/setup-terraform: ref-pin
        "*": hash-pin
