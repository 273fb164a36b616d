asr_library(data
  SOURCES src/alphabet.cpp src/audio.cpp src/audio_stream.cpp src/augmentation.cpp src/batch_plan.cpp src/chunker.cpp
          src/corpus.cpp src/csv.cpp src/front_end.cpp src/loader.cpp src/manifest.cpp src/npy.cpp src/pauses.cpp
          src/text.cpp src/text_file.cpp src/truncation.cpp src/vocabulary.cpp src/word_pieces.cpp
  USES kernels
  LINKS PkgConfig::asr_sentencepiece PkgConfig::asr_sndfile PkgConfig::asr_soxr PkgConfig::asr_utf8proc Threads::Threads)
