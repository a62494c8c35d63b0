#!/bin/sh
# Prints the checkout's version in a form that dpkg, rpm, conda and module systems all accept
# and sort correctly: 1.2.0 at the tag v1.2.0, and 1.2.0.5.gCOMMIT five commits later.
set -eu
cd "$(dirname "$0")/.."
if [ ! -e .git ] || ! commit=$(git describe --always --dirty --exclude '*' 2>/dev/null); then
  echo 0.0.0
  exit
fi
version=$(git describe --tags --dirty --match 'v[0-9]*' --exclude '*-*' 2>/dev/null) ||
  version=0.0.0-$(git rev-list --count HEAD)-g$commit
echo "${version#v}" | tr - .
