file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(decoder
  SOURCES ${sources}
  USES kernels
  LINKS ZLIB::ZLIB ${ASR_JSON})
