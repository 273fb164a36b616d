add_library(asr_model_workloads STATIC model_workloads.cpp random_parakeet.cpp random_whisper.cpp)
# random_parakeet.cpp takes its architecture from the importer
target_include_directories(asr_model_workloads PUBLIC . PRIVATE ${PROJECT_SOURCE_DIR}/importers/src)
target_link_libraries(asr_model_workloads PUBLIC asr::selftest asr::train PRIVATE PkgConfig::asr_sndfile)
asr_compile_options(asr_model_workloads)

# Timings on the simulated GPU would mean nothing, so that build has only the cost counter.
if(ASR_SIMULATED_GPU)
  add_executable(asr-gpu-cost gpu_cost.cpp)
  target_link_libraries(asr-gpu-cost PRIVATE asr_model_workloads asr_simulated_gpu)
  asr_compile_options(asr-gpu-cost)
  return()
endif()

find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

add_executable(asr-bench main.cpp peak.cpp workloads.cpp)
# peak.cpp times the kernels' inner loops
target_include_directories(asr-bench PRIVATE ${PROJECT_SOURCE_DIR}/kernels/src)
target_link_libraries(asr-bench PRIVATE asr_model_workloads benchmark::benchmark CLI11::CLI11)
asr_compile_options(asr-bench)
