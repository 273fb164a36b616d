asr_library(core
  SOURCES src/check.cpp src/checksum.cpp src/context.cpp src/control_group.cpp src/crc32c.cpp src/device.cpp src/file.cpp
          src/host_memory.cpp src/mapped_file.cpp src/output_file.cpp src/padded_batch.cpp src/pool.cpp src/profile.cpp
          src/sequence.cpp src/settings.cpp src/shape.cpp src/tape.cpp src/tensor.cpp src/text_lines.cpp src/units.cpp src/utf8.cpp
  LINKS OpenMP::OpenMP_CXX PkgConfig::asr_utf8proc PkgConfig::asr_xxhash Threads::Threads tomlplusplus::tomlplusplus ZLIB::ZLIB)

target_compile_definitions(asr_core PUBLIC $<BUILD_INTERFACE:ASR_CUDA=$<IF:$<BOOL:${ASR_WITH_CUDA}>,true,false>>)
if(ASR_WITH_CUDA)
  target_sources(asr_core PRIVATE src/cuda/gpu_memory.cpp src/cuda/interop.cpp src/cuda/runtime.cpp
                                  src/cuda/timeline.cpp src/cuda/uploader.cpp)
  target_compile_definitions(asr_core PRIVATE ASR_GPU_IS_SIMULATED=$<IF:$<BOOL:${ASR_SIMULATED_GPU}>,true,false>)
  target_link_libraries(asr_core PRIVATE ${ASR_CUDA_RUNTIME} ${CMAKE_DL_LIBS})
else()
  target_sources(asr_core PRIVATE src/no_cuda.cpp)
endif()
