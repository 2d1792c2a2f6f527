# The conda package, for CPUs:  rattler-build build --recipe packaging/conda --channel conda-forge
package:
  name: avocet
  version: 0.1.0

source:
  path: ../..

build:
  number: 0
  skip: not linux
  script:
    - cmake -S . -B package-build -G Ninja -DCMAKE_INSTALL_PREFIX="$PREFIX" -DCMAKE_PREFIX_PATH="$PREFIX"
      -DBUILD_TESTING=OFF -DAVOCET_CUDA=OFF
    - cmake --build package-build --parallel "$CPU_COUNT"
    - cmake --install package-build

requirements:
  build:
    - ${{ compiler('c') }}
    - ${{ stdlib('c') }}
    - cmake >=3.25
    - ninja
    - pkg-config
  host:
    - libvips >=8.16
    - libjpeg-turbo >=3
    - libpng
    - libwebp-base
    - lcms2
    - libexif
    - hdf5 1.14.* nompi*
    - libarchive >=3.7
    - onednn 3.13.* omp*
    - glib
    - yaml
    - jansson
    - xxhash
    - zlib
    - isa-l
    - libgomp
    - libcurl
    - protobuf-c
    - expat
    - libxml2-devel
    - liblzma-devel
  run:
    - libgomp
    - protobuf-c
    - onednn * omp*

tests:
  - script:
      - avocet synth -o synthetic.zip --classes 2 --train 2 --valid 1 --test 1
      - avocet run regimes ingest data=synthetic.zip
      - avocet export --version

about:
  summary: From image archives to a comparison of augmentation regimes, without Python
  license: MIT
  license_file: LICENSE
