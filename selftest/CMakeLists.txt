# Each kernel's test case and double-precision reference, for asr doctor, asr-bench and the tests.
file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(selftest SOURCES ${sources} USES layers losses data)
target_link_libraries(asr_selftest PUBLIC fmt::fmt)
# These files' constants have plain names, which would collide in a unity build.
set_source_files_properties(src/log_mel.cpp src/optimizer.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
