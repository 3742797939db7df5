#!/usr/bin/env bash
# python_test.sh [PYTEST-OPTIONS]: the Python client's tests, under HONE_PYTHON.
set -euo pipefail
here=$(dirname "$(realpath "$0")")

if [[ -z ${HONE_PYTHON:-} ]]; then
  echo "HONE_PYTHON does not name a Python with PyTorch and pytest."
  [[ ${CI:-} ]] && exit 1
  exit 77
fi
export PYTHONPATH=$here/../../client/python:$here/../../bench
exec "$HONE_PYTHON" -m pytest -q -p no:cacheprovider --show-capture=stderr "$here" "$@"
