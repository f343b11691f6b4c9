# Copy to .github/workflows/fpguard.yml, and gate.toml to the root of your repository.
# Set the repository variable FPGUARD_SOURCE to where pip finds fpguard: a wheel, or git+URL@COMMIT.
name: Forgery gate

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14"
      - run: pip install "${FPGUARD_SOURCE:?Set the variable FPGUARD_SOURCE}"
        env:
          FPGUARD_SOURCE: ${{ vars.FPGUARD_SOURCE }}
      # A fail (1), an error (2) and an inconclusive result (3) all stop the job.
      - run: fpguard gate --policy gate.toml --junit gate.xml --markdown gate.md
      - if: always() && hashFiles('gate.md') != ''
        run: cat gate.md >> "$GITHUB_STEP_SUMMARY"
      # Artifacts are as public as the repository, so this report quotes no texts.
      - if: always() && hashFiles('runs/latest/run.json') != ''
        run: fpguard report runs/latest --no-texts --out report.html
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: fpguard
          path: |
            gate.xml
            report.html
            runs/latest/summary.json
