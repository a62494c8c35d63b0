#!/usr/bin/env bash
# Builds the archive, the .deb, the .rpm and the conda package, and runs the main job from each,
# outside the checkout. Nothing stays installed. It needs Open MPI and micromamba, and for the
# .deb and the .rpm, root. Arguments choose some of the trials.
#
#   test-packages.sh [modules|glibc|deb|rpm|conda]...
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/trial.sh
checkout=$PWD
oldest=2.28
[ $# -gt 0 ] || set -- modules glibc deb rpm conda

# unpack: builds the portable archive and the packages, once, and leaves the archive's tree at $tree.
unpack() {
  [ -z "${tree:-}" ] || return 0
  make -s packages TOOLCHAIN=conda-forge >/dev/null
  tar -C "$work" -xzf build/dist/*.tar.gz
  tree=$(echo "$work"/skein-*)
  version=$(basename "$tree"/share/modulefiles/skein/*)
  [ "$("$tree/bin/skein" --version)" = "skein version $version" ] || fail "the command's version is not $version"
  ! readelf -d "$tree"/bin/* "$tree"/lib/* | grep -E 'RPATH|RUNPATH' || fail "the archive searches a directory of this machine"
}

# try_prefix PREFIX: checks that the skein on the PATH is the one in PREFIX,
# and that its installation is complete.
try_prefix() {
  [ "$(command -v skein)" -ef "$1/bin/skein" ] || fail "the skein on the PATH is not in $1"
  try skein
  grep -qx "library  *$1/lib/libskein.so" "$work/doctor.txt" || fail "another library than $1's: $(cat "$work/doctor.txt")"
  try_help "$1"
  "$checkout/packaging/glibc.sh" "$1" $oldest >/dev/null
}

# module_system COMMAND: loads the module from the archive, and through a link in a site's tree.
module_system() (
  command=$1
  module() { eval "$("$command" bash "$@")"; }
  mkdir -p "$work/site/skein"
  ln -sf "$tree/share/modulefiles/skein/$version" "$work/site/skein"
  for modules in "$tree/share/modulefiles" "$work/site"; do
    export MODULEPATH=$modules LMOD_IGNORE_CACHE=1
    module load skein
    try_prefix "$tree"
    [[ :${MANPATH:-}: = *":$tree/share/man:"* ]] || fail "$command: MANPATH is ${MANPATH:-empty}"
    module unload skein
    [[ $PATH != *"$tree"* ]] || fail "$command: the module stays on the PATH"
  done
)

trial_modules() {
  unpack
  echo "the archive, under Lmod"
  prefix=$(sh scripts/conda-forge.sh lmod lmod)
  module_system "$prefix/lmod/lmod/libexec/lmod"
  echo "the archive, under Environment Modules"
  prefix=$(sh scripts/conda-forge.sh modules environment-modules)
  module_system "$prefix/bin/modulecmd"
}

# Symbol versions do not prove that a binary runs on an old glibc: before 2.34
# the loader, threads and dlopen were separate libraries. So run it on one.
trial_glibc() {
  unpack
  echo "the archive, on glibc $oldest itself"
  mpich=$(sh scripts/conda-forge.sh mpich mpich=4)
  cc=$(packaging/toolchain.sh $oldest)
  old=$(realpath "$("$cc" -print-sysroot)/lib64")
  loader=$old/ld-$oldest.so
  "$cc" test/dropin/testdata/sum.c -o "$work/old-sum" -I"$mpich/include" -L"$mpich/lib" -lmpi -lm \
    -Wl,--dynamic-linker="$loader",--disable-new-dtags,-rpath="$old:$mpich/lib"
  "$loader" --library-path "$old" "$tree/bin/skein" bench allreduce --bytes 256KiB >/dev/null || fail "the command on glibc $oldest"
  LD_DEBUG=libs LD_DEBUG_OUTPUT=$work/loaded UCX_TLS=self,sm FI_PROVIDER=shm \
    compresses ./old-sum timeout 300 "$mpich/bin/mpiexec" -launcher fork -hosts 127.0.0.1 -iface lo -n 2 "$tree/bin/skein"
  cores=$(grep -l "calling init: .*libskein-core.so" "$work"/loaded.*) || fail "no rank loaded the core"
  [ "$(xargs grep -l "calling init: $old/libc.so.6" <<<"$cores" | wc -l)" = 2 ] || fail "the ranks had another glibc than $oldest"
}

# system_package FORMAT: installs under /usr, in a mount namespace whose changes go to memory.
system_package() {
  unpack
  echo "the .$1, under /usr"
  unshare --mount true 2>/dev/null || { echo "  not tried: it takes root"; untried+=" .$1"; return; }
  export work checkout oldest
  unshare --mount bash -euo pipefail -c "$(declare -f); over_system; install_$1"
}

over_system() {
  mkdir -p "$work/overlay"
  mount -t tmpfs changes "$work/overlay"
  for dir in /usr /etc /var/lib /var/log; do
    mkdir -p "$work/overlay$dir"/{upper,work}
    mount -t overlay changes -o "lowerdir=$dir,upperdir=$work/overlay$dir/upper,workdir=$work/overlay$dir/work" $dir
  done
  PATH=/usr/bin:/usr/sbin:$PATH
}

removed() {
  ! find "$work/overlay/usr/upper" -type f | grep . || fail "removing the package left files"
}

install_deb() {
  dpkg --no-triggers --path-include='/usr/share/*' --install build/dist/*.deb >/dev/null
  try_prefix /usr
  dpkg --no-triggers --purge skein >/dev/null
  removed
}

# rpm gets an empty database of its own, which does not list glibc: hence
# --nodeps.
install_rpm() {
  rpm --dbpath "$work/rpm" --install --nodeps --force-debian build/dist/*.rpm
  rpm --dbpath "$work/rpm" --verify --nodeps skein
  try_prefix /usr
  rpm --dbpath "$work/rpm" --erase skein
  removed
}

trial_deb() { system_package deb; }

trial_rpm() {
  sh scripts/packages.sh rpm
  system_package rpm
}

trial_conda() {
  echo "the conda package"
  make -s conda >"$work/log" 2>&1 || fail "make conda: $(tail -n 40 "$work/log")"
  # micromamba gets a package cache of its own, or it would keep this build and
  # reuse it in the next run.
  CONDA_PKGS_DIRS=$work/pkgs micromamba create -y -q -r "$work/mamba" -p "$work/conda" --override-channels -c "$PWD/build/conda" -c conda-forge skein >/dev/null
  PATH=$work/conda/bin:$PATH try_prefix "$work/conda"
  micromamba env remove -y -q -p "$work/conda" >/dev/null
}

untried=
for trial; do
  declare -F "trial_$trial" >/dev/null || fail "$trial is not one of modules, glibc, deb, rpm and conda"
  "trial_$trial"
done
[ ! -e "$XDG_CACHE_HOME/skein" ] || fail "an installed command built a library of its own"
echo "every package works${untried:+, but these were not tried:$untried}"
