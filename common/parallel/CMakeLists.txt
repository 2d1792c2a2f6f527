avocet_library(parallel USES avocet_base HIDES OpenMP::OpenMP_C)
