# deb-rpm.sh gives this to nfpm, in the archive's tree.
name: skein
version: ${VERSION}
version_schema: none
release: 1
arch: ${ARCH}
section: science
maintainer: The Skein maintainers
homepage: https://github.com/skein-hpc/skein
license: Apache-2.0
description: |-
  Compression for unmodified MPI programs
  Skein makes MPI programs faster by compressing what they send, exactly or
  within an error bound that always holds. It uses the program's own MPI.

overrides:
  deb:
    depends: ["libc6 (>= ${GLIBC})"]
  rpm:
    depends: ["glibc >= ${GLIBC}"]
rpm:
  buildhost: localhost

contents:
  - {src: bin/skein, dst: /usr/bin/skein}
  - {src: lib/*.so, dst: /usr/lib/}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/bash-completion/completions/skein, dst: /usr/share/bash-completion/completions/skein}
  - {src: share/fish/vendor_completions.d/skein.fish, dst: /usr/share/fish/vendor_completions.d/skein.fish}
  - {src: share/zsh/site-functions/_skein, dst: /usr/share/zsh/vendor-completions/_skein, packager: deb}
  - {src: share/zsh/site-functions/_skein, dst: /usr/share/zsh/site-functions/_skein, packager: rpm}
  - {src: share/doc/skein, dst: /usr/share/doc/skein, type: tree}
  - {src: LICENSE, dst: /usr/share/doc/skein/copyright, packager: deb}
  - {src: README.md, dst: /usr/share/doc/skein/README.md}
  - {src: docs, dst: /usr/share/doc/skein/docs, type: tree}
