# The dependencies of each folder's static library. The installed CMake package includes this file too.

# The libraries, each listed after those that it depends on.
set(ASR_FOLDERS core kernels layers losses decoder data models importers inference train capi)

set(asr_core_packages Threads fmt tomlplusplus ZLIB)
set(asr_kernels_packages hwy)

# These dependencies are found through pkg-config, as PkgConfig::asr_<name without "lib">.
set(asr_core_modules libutf8proc libxxhash)
set(asr_data_modules libmpg123 opus sentencepiece sndfile soxr libxxhash)
set(asr_importers_modules libmd yaml-0.1)

macro(asr_find_dependencies)
  find_package(PkgConfig REQUIRED)
  if(ASR_WITH_CUDA)
    find_package(CUDAToolkit REQUIRED)
  endif()
  foreach(asr_folder ${ARGN})
    foreach(asr_package ${asr_${asr_folder}_packages})
      find_package(${asr_package} REQUIRED)
    endforeach()
    foreach(asr_module ${asr_${asr_folder}_modules})
      string(REGEX REPLACE "^lib" "" asr_name ${asr_module})
      pkg_check_modules(asr_${asr_name} REQUIRED IMPORTED_TARGET ${asr_module})
    endforeach()
    if(asr_folder STREQUAL "core")
      find_package(OpenMP REQUIRED COMPONENTS CXX)
    elseif(asr_folder STREQUAL "kernels")
      asr_find_onednn()
    endif()
  endforeach()
endmacro()

# oneDNN's own CMake package demands OpenCL's development files, which nothing here uses.
function(asr_find_onednn)
  if(NOT ASR_ONEDNN OR TARGET asr::onednn)
    return()
  endif()
  find_path(ASR_ONEDNN_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
  find_library(ASR_ONEDNN_LIBRARY dnnl REQUIRED)
  add_library(asr::onednn UNKNOWN IMPORTED)
  set_target_properties(asr::onednn PROPERTIES
    IMPORTED_LOCATION ${ASR_ONEDNN_LIBRARY}
    INTERFACE_INCLUDE_DIRECTORIES ${ASR_ONEDNN_INCLUDE_DIR})
endfunction()
