file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(importers SOURCES ${sources} USES models LINKS PkgConfig::asr_md ${ASR_JSON} ${ASR_PROTOZERO})

# Only libcurl's headers are needed: the library is loaded when there is something to download.
pkg_check_modules(asr_curl REQUIRED libcurl>=7.58)
target_include_directories(asr_importers SYSTEM PRIVATE ${asr_curl_INCLUDE_DIRS})
