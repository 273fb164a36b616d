find_package(Boost REQUIRED CONFIG COMPONENTS context)
find_library(ASR_CUDNN_LIBRARY NAMES cudnn libcudnn.so.9 REQUIRED HINTS ${CUDAToolkit_LIBRARY_DIR} ${ASR_CUDNN_INCLUDE_DIR}/../lib)

add_library(asr_simulated_gpu STATIC
  arrays.cpp card.cpp clique.cpp cublas.cpp cudnn.cpp cudnn_convolution.cpp cudnn_rnn.cpp driver.cpp ledger.cpp lstm.cpp
  memory.cpp nccl.cpp ptx.cpp runtime.cpp stand_ins.cpp streams.cpp threads.cpp traffic.cpp)
target_include_directories(asr_simulated_gpu PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_include_directories(asr_simulated_gpu SYSTEM
  PUBLIC ${CUDAToolkit_INCLUDE_DIRS} ${ASR_CUDNN_INCLUDE_DIR} ${ASR_NCCL_INCLUDE_DIR})
target_link_libraries(asr_simulated_gpu PRIVATE Boost::context ${ASR_CUDNN_LIBRARY})
target_link_options(asr_simulated_gpu INTERFACE -Wl,--wrap=dlopen,--wrap=dlsym)
target_compile_options(asr_simulated_gpu PRIVATE -fopenmp-simd)
asr_compile_options(asr_simulated_gpu)
set_source_files_properties(arrays.cpp ptx.cpp traffic.cpp PROPERTIES COMPILE_OPTIONS -O3)

# This file stays out of the program's unity build, so that ccache can share that with the ordinary build.
target_sources(asr PRIVATE labelled_output.cpp)
set_source_files_properties(labelled_output.cpp TARGET_DIRECTORY asr PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# A program that runs GPU code with the deliberate bug that its argument names.
add_executable(asr-planted-faults)
asr_cuda_sources(asr-planted-faults faults planted_faults.cu planted_ptx_faults.cu)
target_include_directories(asr-planted-faults PRIVATE ${PROJECT_SOURCE_DIR}/kernels/src)
target_link_libraries(asr-planted-faults PRIVATE asr::selftest)
asr_compile_options(asr-planted-faults)

# A program that misuses NCCL in the way that its argument names.
add_executable(asr-planted-hangs planted_hangs.cpp)
target_link_libraries(asr-planted-hangs PRIVATE asr::kernels asr_simulated_gpu)
asr_compile_options(asr-planted-hangs)

# The stand-ins for different libraries reuse the same local names, which would collide in a unity build.
set_target_properties(asr_simulated_gpu PROPERTIES UNITY_BUILD OFF)
