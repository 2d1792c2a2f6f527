# Everything that building and running avocet needs. `./run` makes this environment in build/env.
name: avocet
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gcc=14
  - gxx=14 # nvcc's host compiler
  - sysroot_linux-64=2.28
  - cmake>=3.25
  - ninja
  - pkg-config
  - libvips>=8.16
  - libjpeg-turbo>=3
  - libpng
  - libwebp-base
  - lcms2
  - libexif
  - hdf5=1.14.*=nompi*
  - libarchive>=3.7
  - onednn=3.13.*=omp*
  - glib
  - yaml
  - jansson
  - xxhash
  - zlib
  - isa-l
  - libcurl
  - protobuf-c
  - cmocka
  # pkg-config needs these to resolve libvips and libarchive.
  - expat
  - libxml2-devel
  - liblzma-devel
