avocet_library(image USES avocet_base HIDES PkgConfig::VIPS PkgConfig::JPEG PkgConfig::LCMS PkgConfig::EXIF
                                            PkgConfig::PNG PkgConfig::WEBP PkgConfig::ISAL)
set_source_files_properties(png.c PROPERTIES COMPILE_OPTIONS -O3) # for its row filter
