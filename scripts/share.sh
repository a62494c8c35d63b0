#!/bin/sh
# Writes manual pages, shell completions and licences in DIR/share, for the command in DIR/bin.
set -eu
built=$1/bin/skein share=$1/share

skein() {
  if [ "$(go env GOARCH)" = "$(go env GOHOSTARCH)" ]; then
    "$built" "$@"
  else
    GOOS='' GOARCH='' CGO_ENABLED=0 go run ./cmd/skein "$@"
  fi
}

rm -rf "$share"
for dir in man/man1 bash-completion/completions zsh/site-functions fish/vendor_completions.d doc/skein; do
  mkdir -p "$share/$dir"
done
skein manual "$share/man/man1"
skein completion bash >"$share/bash-completion/completions/skein"
skein completion zsh >"$share/zsh/site-functions/_skein"
skein completion fish >"$share/fish/vendor_completions.d/skein.fish"

# The licences of the linked modules require that they be distributed with the
# binaries.
cp LICENSE "$share/doc/skein"
modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' ./cmd/skein ./preload/core)
{
  cat internal/data/sample/NOTICE
  printf '%s\n' "Go $(go env GOROOT)" "$modules" | sort -u | while read -r module dir; do
    for file in "$dir"/LICENSE* "$dir"/NOTICE*; do
      [ ! -f "$file" ] || { printf '\n==== %s: %s\n\n' "$module" "${file##*/}" && cat "$file"; }
    done
  done
} >"$share/doc/skein/NOTICE"
