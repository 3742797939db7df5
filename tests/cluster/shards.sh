#!/usr/bin/env bash
# The scripts that Slurm and Kubernetes run, with each scheduler's variables, on the emulator.
set -euxo pipefail
PATH=$1:$(realpath "$(dirname "$0")/../../docker/cluster"):$PATH
TMPDIR=$(mktemp -d)
export TMPDIR
trap 'rm -rf "$TMPDIR"' EXIT
cd "$TMPDIR"

for n in 8 16 24 32; do
  echo "{\"dtype\":\"F32\",\"gemm\":{\"m\":1,\"n\":$n,\"k\":8}}"
done >"my problems.jsonl"
shard() { tune-shard.sh "shared dir" 2 "my problems.jsonl" --device cpu --candidates 1 --json; }

# A missing shard fails the merge, and costs only its own problems.
JOB_COMPLETION_INDEX=0 shard >first.jsonl
merge-shards.sh "shared dir" 2 && exit 1
[[ $(hone db list --json --db "shared dir/hone.db" | wc -l) == $(wc -l <first.jsonl) ]]

# The next run tunes only what the first left undone.
SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=0 shard >again.jsonl
SLURM_ARRAY_JOB_ID=7 SLURM_ARRAY_TASK_ID=1 shard
grep TUNED again.jsonl && exit 1
merge-shards.sh "shared dir" 2
hone lookup "my problems.jsonl" --db "shared dir/hone.db"
