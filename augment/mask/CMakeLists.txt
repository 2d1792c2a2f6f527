avocet_library(mask USES avocet_shards avocet_nn HIDES avocet_archive avocet_net avocet_sheet ZLIB::ZLIB)
target_compile_options(avocet_mask PRIVATE -fopenmp-simd -fno-trapping-math $<$<NOT:$<BOOL:${AVOCET_SANITIZE}>>:-O3>)

avocet_program(avocet-mask main/mask.c avocet_mask)
avocet_program(avocet-cutout main/cutout.c avocet_mask)
