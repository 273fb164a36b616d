// A checkpoint has only tensors. Its alphabet and its front end have to be found in the files round it.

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

// Up to the closing quote, with C's escapes undone.
std::string unquoted(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size() && text[at] != '"'; ++at) {
    const bool escaped = text[at] == '\\' && at + 1 < text.size();
    at += escaped ? 1 : 0;
    const std::string_view digits = text.substr(at, escaped ? 3 : 0);
    unsigned code = static_cast<unsigned char>(text[at]);
    at += std::max<Index>(std::from_chars(digits.begin(), digits.end(), code, 8).ptr - digits.begin() - 1, 0);
    plain += static_cast<char>(code);
  }
  return plain;
}

// The prefix may be a path on the machine that trained. What lies beside the pointer goes first, since the
// folder that this one was copied from may still be there.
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
    fail("{}: names {}, which is missing; copy it there, or delete this file to use the latest that is there",
         lines.where(), beside.string());
  }
  fail("{}: has no {} line; give a checkpoint's .index file", pointer.string(), key);
}

// For a folder that came without its pointers.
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

// What training wrote to flags.txt, if that was kept.
struct SavedFlags {
  explicit SavedFlags(const fs::path& file) {
    if (!is_file(file)) return;
    TextLines lines(file);
    while (const std::optional<std::string_view> line = lines.next()) {
      const auto read = [&](std::string_view flag, auto& value) {
        if (!line->starts_with(flag)) return;
        require(std::from_chars(line->begin() + flag.size(), line->end(), value).ec == std::errc(),
                "{}: {} is not followed by a number; mend the line, or remove it", lines.where(), flag);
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

struct Found {
  Labels labels;
  std::string file;
  std::string note;
};

// The flag's path started from the folder that training ran in, which is often the one above.
std::optional<Found> find_own_alphabet(const fs::path& folder, const SavedFlags& flags, Index count) {
  const fs::path named = flags.alphabet;
  for (const fs::path& path :
       {folder / "alphabet.txt", folder / named.filename(), folder / ".." / named, named}) {
    try {
      if (const std::optional<Labels> labels = is_file(path) ? reading_with(count, path) : std::nullopt)
        return Found{*labels, path.string(), "alphabet: " + path.string()};
    } catch (const Error&) {
      continue;  // it was only a guess
    }
  }
  return std::nullopt;
}

Found find_alphabet(const fs::path& index, const SavedFlags& flags, Index count,
                    const ImportOptions& options) {
  const Labels bytes = Bytes::spellings();
  if (flags.bytes_mode && count == std::ssize(bytes)) return {bytes};
  const auto reading_of = [&](const std::string& file) {
    return file.empty() ? std::nullopt : reading_with(count, file);
  };
  if (const std::optional<Labels> given = reading_of(options.alphabet)) return {*given, options.alphabet};
  if (options.alphabet.empty()) {
    if (const std::optional<Found> own = find_own_alphabet(index.parent_path(), flags, count)) return *own;
    if (const std::optional<Labels> likely = reading_of(options.likely_alphabet))
      return {*likely, options.likely_alphabet,
              "alphabet: " + options.likely_alphabet +
                  " is taken to be the checkpoint's own too; if it is not, give that as --init-alphabet"};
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
  fail(
      "{}: a checkpoint does not store its alphabet of {} labels; give that file as --alphabet, or put it "
      "beside the checkpoint as alphabet.txt",
      index.string(), count);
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

std::optional<fs::path> index_named_by(const fs::path& path) {
  const std::string name = path.filename().string();
  const std::string extension = path.extension().string();
  if ((name == "checkpoint" || name == "best_dev_checkpoint") && is_file(path)) return follow(path);
  if (extension == ".index" || extension == ".meta" || extension.starts_with(".data-"))
    return fs::path(path).replace_extension(".index");
  const fs::path index = path.string() + ".index";
  return !is_file(path) && is_file(index) ? std::optional(index) : std::nullopt;
}

StoredModel import_checkpoint(const fs::path& index, const ImportOptions& options) {
  tensorflow::TensorSet tensors = tensorflow::TensorSet::read_checkpoint(index);
  const SavedFlags flags(index.parent_path() / "flags.txt");
  const Found alphabet = find_alphabet(index, flags, count_labels(tensors), options);
  Metadata metadata{{"format", "deepspeech-checkpoint"}, {"alphabet_file", alphabet.file}};
  // Adam's own count is kept only as powers of its betas, which reach 0 in a long run.
  if (const std::optional<double> step = tensors.number("global_step"))
    metadata["optimizer_steps"] = fmt::format("{}", *step);
  if (const std::optional<double> rate = tensors.number("learning_rate"))
    metadata["learning_rate"] = fmt::format("{:.7g}", *rate);
  StoredModel model = convert(tensors, flags.settings, alphabet.labels, std::move(metadata), options.moments);
  if (!alphabet.note.empty()) model.notes.insert(model.notes.begin(), alphabet.note);
  return model;
}

}  // namespace asr::deepspeech
