find_package(CLI11 REQUIRED)

# Apart, for the fuzzer.
add_library(asr_deepspeech_flags STATIC deepspeech/flag_tables.cpp deepspeech/flags.cpp)
target_include_directories(asr_deepspeech_flags PUBLIC .)
target_link_libraries(asr_deepspeech_flags PUBLIC asr::core fmt::fmt)
asr_compile_options(asr_deepspeech_flags)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(REMOVE_ITEM sources main.cpp deepspeech/flag_tables.cpp deepspeech/flags.cpp)
# The Python package holds the whole program too.
add_library(asr_program STATIC ${sources})
target_compile_definitions(asr_program PRIVATE ASR_VERSION="${PROJECT_VERSION}")
target_link_libraries(asr_program PUBLIC asr::train asr_deepspeech_flags
                                  PRIVATE asr::selftest asr_server CLI11::CLI11 fmt::fmt ZLIB::ZLIB ${ASR_JSON})
asr_compile_options(asr_program)
add_executable(asr main.cpp)
target_link_libraries(asr PRIVATE asr_program)
asr_compile_options(asr)
# CLI11 takes as long to compile as all the rest.
set_source_files_properties(options/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(ASR_INSTALL)
  install(TARGETS asr)
  install(FILES completion/asr.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME asr)
  install(FILES completion/asr.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
  install(FILES completion/asr.zsh DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions RENAME _asr)
endif()
