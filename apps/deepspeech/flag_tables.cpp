// The flags that `asr deepspeech` accepts. docs/deepspeech.md gives asr's equivalent of each one.

#include <array>

#include "deepspeech/flags.h"

namespace asr::app {
namespace {

using Type = Flag::Type;
using Use = Flag::Use;
using Name = std::string_view;

constexpr double most = 1e9;

constexpr Flag boolean(Name name, Name default_value = "false") {
  return {name, Type::boolean, default_value};
}
constexpr Flag text(Name name, Name default_value = "") { return {name, Type::text, default_value}; }
constexpr Flag integer(Name name, Name default_value, double lowest, double highest = most) {
  return {name, Type::integer, default_value, lowest, highest};
}
constexpr Flag number(Name name, Name default_value, double lowest, double highest = most) {
  return {name, Type::number, default_value, lowest, highest};
}

constexpr Flag marked(Flag flag, Use use, Name explanation = "") {
  flag.use = use;
  flag.explanation = explanation;
  return flag;
}
constexpr Flag ignored(Flag flag, Name why) { return marked(flag, Use::ignored, why); }
constexpr Flag refused(Flag flag, Name advice) { return marked(flag, Use::refused, advice); }
constexpr Flag library(Flag flag) { return marked(flag, Use::library); }
constexpr Flag aliased(Name alias, Flag flag) {
  flag.alias = alias;
  return flag;
}

constexpr Name cached = "asr buffers and caches by itself";
constexpr Name never_applied = "DeepSpeech never applied such dropout";
constexpr Name tensorflow = "there is no TensorFlow here; --threads sets the threads";
constexpr Name detected = "checkpoints of either layout load and train on any device";
constexpr Name any_shape = "asr's model file accepts any batch size and any length";
constexpr Name tuning = "asr lm tune finds a language model's weights";
constexpr Name no_lite = "asr writes only its own model file; leave the flag out";

// clang-format off
constexpr std::array training{
    // Data
    text("train_files"), text("dev_files"), text("test_files"), text("metrics_files"),
    text("alphabet_config_path", "data/alphabet.txt"), aliased("utf8", boolean("bytes_output_mode")),
    integer("limit_train", "0", -most), integer("limit_dev", "0", -most), integer("limit_test", "0", -most),
    boolean("reverse_train"), boolean("reverse_dev"), boolean("reverse_test"),
    text("augment"),
    ignored(text("feature_cache"), cached), ignored(text("cache_for_epochs"), cached), ignored(text("read_buffer"), cached),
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
    ignored(text("dropout_rate4"), never_applied), ignored(text("dropout_rate5"), never_applied),
    integer("random_seed", "4568", 0, 1e15),
    // The schedule
    boolean("early_stop"), integer("es_epochs", "25", 1), number("es_min_delta", "0.05", 0),
    boolean("reduce_lr_on_plateau"), integer("plateau_epochs", "10", 1), number("plateau_reduction", "0.1", 1e-9, 1),
    // Checkpoints
    text("checkpoint_dir"), text("load_checkpoint_dir"), text("save_checkpoint_dir"),
    text("load_train", "auto"), text("load_evaluate", "auto"),
    integer("checkpoint_secs", "600", 0), integer("max_to_keep", "5", 0), integer("drop_source_layers", "0", 0),
    ignored(boolean("train_cudnn"), detected), ignored(boolean("load_cudnn"), detected),
    // Decoding
    aliased("scorer", text("scorer_path")),
    number("lm_alpha", "0.931289039105002", 0, 100), number("lm_beta", "1.1834137581510284", -100, 100),
    integer("beam_width", "1024", 1, 10'000), number("cutoff_prob", "1", 1e-9, 1), integer("cutoff_top_n", "300", 1, 1e6),
    text("one_shot_infer"),
    refused(number("lm_alpha_max", "5", -most), tuning), refused(number("lm_beta_max", "5", -most), tuning),
    refused(integer("n_trials", "2400", 0), tuning),
    // Export
    text("export_dir"), text("export_file_name", "output_graph"), boolean("remove_export"),
    integer("export_beam_width", "500", 1, 10'000),
    ignored(text("n_steps"), any_shape), ignored(text("export_batch_size"), any_shape),
    refused(boolean("export_tflite"), no_lite), refused(boolean("export_zip"), no_lite),
    text("export_author_id", "author"), text("export_model_name", "model"), text("export_model_version", "0.0.1"),
    text("export_contact_info"), text("export_license"), text("export_language"), text("export_min_ds_version"),
    text("export_max_ds_version"), text("export_description"),
    // Reports
    text("test_output_file"), integer("report_count", "5", 0), integer("log_level", "1", -most),
    boolean("show_progressbar", "true"), text("summary_dir"),
    // The runtime
    boolean("automatic_mixed_precision"), boolean("use_allow_growth", "true"),
    ignored(boolean("log_placement"), tensorflow), ignored(text("inter_op_parallelism_threads"), tensorflow),
    ignored(text("intra_op_parallelism_threads"), tensorflow),
    // Flags of the Python libraries absl and TensorFlow
    text("undefok"), aliased("h", boolean("help")), library(boolean("helpfull")), library(boolean("helpshort")),
    library(boolean("helpxml")), library(boolean("only_check_args")), library(boolean("pdb")),
    library(boolean("pdb_post_mortem")), library(boolean("run_with_pdb")), library(boolean("run_with_profiling")),
    library(boolean("use_cprofile_for_profiling")), library(text("profile_file")), library(boolean("alsologtostderr")),
    library(text("log_dir")), library(text("logger_levels")), library(boolean("logtostderr")),
    library(boolean("showprefixforinfo")), library(text("stderrthreshold")), library(aliased("v", text("verbosity"))),
    library(text("test_random_seed")), library(text("test_randomize_ordering_seed")), library(text("test_srcdir")),
    library(text("test_tmpdir")), library(text("xml_output_file")),
    library(boolean("op_conversion_fallback_to_while_loop")),
    // asr's own options
    text("device"), text("threads"), text("precision"), text("pool"), text("memory-limit"), text("towers"),
    number("max-skipped-share", "0.25", 0, 1),
};

constexpr std::array client{
    aliased("m", text("model")), aliased("a", text("audio")), aliased("l", text("scorer")),
    aliased("b", integer("beam_width", "500", 1, 10'000)),
    aliased("c", number("lm_alpha", "", 0, 100)), aliased("d", number("lm_beta", "", -100, 100)),
    aliased("w", text("hot_words")), aliased("e", boolean("extended")), aliased("j", boolean("json")),
    integer("candidate_transcripts", "3", 1, 10'000), boolean("t"),
    aliased("s", integer("stream", "0", 0)), integer("extended_stream", "0", 0),
    aliased("v", boolean("version")), text("undefok"), aliased("h", boolean("help")),
    // asr's own options
    text("alphabet"), text("device"), text("threads"), text("precision"), text("pool"), text("memory-limit"),
};
// clang-format on

}  // namespace

std::span<const Flag> training_flags() { return training; }

std::span<const Flag> client_flags() { return client; }

}  // namespace asr::app
