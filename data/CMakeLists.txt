file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
asr_library(data
  SOURCES ${sources}
  USES kernels
  LINKS PkgConfig::asr_mpg123 PkgConfig::asr_opus PkgConfig::asr_sentencepiece PkgConfig::asr_sndfile PkgConfig::asr_soxr
        PkgConfig::asr_utf8proc PkgConfig::asr_xxhash Threads::Threads ${ASR_JSON})
