find_package(CLI11 REQUIRED)

# Apart, for the fuzzer.
add_library(asr_deepspeech_flags STATIC deepspeech/flag_tables.cpp deepspeech/flags.cpp)
target_include_directories(asr_deepspeech_flags PUBLIC .)
target_link_libraries(asr_deepspeech_flags PUBLIC asr::core fmt::fmt)
asr_compile_options(asr_deepspeech_flags)

add_executable(asr
  align.cpp check.cpp check_report.cpp command_line.cpp commands.cpp compute.cpp console.cpp convert.cpp
  data_options.cpp decode.cpp doctor.cpp eval.cpp evaluation.cpp formats.cpp info.cpp inputs.cpp isolation.cpp
  lm_build.cpp lm_score.cpp lm_text.cpp lm_tune.cpp main.cpp model_options.cpp output.cpp output_guard.cpp
  output_journal.cpp profile_table.cpp progress.cpp progress_bar.cpp report.cpp script.cpp search.cpp splice.cpp
  step_log.cpp stream_printer.cpp streaming.cpp tensorboard.cpp towers.cpp train.cpp transcription.cpp
  deepspeech/client.cpp deepspeech/command.cpp deepspeech/export.cpp deepspeech/native.cpp deepspeech/source.cpp
  deepspeech/testing.cpp deepspeech/training.cpp
  report/chart.cpp report/history.cpp report/html.cpp report/page.cpp report/spectrogram.cpp)
target_compile_definitions(asr PRIVATE ASR_VERSION="${PROJECT_VERSION}")
target_link_libraries(asr PRIVATE asr::train asr_cases asr_deepspeech_flags CLI11::CLI11 fmt::fmt ZLIB::ZLIB ${ASR_JSON})
asr_compile_options(asr)
# CLI11 takes as long to compile as all the rest.
set_source_files_properties(command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(ASR_INSTALL)
  install(TARGETS asr)
  install(FILES completion/asr.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME asr)
  install(FILES completion/asr.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  install(FILES completion/asr.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _asr)
endif()
