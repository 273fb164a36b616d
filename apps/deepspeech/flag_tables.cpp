// docs/deepspeech.md says what each flag becomes.

#include <array>

#include "deepspeech/flags.h"

namespace asr::app {
namespace {

using Type = Flag::Type;
using Use = Flag::Use;
using Name = std::string_view;

constexpr double most = 1e9;

constexpr Flag boolean(Name name, Name usual = "false") { return {name, Type::boolean, usual}; }
constexpr Flag text(Name name, Name usual = "") { return {name, Type::text, usual}; }
constexpr Flag integer(Name name, Name usual, double lowest, double highest = most) {
  return {name, Type::integer, usual, lowest, highest};
}
constexpr Flag number(Name name, Name usual, double lowest, double highest = most) {
  return {name, Type::number, usual, lowest, highest};
}

constexpr Flag marked(Flag flag, Use use, Name remark = "") {
  flag.use = use;
  flag.remark = remark;
  return flag;
}
constexpr Flag idle(Flag flag, Name why) { return marked(flag, Use::idle, why); }
constexpr Flag refused(Flag flag, Name cure) { return marked(flag, Use::refused, cure); }
constexpr Flag library(Flag flag) { return marked(flag, Use::library); }
constexpr Flag also(Name alias, Flag flag) {
  flag.alias = alias;
  return flag;
}

constexpr Name cached = "asr buffers and caches by itself";
constexpr Name never_applied = "DeepSpeech never applied such dropout";
constexpr Name tensorflow = "there is no TensorFlow here; --threads sets the threads";
constexpr Name detected = "checkpoints of either layout load and train on any device";
constexpr Name any_shape = "our model file takes any batch and any length";
constexpr Name tuning = "asr lm tune finds a language model's weights";
constexpr Name no_lite = "asr writes only its own model file; leave the flag out";

// clang-format off
constexpr std::array training{
    // Data
    text("train_files"), text("dev_files"), text("test_files"), text("metrics_files"),
    text("alphabet_config_path", "data/alphabet.txt"), also("utf8", boolean("bytes_output_mode")),
    integer("limit_train", "0", -most), integer("limit_dev", "0", -most), integer("limit_test", "0", -most),
    boolean("reverse_train"), boolean("reverse_dev"), boolean("reverse_test"),
    text("augment"),
    idle(text("feature_cache"), cached), idle(text("cache_for_epochs"), cached), idle(text("read_buffer"), cached),
    // The model
    integer("audio_sample_rate", "16000", 1000, 384'000),
    number("feature_win_len", "32", 1, 1000), number("feature_win_step", "20", 1, 1000),
    integer("n_hidden", "2048", 1, 65'536), boolean("layer_norm"), number("relu_clip", "20", 1e-3),
    // The optimiser
    integer("epochs", "75", 0), number("learning_rate", "0.001", 1e-30), boolean("force_initialize_learning_rate"),
    number("beta1", "0.9", 0, 0.9999), number("beta2", "0.999", 0, 0.99999), number("epsilon", "1e-08", 1e-20, 1),
    integer("train_batch_size", "1", 1, 1e5), integer("dev_batch_size", "1", 1, 1e5),
    integer("test_batch_size", "1", 1),
    number("dropout_rate", "0.05", 0, 0.99), number("dropout_rate2", "-1", -most, 0.99),
    number("dropout_rate3", "-1", -most, 0.99), number("dropout_rate6", "-1", -most, 0.99),
    idle(text("dropout_rate4"), never_applied), idle(text("dropout_rate5"), never_applied),
    integer("random_seed", "4568", 0, 1e15),
    // The schedule
    boolean("early_stop"), integer("es_epochs", "25", 1), number("es_min_delta", "0.05", 0),
    boolean("reduce_lr_on_plateau"), integer("plateau_epochs", "10", 1), number("plateau_reduction", "0.1", 1e-9, 1),
    // Checkpoints
    text("checkpoint_dir"), text("load_checkpoint_dir"), text("save_checkpoint_dir"),
    text("load_train", "auto"), text("load_evaluate", "auto"),
    integer("checkpoint_secs", "600", 0), integer("max_to_keep", "5", 0), integer("drop_source_layers", "0", 0),
    idle(boolean("train_cudnn"), detected), idle(boolean("load_cudnn"), detected),
    // Decoding
    also("scorer", text("scorer_path")),
    number("lm_alpha", "0.931289039105002", 0, 100), number("lm_beta", "1.1834137581510284", -100, 100),
    integer("beam_width", "1024", 1, 10'000), number("cutoff_prob", "1", 1e-9, 1), integer("cutoff_top_n", "300", 1, 1e6),
    text("one_shot_infer"),
    refused(number("lm_alpha_max", "5", -most), tuning), refused(number("lm_beta_max", "5", -most), tuning),
    refused(integer("n_trials", "2400", 0), tuning),
    // Export
    text("export_dir"), text("export_file_name", "output_graph"), boolean("remove_export"),
    integer("export_beam_width", "500", 1, 10'000),
    idle(text("n_steps"), any_shape), idle(text("export_batch_size"), any_shape),
    refused(boolean("export_tflite"), no_lite), refused(boolean("export_zip"), no_lite),
    text("export_author_id", "author"), text("export_model_name", "model"), text("export_model_version", "0.0.1"),
    text("export_contact_info"), text("export_license"), text("export_language"), text("export_min_ds_version"),
    text("export_max_ds_version"), text("export_description"),
    // Reports
    text("test_output_file"), integer("report_count", "5", 0), integer("log_level", "1", -most),
    boolean("show_progressbar", "true"), text("summary_dir"),
    // The runtime
    boolean("automatic_mixed_precision"), boolean("use_allow_growth", "true"),
    idle(boolean("log_placement"), tensorflow), idle(text("inter_op_parallelism_threads"), tensorflow),
    idle(text("intra_op_parallelism_threads"), tensorflow),
    // Python's libraries
    text("undefok"), also("h", boolean("help")), library(boolean("helpfull")), library(boolean("helpshort")),
    library(boolean("helpxml")), library(boolean("only_check_args")), library(boolean("pdb")),
    library(boolean("pdb_post_mortem")), library(boolean("run_with_pdb")), library(boolean("run_with_profiling")),
    library(boolean("use_cprofile_for_profiling")), library(text("profile_file")), library(boolean("alsologtostderr")),
    library(text("log_dir")), library(text("logger_levels")), library(boolean("logtostderr")),
    library(boolean("showprefixforinfo")), library(text("stderrthreshold")), library(also("v", text("verbosity"))),
    library(text("test_random_seed")), library(text("test_randomize_ordering_seed")), library(text("test_srcdir")),
    library(text("test_tmpdir")), library(text("xml_output_file")),
    library(boolean("op_conversion_fallback_to_while_loop")),
    // Ours
    text("device"), text("threads"), text("precision"), text("pool"), text("memory-limit"), text("towers"),
    number("max-skipped-share", "0.25", 0, 1),
};

constexpr std::array client{
    also("m", text("model")), also("a", text("audio")), also("l", text("scorer")),
    also("b", integer("beam_width", "500", 1, 10'000)),
    also("c", number("lm_alpha", "", 0, 100)), also("d", number("lm_beta", "", -100, 100)),
    also("w", text("hot_words")), also("e", boolean("extended")), also("j", boolean("json")),
    integer("candidate_transcripts", "3", 1, 10'000), boolean("t"),
    also("s", integer("stream", "0", 0)), integer("extended_stream", "0", 0),
    also("v", boolean("version")), text("undefok"), also("h", boolean("help")),
    // Ours
    text("alphabet"), text("device"), text("threads"), text("precision"), text("pool"), text("memory-limit"),
};
// clang-format on

}  // namespace

std::span<const Flag> training_flags() { return training; }

std::span<const Flag> client_flags() { return client; }

}  // namespace asr::app
