# Only the sources in src/os call the operating system. scripts/lint checks that.
set(os_sources child_process.cpp control_group.cpp file.cpp file_lock.cpp host_memory.cpp mapped_file.cpp
               output_file.cpp process.cpp shared_library.cpp socket.cpp stop_signal.cpp terminal.cpp)
list(TRANSFORM os_sources PREPEND src/os/posix/)

asr_library(core
  SOURCES src/check.cpp src/checksum.cpp src/context.cpp src/crc32c.cpp src/device.cpp src/file.cpp src/padded_batch.cpp
          src/pool.cpp src/precision.cpp src/profile.cpp src/sequence.cpp src/settings.cpp src/shape.cpp src/tape.cpp
          src/tensor.cpp src/text_lines.cpp src/units.cpp src/utf8.cpp ${os_sources}
  LINKS OpenMP::OpenMP_CXX PkgConfig::asr_utf8proc PkgConfig::asr_xxhash Threads::Threads tomlplusplus::tomlplusplus ZLIB::ZLIB
        ${CMAKE_DL_LIBS})

target_compile_definitions(asr_core PUBLIC $<BUILD_INTERFACE:ASR_CUDA=$<IF:$<BOOL:${ASR_WITH_CUDA}>,true,false>>)
if(ASR_WITH_CUDA)
  target_sources(asr_core PRIVATE src/cuda/gpu_memory.cpp src/cuda/interop.cpp src/cuda/runtime.cpp
                                  src/cuda/timeline.cpp src/cuda/uploader.cpp)
  target_compile_definitions(asr_core PRIVATE ASR_GPU_IS_SIMULATED=$<IF:$<BOOL:${ASR_SIMULATED_GPU}>,true,false>)
  target_link_libraries(asr_core PRIVATE ${ASR_CUDA_RUNTIME})
else()
  target_sources(asr_core PRIVATE src/no_cuda.cpp)
endif()
