option(ASR_PORTABLE_WHEEL "Add what a wheel needs on a machine without the build's packages; see scripts/wheel" OFF)

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(asr_python NB_SUPPRESS_WARNINGS ${sources})
target_compile_definitions(asr_python PRIVATE ASR_VERSION="${PROJECT_VERSION}")
target_link_libraries(asr_python PRIVATE asr_program fmt::fmt ${ASR_JSON})
# Other packages in the process have their own CUDA runtime and libraries, so no symbol of ours is exported.
target_link_options(asr_python PRIVATE LINKER:--exclude-libs,ALL)
asr_compile_options(asr_python)
# The folders in which pip puts NVIDIA's libraries.
set(nvidia_folders cu13 cublas cudnn nccl)
list(TRANSFORM nvidia_folders REPLACE "(.+)" "$ORIGIN/../nvidia/\\1/lib")
set_target_properties(asr_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH "$ORIGIN;${nvidia_folders}")
install(TARGETS asr_python LIBRARY DESTINATION asr COMPONENT python)

if(NOT ASR_PORTABLE_WHEEL)
  return()
endif()

# auditwheel copies only libraries that are linked. These two are loaded on first use, so each gets an empty
# library that links it, through which dlsym finds its functions.
file(CONFIGURE OUTPUT empty.c CONTENT "")
foreach(name curl archive)
  add_library(asr_${name} MODULE ${CMAKE_CURRENT_BINARY_DIR}/empty.c)
  target_link_libraries(asr_${name} PRIVATE -Wl,--no-as-needed ${name})
  add_dependencies(asr_python asr_${name})
  install(TARGETS asr_${name} LIBRARY DESTINATION asr COMPONENT python)
endforeach()

# libgomp keeps its own name, so that asr and PyTorch share one pool of threads instead of competing.
file(REAL_PATH ${OpenMP_gomp_LIBRARY} gomp)
install(FILES ${gomp} DESTINATION asr RENAME libgomp.so.1 COMPONENT python)
