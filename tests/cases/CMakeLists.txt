# Each kernel's case and double-precision reference, for the tests, asr-bench and asr doctor.
add_library(asr_cases STATIC
  attention.cpp case.cpp convolution.cpp ctc.cpp frame_wise.cpp fused.cpp gather.cpp log_mel.cpp lstm.cpp norms.cpp
  optimizer.cpp suite.cpp transducer.cpp)
target_include_directories(asr_cases PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(asr_cases PUBLIC asr::layers asr::losses asr::data fmt::fmt)
asr_compile_options(asr_cases)
# Their constants have plain names, which would meet in a unity build.
set_source_files_properties(log_mel.cpp optimizer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
