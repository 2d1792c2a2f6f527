avocet_library(ingest USES avocet_shards avocet_archive HIDES avocet_audit)
avocet_program(avocet-ingest main/ingest.c avocet_ingest)

file(GLOB parts CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(part ${parts})
  cmake_path(GET part PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
