avocet_library(image USES avocet_base HIDES PkgConfig::VIPS PkgConfig::JPEG PkgConfig::LCMS PkgConfig::EXIF)
