# For rattler-build: "make conda" builds it from the checkout.
context:
  version: ${{ env.get("VERSION", default="0.0.0") }}

package:
  name: skein
  version: ${{ version }}

source:
  path: ../..

build:
  skip: not linux
  script:
    - CGO_ENABLED=1 GOFLAGS="-trimpath -modcacherw -buildvcs=false" make install PREFIX="$PREFIX" VERSION="$PKG_VERSION"
    - packaging/glibc.sh "$PREFIX" ${{ c_stdlib_version }}

# MPI is not a requirement: the library uses whichever MPI the program loads.
requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - binutils
    - go-nocgo 1.26.*
    - make

tests:
  - script:
      - skein bench allreduce --bytes 256KiB
      - test -f "$PREFIX/lib/libskein-core.so"

about:
  homepage: https://github.com/skein-hpc/skein
  summary: Makes unmodified MPI programs faster by compressing what they send
  license: Apache-2.0
  license_file:
    - LICENSE
    - build/share/doc/skein/NOTICE
