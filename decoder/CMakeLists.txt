asr_library(decoder
  SOURCES src/alignment.cpp src/anchors.cpp src/ctc_beam_search.cpp src/ctc_search.cpp src/edit_distance.cpp
          src/error_rate.cpp src/hot_phrases.cpp src/path.cpp src/pruned_scores.cpp src/seam.cpp
          src/transducer_search.cpp src/tuning.cpp src/word_scorer.cpp
          src/lm/arpa_reader.cpp src/lm/arpa_writer.cpp src/lm/kenlm_header.cpp src/lm/kenlm_probing.cpp
          src/lm/kenlm_trie.cpp src/lm/kneser_ney.cpp src/lm/language_model.cpp src/lm/lexicon.cpp
          src/lm/ngram_model.cpp src/lm/ngram_trie.cpp src/lm/scorer_package.cpp src/lm/tuned_weights.cpp
  USES kernels
  LINKS ZLIB::ZLIB ${ASR_JSON})
