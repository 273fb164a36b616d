add_executable(asr-fuzz main.cpp seeds.cpp targets.cpp ../support/deepspeech_files.cpp ../support/files.cpp
                        ../support/sounds.cpp)
target_include_directories(asr-fuzz PRIVATE .. ${PROJECT_SOURCE_DIR}/importers/src)
target_compile_definitions(asr-fuzz PRIVATE ASR_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(asr-fuzz PRIVATE asr::train asr_deepspeech_flags asr_protocol fmt::fmt PkgConfig::asr_opus PkgConfig::asr_sndfile)
target_link_options(asr-fuzz PRIVATE -fsanitize=fuzzer)
asr_compile_options(asr-fuzz)
