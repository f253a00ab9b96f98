# Copy to .github/workflows/retrytrap.yml, and put in where you get retrytrap: OWNER and REF.
name: retrytrap
on: [pull_request]
permissions:
  contents: read

jobs:
  retrytrap:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Install your agent's packages here.
      - uses: OWNER/retrytrap@REF
        with:
          command: check
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: retrytrap
          path: retrytrap-results
