name: Check every root module

on: pull_request

permissions: {}

jobs:
  check:
    strategy:
      fail-fast: false
      matrix:
        directory: [clusters/staging, clusters/production, platform]
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write # for the comments
    # Two runs for one module could each find no comment, and both post.
    concurrency: check-${{ github.ref }}-${{ matrix.directory }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
      # Sign in to the backend and the cluster here, as for a plan.
      - run: terraform init -input=false
        working-directory: ${{ matrix.directory }}
      - uses: OWNER/preapply@v0.4.0
        with:
          working-directory: ${{ matrix.directory }}
