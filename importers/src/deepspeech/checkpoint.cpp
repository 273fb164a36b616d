// Imports a DeepSpeech training checkpoint. A checkpoint stores only tensors, so its alphabet and its feature
// settings are looked for in the files near it.

#include <algorithm>
#include <charconv>

#include "asr/core/check.h"
#include "asr/core/text_lines.h"
#include "asr/importers/load_model.h"
#include "deepspeech/import.h"

namespace asr::deepspeech {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown);
}

// Returns `text` up to its closing quote, with backslash and octal escapes decoded.
std::string unquoted(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size() && text[at] != '"'; ++at) {
    const bool escaped = text[at] == '\\' && at + 1 < text.size();
    at += escaped ? 1 : 0;
    const std::string_view digits = text.substr(at, escaped ? 3 : 0);
    unsigned code = static_cast<unsigned char>(text[at]);
    at += std::max<Index>(
        std::from_chars(digits.data(), digits.data() + digits.size(), code, 8).ptr - digits.data() - 1, 0);
    plain += static_cast<char>(code);
  }
  return plain;
}

// Returns the .index file that a pointer file (`checkpoint` or `best_dev_checkpoint`) names. The stored path
// may be one on the training machine. A file of that name beside the pointer is preferred, because the folder
// that this one was copied from may still exist.
fs::path follow(const fs::path& pointer) {
  constexpr std::string_view key = "model_checkpoint_path:";
  TextLines lines(pointer);
  while (const std::optional<std::string_view> line = lines.next()) {
    if (!line->starts_with(key) || line->find('"') == std::string_view::npos) continue;
    const std::string index = unquoted(line->substr(line->find('"') + 1)) + ".index";
    const fs::path beside = pointer.parent_path() / index.substr(index.find_last_of("/\\") + 1);
    for (const fs::path& path : {beside, pointer.parent_path() / index}) {
      if (is_file(path)) return path;
    }
    fail(ErrorKind::not_found,
         "{}: names {}, which is missing; copy it there, or delete this file to use the latest checkpoint",
         lines.where(), beside.string());
  }
  fail("{}: has no {} line; give a checkpoint's .index file", pointer.string(), key);
}

// The .index file with the highest step number, for a folder that was copied without its pointer files.
std::optional<fs::path> latest_index(const fs::path& folder, std::string_view prefix) {
  std::optional<fs::path> latest;
  Index latest_step = -1;
  std::error_code unreadable;
  for (const fs::path& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = entry.filename().string();
    if (!name.starts_with(prefix) || !name.ends_with(".index")) continue;
    Index step = 0;
    std::from_chars(&name[prefix.size()], &name[name.size()], step);
    if (step <= latest_step) continue;
    latest = entry;
    latest_step = step;
  }
  return latest;
}

// The settings that DeepSpeech saved in flags.txt. They keep their defaults if that file is absent.
struct SavedFlags {
  explicit SavedFlags(const fs::path& file) {
    if (!is_file(file)) return;
    TextLines lines(file);
    while (const std::optional<std::string_view> line = lines.next()) {
      const auto read = [&](std::string_view flag, auto& value) {
        if (!line->starts_with(flag)) return;
        require(
            std::from_chars(line->data() + flag.size(), line->data() + line->size(), value).ec == std::errc(),
            "{}: {} is not followed by a number; correct the line, or remove it", lines.where(), flag);
      };
      read("--relu_clip=", settings.relu_clip);
      read("--audio_sample_rate=", settings.sample_rate);
      read("--feature_win_len=", settings.window_ms);
      read("--feature_win_step=", settings.step_ms);
      if (line->starts_with("--alphabet_config_path=")) alphabet = line->substr(line->find('=') + 1);
      bytes_mode = bytes_mode || line == "--bytes_output_mode" || line == "--utf8";
    }
  }

  Settings settings;
  std::string alphabet;
  bool bytes_mode = false;
};

std::optional<Labels> reading_with(Index count, const fs::path& alphabet) {
  for (const Labels& labels : readings_of(alphabet)) {
    if (std::ssize(labels) == count) return labels;
  }
  return std::nullopt;
}

struct FoundAlphabet {
  Labels labels;
  std::string file;
  std::string note;
};

// Looks near the checkpoint for an alphabet file of `count` labels. The path in flags.txt is relative to the
// folder that training ran in, which is often the parent of the checkpoint's folder.
std::optional<FoundAlphabet> find_own_alphabet(const fs::path& folder, const SavedFlags& flags, Index count) {
  const fs::path named = flags.alphabet;
  for (const fs::path& path :
       {folder / "alphabet.txt", folder / named.filename(), folder / ".." / named, named}) {
    try {
      if (const std::optional<Labels> labels = is_file(path) ? reading_with(count, path) : std::nullopt)
        return FoundAlphabet{*labels, path.string(), "alphabet: " + path.string()};
    } catch (const Error&) {
      continue;  // This path was only a guess, so an unreadable file is no error.
    }
  }
  return std::nullopt;
}

