find_package(CLI11 REQUIRED)

add_executable(asr
  align.cpp check.cpp check_report.cpp command_line.cpp compute.cpp console.cpp data_options.cpp decode.cpp doctor.cpp
  eval.cpp evaluation.cpp formats.cpp info.cpp inputs.cpp lm_build.cpp lm_score.cpp lm_text.cpp lm_tune.cpp main.cpp
  output.cpp progress.cpp search.cpp towers.cpp train.cpp transcription.cpp)
target_compile_definitions(asr PRIVATE ASR_VERSION="${PROJECT_VERSION}")
target_link_libraries(asr PRIVATE asr::train asr_cases CLI11::CLI11 fmt::fmt ${ASR_JSON})
asr_compile_options(asr)
if(NOT ASR_SIMULATED_GPU)
  install(TARGETS asr)
endif()
