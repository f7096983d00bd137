name: review

on:
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  review:
    runs-on: ubuntu-latest
    # For a study in a subdirectory: move this file to the repository's .github/workflows, and name
    # the subdirectory here.
    defaults:
      run:
        working-directory: .
    env:
      BASE: ${{ github.event.pull_request.base.sha || github.sha }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.14"
          cache: pip
          cache-dependency-path: "**/requirements.lock"
      - name: Install
        run: |
          make setup
          echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
      # A table that DVC tracks needs a remote, and this step needs its credentials.
      - name: Fetch the table
        run: git ls-files -z '*.dvc' | xargs -0 --no-run-if-empty dvc pull
      # Only a change of rows needs these, and `tabfit compare` says so if they are absent.
      - name: Fetch the base's out-of-fold predictions
        continue-on-error: true
        run: |
          cache="$PWD/.dvc/cache"
          git worktree add --detach "$RUNNER_TEMP/base" "$BASE"
          cd "$RUNNER_TEMP/base/$(git rev-parse --show-prefix)"
          dvc cache dir --local "$cache"
          dvc fetch data/clean.parquet data/held_out.parquet reports/predictions.parquet
      - name: Run the pipeline
        run: dvc repro
      - name: Write the summary
        if: ${{ !cancelled() }}
        run: |
          {
            echo "## Is the change real?"
            tabfit compare "$BASE" --md 2>&1 || true
            printf '\n## Metrics\n'
            dvc metrics diff "$BASE" --md 2>&1 || true
          } >> "$GITHUB_STEP_SUMMARY"
      # This reads the commit, whatever the run above has rewritten.
      - name: Check that the committed results are current
        if: ${{ !cancelled() }}
        run: tabfit compare HEAD HEAD > /dev/null