FoundAlphabet find_alphabet(const fs::path& index, const SavedFlags& flags, Index count,
                            const ImportOptions& options) {
  const Labels bytes = Bytes::spellings();
  if (flags.bytes_mode && count == std::ssize(bytes)) return {bytes};
  const auto reading_of = [&](const std::string& file) {
    return file.empty() ? std::nullopt : reading_with(count, file);
  };
  if (const std::optional<Labels> given = reading_of(options.alphabet)) return {*given, options.alphabet};
  if (options.alphabet.empty()) {
    if (const std::optional<FoundAlphabet> own = find_own_alphabet(index.parent_path(), flags, count))
      return *own;
    if (const std::optional<Labels> likely = reading_of(options.likely_alphabet))
      return {*likely, options.likely_alphabet,
              "alphabet: " + options.likely_alphabet +
                  " is assumed to be the checkpoint's too; if not, put its alphabet.txt beside it"};
    if (count == std::ssize(english_labels()))
      return {english_labels(), "",
              "alphabet: taken to be English, since a checkpoint stores none; any other needs its "
              "alphabet.txt beside it"};
  }
  if (count == std::ssize(bytes))
    return {bytes, "", "alphabet: taken to be UTF-8's bytes, since there are 255 labels"};
  if (options.new_vocabulary && options.alphabet.empty())
    return {{},
            "",
            "alphabet: the checkpoint's is unknown, so no character keeps its output; put its alphabet.txt "
            "beside it to keep them"};
  require(options.alphabet.empty(),
          "{}: tensor layer_6/weights is for {} labels, but {} has {}; give the alphabet that it was trained "
          "with",
          index.string(), count, options.alphabet,
          options.alphabet.empty() ? 0 : readings_of(options.alphabet).front().size());
  fail(for_setting("alphabet"),
       "{}: a checkpoint does not store its alphabet of {} labels; put that file beside the checkpoint as "
       "alphabet.txt, or give its path",
       index.string(), count);
}

// The .index file of the checkpoint that `path` refers to. Empty if `path` does not refer to a checkpoint.
std::optional<fs::path> index_named_by(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::string extension = path.extension().string();
  if ((name == "checkpoint" || name == "best_dev_checkpoint") && is_file(path)) return follow(path);
  if (extension == ".index" || extension == ".meta" || extension.starts_with(".data-"))
    return fs::path(path).replace_extension(".index");
  const fs::path index = path.string() + ".index";
  return !is_file(path) && is_file(index) ? std::optional(index) : std::nullopt;
}

}  // namespace

std::optional<fs::path> find_checkpoint(const fs::path& folder, Pick pick) {
  const auto find = [&](std::string_view pointer, std::string_view prefix) {
    return is_file(folder / pointer) ? follow(folder / pointer) : latest_index(folder, prefix);
  };
  const std::optional<fs::path> best =
      pick == Pick::last ? std::nullopt : find("best_dev_checkpoint", "best_dev-");
  return best || pick == Pick::best ? best : find("checkpoint", "train-");
}

bool is_checkpoint(Source& source) { return index_named_by(source.path()).has_value(); }

StoredModel import_checkpoint(Source& source, const ImportOptions& options) {
  const fs::path index = index_named_by(source.path()).value_or(source.path());
  tensorflow::TensorSet tensors = tensorflow::TensorSet::read_checkpoint(index);
  const SavedFlags flags(index.parent_path() / "flags.txt");
  const FoundAlphabet alphabet = find_alphabet(index, flags, count_labels(tensors), options);
  Metadata metadata{{"format", "deepspeech-checkpoint"}, {"alphabet_file", alphabet.file}};
  // TensorFlow stores Adam's step count only as powers of the betas, which underflow to 0 in a long run, so
  // the global step is used in its place.
  if (const std::optional<double> step = tensors.number("global_step"))
    metadata["optimizer_steps"] = fmt::format("{}", *step);
  if (const std::optional<double> rate = tensors.number("learning_rate"))
    metadata["learning_rate"] = fmt::format("{:.7g}", *rate);
  StoredModel model = convert(tensors, flags.settings, alphabet.labels, std::move(metadata), options.moments);
  if (!alphabet.note.empty()) model.notes.insert(model.notes.begin(), alphabet.note);
  return model;
}

}  // namespace asr::deepspeech
