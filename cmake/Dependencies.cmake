# What a program linking the archives needs. The installed package includes this file too.
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(asr_md REQUIRED IMPORTED_TARGET libmd)
pkg_check_modules(asr_mpg123 REQUIRED IMPORTED_TARGET libmpg123)
pkg_check_modules(asr_opus REQUIRED IMPORTED_TARGET opus)
pkg_check_modules(asr_sentencepiece REQUIRED IMPORTED_TARGET sentencepiece)
pkg_check_modules(asr_sndfile REQUIRED IMPORTED_TARGET sndfile)
pkg_check_modules(asr_soxr REQUIRED IMPORTED_TARGET soxr)
pkg_check_modules(asr_utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(asr_xxhash REQUIRED IMPORTED_TARGET libxxhash)
if(ASR_WITH_CUDA)
  find_package(CUDAToolkit REQUIRED)
endif()

# oneDNN's own CMake package demands OpenCL's development files, which nothing here uses.
if(ASR_ONEDNN AND NOT TARGET asr::onednn)
  find_path(ASR_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
  find_library(ASR_ONEDNN_LIBRARY dnnl REQUIRED)
  add_library(asr::onednn UNKNOWN IMPORTED)
  set_target_properties(asr::onednn PROPERTIES
    IMPORTED_LOCATION ${ASR_ONEDNN_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${ASR_ONEDNN_INCLUDE_DIR})
endif()
