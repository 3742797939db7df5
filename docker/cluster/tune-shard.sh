#!/usr/bin/env bash
# tune-shard.sh SHARED-DIR COUNT TUNE-ARGS...: one task of a Slurm array or a Kubernetes Indexed Job.
# Tunes its shard on local disk, since SQLite cannot write safely over a network, and leaves a
# snapshot in SHARED-DIR/shards. What SHARED-DIR/hone.db already holds is not tuned again.
set -euo pipefail
(($# >= 3)) || { echo "usage: $0 SHARED-DIR COUNT TUNE-ARGS..." >&2 && exit 2; }
shared=$1 count=$2
shift 2
index=${SLURM_ARRAY_TASK_ID:-${JOB_COMPLETION_INDEX:?is unset, and so is SLURM_ARRAY_TASK_ID}}

# A task that is killed leaves this folder, and goes on from it if it returns to the same node.
work=${TMPDIR:-/tmp}/hone-$UID-${SLURM_ARRAY_JOB_ID:-job}-$index
(umask 077 && mkdir -p "$work")
[[ -O $work && ! -L $work ]] || { echo "$work belongs to another user" >&2 && exit 2; }
mkdir -p "$shared/shards"

[[ ! -f $shared/hone.db ]] || hone db merge "$shared/hone.db" --db "$work/hone.db"
status=0
hone tune --shard "$index/$count" --db "$work/hone.db" "$@" || status=$?
((status <= 1)) || exit "$status"  # With 1 some problem failed, and the rest are worth keeping.
hone db export --db "$work/hone.db" --out "$shared/shards/$index.db"
rm -r "$work"
exit "$status"
