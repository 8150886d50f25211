name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v4
      with:
        persist-credentials: false
        fetch-depth: 0 # The upgrade test builds an earlier commit.
    - uses: actions/setup-go@v5
      with:
        go-version-file: go.mod
        cache-dependency-path: "**/go.sum"
    - name: Download the earlier commit's modules, since the lab has no network
      run: |
        commit=$(cat test/e2e/testdata/earlier-commit)
        git cat-file -e "$commit" || exit 0
        git archive --prefix=earlier/ "$commit" go.mod go.sum | tar --extract --directory "$RUNNER_TEMP"
        go -C "$RUNNER_TEMP/earlier" mod download
    - run: .ci/run
