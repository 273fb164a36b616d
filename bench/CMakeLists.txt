find_package(benchmark REQUIRED)
find_package(CLI11 REQUIRED)

add_executable(asr-bench main.cpp peak.cpp workloads.cpp)
target_include_directories(asr-bench PRIVATE ${PROJECT_SOURCE_DIR}/kernels/src)  # the peaks are of its inner loops
target_link_libraries(asr-bench PRIVATE asr_cases benchmark::benchmark CLI11::CLI11)
asr_compile_options(asr-bench)
