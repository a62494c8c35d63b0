#!/bin/sh
# Installs the Debian packages that the tests need, and any named as arguments, if this machine lacks them.
# Where it cannot, it says so, and the tests that need them skip by name.
set -eu

wanted="gcc g++ libc6-dev git gfortran iproute2 nftables libopenmpi-dev openmpi-bin libmpich-dev mpich
  libgoogle-perftools4 libzfp-dev python3-mpi4py python3-numpy libhdf5-openmpi-dev pkgconf chromium $*"

if ! command -v apt-get >/dev/null; then
  echo "No apt-get here. The full test suite needs the like of:" $wanted
  exit 0
fi

missing=
for package in $wanted; do
  [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

as_root=
if [ "$(id -u)" != 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "Not root, and no sudo. For the full test suite, have these installed:$missing"
    exit 0
  fi
  as_root=sudo
fi

echo "Installing system packages that the tests need:$missing"
$as_root apt-get update -qq
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends $missing >/dev/null
