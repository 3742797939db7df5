#!/usr/bin/env bash
# package_test.sh BUILD-DIR HONE: installs the client, builds the example against it outside the
# checkout, and runs it on the emulator.
set -euo pipefail

work=$(mktemp -d)
"$2" serve --device cpu --db "$work/hone.db" --listen "unix:$work/hone.sock" &
daemon=$!
trap 'kill $daemon; wait $daemon; rm -rf "$work"' EXIT

cmake --install "$1" --prefix "$work/prefix" --component client >/dev/null
cp -r "$(dirname "$0")/../../client/example" "$work/source"
cmake -S "$work/source" -B "$work/build" -DCMAKE_PREFIX_PATH="$work/prefix"
cmake --build "$work/build"
"$work/build/matmul" cpu "unix:$work/hone.sock"
