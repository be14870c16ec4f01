# Copy to .github/workflows/. requirements.txt pins bayestwin and whatever your models need.
name: bayestwin

on:
  push:
    branches: [main]
  pull_request:
  # These two run against the newest PyMC.
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

env:
  # A suite, a case or your own FILE.py.
  TARGET: quick
  # A committed results.json. Without one there is no comparison.
  BASELINE: bayestwin-baseline.json

defaults:
  run:
    # Naming it sets pipefail, so that a pipe hides no exit code.
    shell: bash

jobs:
  validate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
          cache: pip

      - name: Install
        run: pip install -r requirements.txt

      - name: Upgrade to the newest PyMC
        if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
        run: pip install --upgrade --upgrade-strategy eager pymc nutpie arviz

      - name: Hash the installed versions
        id: versions
        run: echo "hash=$(pip freeze | sha256sum | cut -c 1-16)" >> "$GITHUB_OUTPUT"

      - name: Cache compiled models
        uses: actions/cache@v4
        with:
          path: ~/.pytensor
          # A saved cache never changes, so each commit saves its own, from the latest.
          key: pytensor-${{ runner.os }}-${{ steps.versions.outputs.hash }}-${{ github.sha }}
          restore-keys: pytensor-${{ runner.os }}-${{ steps.versions.outputs.hash }}-

      - name: Validate
        run: bayestwin validate "$TARGET" --timeout 900

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('bayestwin-report/summary.md') != '' }}
        run: cat bayestwin-report/summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Compare with the baseline
        if: ${{ !cancelled() && hashFiles('bayestwin-report/results.json') != '' && hashFiles(env.BASELINE) != '' }}
        run: bayestwin diff "$BASELINE" bayestwin-report | tee -a "$GITHUB_STEP_SUMMARY"

      - name: Annotate from JUnit
        if: ${{ !cancelled() }}
        uses: mikepenz/action-junit-report@v6
        with:
          report_paths: bayestwin-report/junit.xml
          annotate_only: true
          job_summary: false

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: bayestwin-report
          path: bayestwin-report
          retention-days: 30
