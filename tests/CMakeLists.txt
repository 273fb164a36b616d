find_package(Catch2 REQUIRED)

# Compiled once, and run on each device.
set(common_tests capi/capi core/profile corpus/deepspeech_files importers/wav2vec2 inference/stream layers/layers
  layers/pytorch losses/ctc losses/tdt losses/transducer models/families importers/parakeet importers/whisper
  layers/lora models/narrow_weights train/lora_run
  train/towers train/trainer train/transfer)
list(TRANSFORM common_tests APPEND _test.cpp)
add_library(asr_common_tests OBJECT
  support/main.cpp support/files.cpp support/process.cpp support/ranks.cpp support/tones.cpp ${common_tests})
target_include_directories(asr_common_tests PUBLIC .)
set(common_areas capi ctc families layers parakeet profile pytorch stream towers trainer transducer transfer wav2vec2
  whisper lora narrow-weights)
if(ASR_WITH_MPI)
  target_sources(asr_common_tests PRIVATE train/mpi_test.cpp)
  target_compile_definitions(asr_common_tests PUBLIC ASR_MPIRUN="${MPIEXEC_EXECUTABLE}")
  list(APPEND common_areas mpi)
endif()
target_link_libraries(asr_common_tests PUBLIC asr::selftest asr::asr Catch2::Catch2 ${ASR_JSON})
target_compile_definitions(asr_common_tests PUBLIC
  ASR_PROGRAM="$<TARGET_FILE:asr>" ASR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(asr_common_tests PUBLIC -O0)  # the work is in the libraries, and this halves the build
asr_compile_options(asr_common_tests)
# Catch2's runner must come before its header; and two losses' tests share their names.
set_source_files_properties(support/main.cpp losses/ctc_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# All the others run on the CPU only.
file(GLOB cpu_tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(FILTER cpu_tests EXCLUDE REGEX "^(gpu|scripts)/")
list(REMOVE_ITEM cpu_tests ${common_tests} train/mpi_test.cpp)
add_executable(asr-tests ${cpu_tests}
  fuzz/seeds.cpp fuzz/targets.cpp support/deepspeech_files.cpp support/hub.cpp support/machine.cpp support/sounds.cpp)
target_link_libraries(asr-tests PRIVATE asr_common_tests asr_deepspeech_flags asr_protocol hwy::hwy PkgConfig::asr_opus
                                        PkgConfig::asr_sndfile)
# The tests of the GEMM, the context pool, the pickle reader and the downloads use private headers.
target_include_directories(asr-tests PRIVATE ${PROJECT_SOURCE_DIR}/kernels/src ${PROJECT_SOURCE_DIR}/inference/src
                                             ${PROJECT_SOURCE_DIR}/importers/src)
asr_compile_options(asr-tests)
add_dependencies(asr-tests asr)

# Long repetitions of code that shorter tests take through the sanitizers.
set(left_out "~[timeouts]$<$<BOOL:${ASR_SANITIZE}>:~[slow-when-sanitized]>")

foreach(area ${common_areas} adaptation alignment architecture audio batching check core decoder decoding deepspeech doctor effects
        faults fuzz hub import int8 kernels language-model long-recordings manifest media model outputs pool program recognizer report
        scoring search shared splice streaming subtitles text)
  add_test(NAME ${area} COMMAND asr-tests "[${area}]${left_out}")
  set_tests_properties(${area} PROPERTIES FAIL_REGULAR_EXPRESSION "No tests ran")
endforeach()
set_tests_properties(media shared PROPERTIES SKIP_RETURN_CODE 77)
# These give their towers only seconds, so nothing runs beside them.
add_test(NAME timeouts COMMAND asr-tests "[timeouts]")
set_tests_properties(timeouts PROPERTIES RUN_SERIAL ON FAIL_REGULAR_EXPRESSION "No tests ran")

# The tests step through Highway's instruction sets themselves; oneDNN's is fixed when a process starts.
if(ASR_ONEDNN AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  foreach(isa SSE41 AVX2 AVX512_CORE)
    add_test(NAME gemm-${isa} COMMAND asr-tests "[gemm]")
    set_tests_properties(gemm-${isa} PROPERTIES ENVIRONMENT ONEDNN_MAX_CPU_ISA=${isa})
  endforeach()
endif()

if(ASR_SIMULATED_GPU)
  add_subdirectory(gpu)
elseif(NOT ASR_SANITIZE)
  add_test(NAME package COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/package_test.sh ${PROJECT_BINARY_DIR} ${CMAKE_CXX_COMPILER}
    ${CMAKE_C_COMPILER})
  # These download 360 MB and 160 MB, once, and skip if they cannot.
  add_test(NAME pretrained COMMAND asr-tests "[pretrained]")
  add_test(NAME silero COMMAND asr-tests "[silero]")
  set_tests_properties(pretrained silero PROPERTIES SKIP_RETURN_CODE 77 FAIL_REGULAR_EXPRESSION "No tests ran")
endif()
add_test(NAME bundle COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/bundle_test.sh)
add_test(NAME prepare-an4 COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/scripts/prepare_an4_test.sh)
if(ASR_BUILD_BENCH)
  add_test(NAME bench COMMAND asr-bench --device cpu ctc-chars layer-norm --benchmark_min_time=0.01)
  set_tests_properties(bench PROPERTIES PASS_REGULAR_EXPRESSION "ctc-chars.* ms .*GB=.*layer-norm.* ms .*GB=")
endif()
