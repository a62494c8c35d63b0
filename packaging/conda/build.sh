#!/usr/bin/env bash
# Builds the conda package of the working tree, into the channel build/conda.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$(sh scripts/conda-forge.sh rattler-build rattler-build)
rm -rf build/conda
# The recipe's Go is another than ours, but can share its modules and its cache.
VERSION=${1#v} GOMODCACHE=$(go env GOMODCACHE) GOCACHE=$(go env GOCACHE) \
  "$tools/bin/rattler-build" build --recipe packaging/conda/recipe.yaml --channel conda-forge --output-dir build/conda --no-build-id
echo "wrote" build/conda/linux-*/skein-*.conda
