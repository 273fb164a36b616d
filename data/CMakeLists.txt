file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
find_package(Eigen3 REQUIRED NO_MODULE)  # for its FFT
asr_library(data
  SOURCES ${sources}
  USES kernels
  LINKS PkgConfig::asr_mpg123 PkgConfig::asr_opus PkgConfig::asr_sentencepiece PkgConfig::asr_sndfile PkgConfig::asr_soxr
        PkgConfig::asr_utf8proc PkgConfig::asr_xxhash Threads::Threads ${ASR_JSON} $<BUILD_INTERFACE:Eigen3::Eigen>)
