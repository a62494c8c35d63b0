# Functions that the tests of installation share. Sourcing this makes the
# directory $work, which is removed at exit.

work=$(mktemp -d)
trap 'chmod -R u+w "$work"; rm -rf "$work"' EXIT
export GOCACHE=$(go env GOCACHE)
export XDG_CACHE_HOME=$work/cache
mpicc.openmpi test/dropin/testdata/sum.c -o "$work/sum" -lm

fail() { echo "FAILED: $*" >&2; exit 1; }

mpi() {
  local ranks=$1
  shift
  timeout 300 mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 \
    --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo -n "$ranks" "$@"
}

# compresses PROGRAM COMMAND...: checks that Skein compresses the sum of an
# unmodified MPI program, which checks its own answer. It leaves the job's
# stderr in $work/log.
compresses() {
  local program=$1
  shift
  (cd "$work" && "$@" run --mode always --bound abs:1e-4 --report stderr "$program" >/dev/null 2>log) || fail "$* run: $(cat "$work/log")"
  grep -A1 '^compressed  *calls' "$work/log" | grep -q '^allreduce ' || fail "$* run compressed nothing: $(cat "$work/log")"
}

# try COMMAND...: runs what a user first does with a new skein.
try() (
  cd "$work"
  "$@" bench allreduce --bytes 256KiB --json >bench.json || fail "$* bench allreduce"
  compresses ./sum mpi 4 "$@"
  "$@" doctor ./sum >doctor.txt || fail "$* doctor: $(cat doctor.txt)"
)

# try_help PREFIX: checks that every command has a manual page, and that bash
# completes its name.
try_help() (
  PATH=$1/bin:$PATH
  commands=$(skein --help | awk '/^Available/ { on = 1; next } !NF { on = 0 } on && $1 != "help" { print $1 }')
  grep -qx run <<<"$commands" || fail "the commands are: $commands"
  . "$1/share/bash-completion/completions/skein"
  complete -p skein >/dev/null || fail "bash has no completion"
  offered=$(skein __completeNoDesc "" 2>/dev/null)
  for command in $commands; do
    gzip -cdf "$1/share/man/man1/skein-$command.1"* | grep '^\.SH OPTIONS' >/dev/null || fail "no page for $command in $1"
    grep -qx "$command" <<<"$offered" || fail "$command is not completed"
  done
)
