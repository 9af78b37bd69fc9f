# rattler-build build --recipe packaging/conda -c conda-forge
package:
  name: linklens
  version: "0.1.0"

source:
  path: ../..

build:
  skip: not linux
  script:
    - cargo install --locked --no-track --root "$PREFIX" --path .
    - packaging/install-manual "$PREFIX"
    - packaging/licenses >LICENSES

requirements:
  build:
    - ${{ compiler("c") }}
    - ${{ stdlib("c") }}
    - ${{ compiler("rust") }} >=1.95

tests:
  - script:
      - linklens --version
      - test "$(linklens filt __geo_MOD_area)" = geo::area
  - package_contents:
      files:
        - share/man/man1/linklens.1

about:
  summary: Says why a C, C++ or Fortran link failed, and hands over a command proved to work
  license: MIT
  license_file: LICENSES
