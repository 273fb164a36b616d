file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(decoder
  SOURCES ${sources}
  USES kernels
  LINKS PkgConfig::asr_utf8proc ZLIB::ZLIB ${ASR_JSON})
