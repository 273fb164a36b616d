file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(importers SOURCES ${sources} USES models LINKS PkgConfig::asr_md PkgConfig::asr_yaml-0.1 ${ASR_JSON} ${ASR_PROTOZERO})

# Only the headers of libcurl and libarchive are needed: each library is loaded when it is first used.
pkg_check_modules(asr_curl REQUIRED libcurl>=7.58)
pkg_check_modules(asr_archive REQUIRED libarchive>=3.3)
target_include_directories(asr_importers SYSTEM PRIVATE ${asr_curl_INCLUDE_DIRS} ${asr_archive_INCLUDE_DIRS})
target_compile_definitions(asr_importers PRIVATE ASR_VERSION="${PROJECT_VERSION}")
