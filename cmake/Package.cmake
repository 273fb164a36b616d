# find_package(asr) gives a target for each library folder, and asr::asr for all of them.
include(CMakePackageConfigHelpers)

add_library(asr_all INTERFACE)
add_library(asr::asr ALIAS asr_all)
set_target_properties(asr_all PROPERTIES EXPORT_NAME asr)
target_link_libraries(asr_all INTERFACE asr::train)
install(TARGETS asr_all EXPORT asrTargets)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/asr)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/asrConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT asrTargets NAMESPACE asr:: DESTINATION ${package_dir})
configure_file(cmake/asrConfig.cmake.in asrConfig.cmake @ONLY)
install(FILES cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/asrConfig.cmake ${PROJECT_BINARY_DIR}/asrConfigVersion.cmake
  DESTINATION ${package_dir})
