add_executable(asr-c-api-check EXCLUDE_FROM_ALL c_api_check.cpp)
target_link_libraries(asr-c-api-check PRIVATE asr::capi ${ASR_CUDA_RUNTIME})
asr_compile_options(asr-c-api-check)
