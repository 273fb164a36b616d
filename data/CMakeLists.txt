asr_library(data
  SOURCES src/alphabet.cpp src/audio.cpp src/augmentation.cpp src/batch_plan.cpp src/chunker.cpp src/corpus.cpp
          src/cuts.cpp src/feature_stream.cpp src/front_end.cpp src/loader.cpp src/npy.cpp src/pauses.cpp src/splicing.cpp
          src/text_file.cpp src/text_rules.cpp src/tokens.cpp src/unicode.cpp src/vocabulary.cpp src/word_pieces.cpp
          src/audio/byte_range.cpp src/audio/channel_mixer.cpp src/audio/foreign.cpp src/audio/live_audio.cpp
          src/audio/mpeg_frames.cpp src/audio/mpg123_sound.cpp src/audio/names.cpp
          src/audio/ogg_pages.cpp src/audio/opus_sound.cpp src/audio/parts.cpp src/audio/recording.cpp
          src/audio/resampler.cpp src/audio/sndfile_sound.cpp src/audio/stream.cpp
          src/effects/effect.cpp src/effects/effect_chain.cpp src/effects/waveform.cpp
          src/manifests/columns.cpp src/manifests/converter_command.cpp src/manifests/csv.cpp src/manifests/header.cpp
          src/manifests/json.cpp src/manifests/kaldi.cpp src/manifests/lhotse.cpp src/manifests/librispeech.cpp
          src/manifests/ljspeech.cpp src/manifests/locator.cpp src/manifests/manifest.cpp src/manifests/rows.cpp
          src/manifests/sample_database.cpp src/manifests/table.cpp src/manifests/text_files.cpp
  USES kernels
  LINKS PkgConfig::asr_mpg123 PkgConfig::asr_opus PkgConfig::asr_sentencepiece PkgConfig::asr_sndfile PkgConfig::asr_soxr
        PkgConfig::asr_utf8proc PkgConfig::asr_xxhash Threads::Threads ${ASR_JSON})
