# Three machines share the sweep. Make `verdict` the required check.
# Copy to .github/workflows/retrytrap.yml, and put in where you get retrytrap: OWNER and REF.
name: retrytrap
on: [pull_request]
permissions:
  contents: read

jobs:
  shard:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3]
    steps:
      - uses: actions/checkout@v4
      # Install your agent's packages here.
      - uses: OWNER/retrytrap@REF
        with:
          command: check
          shard: ${{ matrix.shard }}/3
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: shard-${{ matrix.shard }}
          path: retrytrap-results
          overwrite: true

  verdict:
    needs: shard
    # A required check that is skipped counts as passed, so this one always runs.
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: shard-*
          path: shards
      - uses: OWNER/retrytrap@REF
        with:
          merge: shards
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: retrytrap
          path: retrytrap-results
          overwrite: true
