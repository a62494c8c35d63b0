#!/usr/bin/env bash
# Builds the conda package of the working tree, into the channel build/conda.
set -euo pipefail
cd "$(dirname "$0")/../.."
tools=$(sh scripts/conda-forge.sh rattler-build rattler-build)
rm -rf build/conda
# The build inherits the environment, for Go's caches and its settings for
# fetching modules.
VERSION=${1#v} "$tools/bin/rattler-build" build --recipe packaging/conda/recipe.yaml --channel conda-forge \
  --output-dir build/conda --no-build-id --env-isolation none
echo "wrote" build/conda/linux-*/skein-*.conda
