#!/usr/bin/env bash
# submit-slurm.sh SHARED-DIR COUNT TUNE-ARGS...: submits an array of COUNT shards and a merge that
# waits for them, and prints the two job ids. SHARD_OPTIONS replaces a shard's resources.
set -euo pipefail
if (($# < 3)) || [[ ! $2 =~ ^[1-9][0-9]*$ ]]; then
  echo "usage: $0 SHARED-DIR COUNT TUNE-ARGS..." >&2 && exit 2
fi
here=$(dirname "$(realpath "$0")") shared=$(realpath -m "$1") count=$2
shift 2
read -ra resources <<<"${SHARD_OPTIONS---gpus=1 --cpus-per-task=8}"
mkdir -p "$shared/logs"
logs=${shared//%/%%}/logs

array=$(sbatch --parsable --job-name=hone-tune --array="0-$((count - 1))" --requeue \
  --output="$logs/tune-%A-%a.log" --open-mode=append "${resources[@]}" \
  "$here/tune-shard.sh" "$shared" "$count" "$@")
array=${array%;*}
merge=$(sbatch --parsable --job-name=hone-merge --dependency="afterany:$array" \
  --output="$logs/merge-%j.log" "$here/merge-shards.sh" "$shared" "$count")
echo "$array ${merge%;*}"
