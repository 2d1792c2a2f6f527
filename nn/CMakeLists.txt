# The graph alone is all that the CUDA module links.
avocet_library(graph SOURCES tensor.c op.c graph.c arena.c USES avocet_base)

avocet_library(nn SOURCES layers*.c fuse.c gradients.c training.c weights*.c safetensors.c device.c program.c
                          draw.c cpu/*.c models/*.c
               USES avocet_graph avocet_cli HIDES avocet_parallel DNNL::dnnl OpenMP::OpenMP_C ${CMAKE_DL_LIBS})
target_compile_options(avocet_nn PRIVATE -fno-trapping-math $<$<NOT:$<BOOL:${AVOCET_SANITIZE}>>:-O3>)

foreach(folder cuda doctor)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  endif()
endforeach()
