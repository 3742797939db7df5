# An example for your own repository's .github/workflows/: keeps a tuning database in step with
# problems.jsonl. The runner needs a GPU, and Hone installed.
name: Warm up kernels

# Not on pull requests: the database holds executable code, and the runner is your own machine.
on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: hone-warm-up

jobs:
  tune:
    runs-on: [self-hosted, linux]
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4

      # A cache never changes, so each run saves under a new key and starts from the latest.
      - uses: actions/cache/restore@v4
        id: cache
        with:
          path: tuning
          key: hone-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: hone-

      - name: Tune what is missing or stale
        run: hone tune problems.jsonl --db tuning/hone.db

      - name: Time the winners against the first run that passed
        run: |
          baseline=()
          if [[ -f tuning/baseline.jsonl ]]; then baseline=(--baseline tuning/baseline.jsonl); fi
          hone bench problems.jsonl --db tuning/hone.db "${baseline[@]}" --save rows.jsonl \
            --markdown >>"$GITHUB_STEP_SUMMARY"
          if [[ ! -f tuning/baseline.jsonl ]]; then cp rows.jsonl tuning/baseline.jsonl; fi

      # Also after a failure, so that what was tuned is not lost.
      - uses: actions/cache/save@v4
        if: ${{ !cancelled() }}
        with:
          path: tuning
          key: ${{ steps.cache.outputs.cache-primary-key }}

      - run: hone db export --db tuning/hone.db --out snapshot.db

      - uses: actions/upload-artifact@v4
        with:
          name: tuning-database
          path: snapshot.db
