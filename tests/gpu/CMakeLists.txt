add_executable(asr-gpu-tests
  machine.cpp cost_test.cpp failures_test.cpp interop_test.cpp kernels_test.cpp lstm_test.cpp memory_test.cpp
  nccl_test.cpp nvtx_test.cpp planted_faults_test.cpp search_test.cpp self_test_test.cpp step_cost_test.cpp
  training_test.cpp)
target_link_libraries(asr-gpu-tests PRIVATE asr_common_tests asr_simulated_gpu)
target_compile_definitions(asr-gpu-tests PRIVATE
  ASR_GPU_COST="$<TARGET_FILE:asr-gpu-cost>"
  ASR_PLANTED_FAULTS="$<TARGET_FILE:asr-planted-faults>" ASR_PLANTED_HANGS="$<TARGET_FILE:asr-planted-hangs>")
asr_compile_options(asr-gpu-tests)
add_dependencies(asr-gpu-tests asr asr-c-api-check asr-planted-faults asr-planted-hangs)

# A second build of the CUDA kernels, with a hook on each load and store (see tests/simulated_gpu/traffic.h).
# They are linked first, and so replace the library's. The hooks cannot be combined with AddressSanitizer, and
# only g++ instruments every access.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT ASR_SANITIZE)
  add_library(asr_counted_kernels OBJECT)
  get_target_property(kernel_sources asr_kernels ASR_CUDA_SOURCES)
  asr_cuda_sources(asr_counted_kernels counted ${kernel_sources} ${CMAKE_CURRENT_SOURCE_DIR}/understated_kernel.cu)
  target_include_directories(asr_counted_kernels PRIVATE ${PROJECT_SOURCE_DIR}/kernels/src)
  target_link_libraries(asr_counted_kernels PRIVATE asr::kernels fmt::fmt)
  target_compile_options(asr_counted_kernels PRIVATE -O1 -fsanitize=thread --param=tsan-instrument-func-entry-exit=0)

  add_executable(asr-traffic-tests machine.cpp traffic_test.cpp)
  target_link_libraries(asr-traffic-tests PRIVATE asr_counted_kernels asr_common_tests asr_model_workloads asr_simulated_gpu)
  asr_compile_options(asr-traffic-tests)
  add_dependencies(asr-gpu-tests asr-traffic-tests)
  add_test(NAME gpu-traffic COMMAND asr-traffic-tests "[traffic]")
  set_tests_properties(gpu-traffic PROPERTIES FAIL_REGULAR_EXPRESSION "No tests ran")
endif()

# [slow-when-both] tests are skipped in a sanitized simulated build, but still run in a build that is only one
# of the two.
string(APPEND left_out "~[slow-when-simulated]$<$<BOOL:${ASR_SANITIZE}>:~[slow-when-both]>")
set(gpu_areas failures interop kernels memory nccl planted-faults search shared training)
if(NOT ASR_SANITIZE)
  list(APPEND gpu_areas cost)  # the cost tests execute no kernel, so sanitizers add nothing
  add_dependencies(asr-gpu-tests asr-gpu-cost)
endif()
foreach(area ${common_areas} ${gpu_areas})
  add_test(NAME gpu-${area} COMMAND asr-gpu-tests "[${area}]${left_out}")
  set_tests_properties(gpu-${area} PROPERTIES FAIL_REGULAR_EXPRESSION "No tests ran")
endforeach()
set_tests_properties(gpu-shared PROPERTIES SKIP_RETURN_CODE 77)
add_test(NAME gpu-c-api-check WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/tests/fixtures
  COMMAND asr-c-api-check cuda:1 stream-v1.safetensors tones.wav "cab ba c")
set_tests_properties(gpu-c-api-check PROPERTIES ENVIRONMENT "ASR_SIMULATED_GPU=count=2;CUDA_VISIBLE_DEVICES=0,1")
add_test(NAME gpu-timeouts COMMAND asr-gpu-tests "[timeouts]")
set_tests_properties(gpu-timeouts PROPERTIES RUN_SERIAL ON FAIL_REGULAR_EXPRESSION "No tests ran")
