#!/usr/bin/env bash
# merge-shards.sh SHARED-DIR COUNT: joins the shards that tune-shard.sh left into SHARED-DIR/hone.db,
# keeping what that already holds. Exits 1, after merging the others, if a shard is missing.
set -euo pipefail
(($# == 2)) || { echo "usage: $0 SHARED-DIR COUNT" >&2 && exit 2; }
shared=$1 count=$2

status=0 shards=() earlier=()
for ((index = 0; index < count; index++)); do
  if [[ -f $shared/shards/$index.db ]]; then
    shards+=("$shared/shards/$index.db")
  else
    echo "shard $index of $count is missing" >&2
    status=1
  fi
done
((${#shards[@]})) || exit 1
[[ ! -f $shared/hone.db ]] || earlier=("$shared/hone.db")

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
hone db merge "${earlier[@]}" "${shards[@]}" --db "$work/hone.db"
hone db export --db "$work/hone.db" --out "$shared/hone.db"
# Left in place, they would hide a missing shard in the next run.
rm "${shards[@]}"
exit "$status"
