#include <cstdlib>

#include "asr/core/check.h"
#include "asr/core/cores.h"
#include "asr/core/limits.h"
#include "asr/core/stop_signal.h"
#include "asr/core/words.h"
#include "asr/data/language_codes.h"
#include "asr/data/text_file.h"
#include "asr/importers/pinned_files.h"
#include "asr/server/server.h"
#include "commands.h"
#include "options/compute.h"
#include "options/default_model.h"
#include "options/search.h"
#include "terminal/console.h"

namespace asr::app {
namespace {

struct ServeArguments {
  std::string model;
  std::string key_file;
  server::ServerOptions server;
  double upload_fraction = 0;  // Set if --max-upload is a percentage, which is refused.
  std::optional<Index> port;
  std::optional<double> max_seconds;
  std::optional<Index> max_requests;
  std::optional<Index> max_streams;
  std::optional<double> idle_seconds;
  std::optional<double> stream_idle_seconds;
  std::optional<double> pause;
  std::optional<Index> stream_rate;
  SearchArguments search;
  ComputeOptions compute;
};

// A key that is set but empty is an error, since whoever set it wants the server locked.
std::string read_api_key(const std::string& file) {
  const char* const variable = std::getenv("ASR_API_KEY");
  if (file.empty() && variable == nullptr) return {};
  const std::string text = file.empty() ? variable : read_text_file(file);
  const std::vector<std::string_view> words = words_of(text);
  require(
      words.size() == 1 && std::ranges::all_of(words[0], [](char each) { return each > ' ' && each <= '~'; }),
      "{}: must hold only the API key, in ASCII with no spaces; openssl rand -hex 32 makes one",
      file.empty() ? "ASR_API_KEY" : file);
  return std::string(words[0]);
}

server::ServerOptions server_options(const ServeArguments& args) {
  if (args.upload_fraction > 0) throw UsageError("--max-upload takes a size such as 1G");
  server::ServerOptions options = args.server;
  options.api_key = read_api_key(args.key_file);
  options.port = static_cast<int>(args.port.value_or(options.port));
  options.max_seconds = args.max_seconds.value_or(options.max_seconds);
  options.max_requests = static_cast<int>(args.max_requests.value_or(options.max_requests));
  options.max_streams =
      static_cast<int>(args.max_streams.value_or(std::max(options.max_streams, 2 * usable_cores())));
  options.stream_idle_seconds = args.stream_idle_seconds.value_or(options.stream_idle_seconds);
  options.endpointing.pause = args.pause.value_or(options.endpointing.pause);
  options.idle_seconds = args.idle_seconds.value_or(options.idle_seconds);
  options.stream_rate = static_cast<int>(args.stream_rate.value_or(options.stream_rate));
  return options;
}

// Clients are not told where on this machine the model lies.
std::string public_name(const std::string& model) {
  if (!path_exists(model)) return model.substr(0, model.find('@'));
  return std::filesystem::weakly_canonical(std::filesystem::absolute(model)).filename().string();
}

int serve(const ServeArguments& args) {
  server::Server server(server_options(args));
  const std::string model = args.search.model_for(args.model);
  const std::string name = public_name(model);
  std::vector<std::string> languages;
  if (name == default_model.name_without_commit())
    std::ranges::transform(default_model_languages, std::back_inserter(languages), language_code);
  server::ServedModel served(name, args.search.open(args.compute.open(), model, {.dynamic_batching = true}),
                             args.search.beam(), languages);
  StopSignal::catch_once();
  server.run(served, StopSignal::received, print_note);
  return 0;
}

}  // namespace

Action define_serve(Options& options) {
  const auto args = std::make_shared<ServeArguments>();
  define_model_with_default(options, args->model);
  options.text("--host", "ADDRESS", args->server.host,
               "IP address to listen on; any but a loopback address needs an API key (default: 127.0.0.1)");
  options.count("--port", args->port, 0, 65535, "Port to listen on; 0 takes any free one (default: 8000)");
  options.text("--api-key-file", "FILE", args->key_file,
               "File with the key that clients must send (default: the variable ASR_API_KEY, or no key)");
  Options live = options.in_group("Live streams");
  live.count("--stream-rate", args->stream_rate, limits::lowest_sample_rate, limits::highest_sample_rate,
             "Sample rate of a live stream that states none, in Hz (default: 8000, as in Vosk)");
  live.positive("--pause", args->pause, 30,
                "Endpointing: end an utterance after this many seconds with no word (default: 1)");
  live.flag("--whole-utterances", args->server.endpointing.whole_utterances,
            "Send final text only at a pause, as a voice assistant needs, instead of every few seconds, as "
            "captions do");
  Options bounds = options.in_group("Limits");
  bounds.amount("--max-upload", args->server.max_upload_bytes, args->upload_fraction,
                "Largest upload, such as 1G (default: 256M)");
  bounds.positive("--max-seconds", args->max_seconds, 3600.0 * limits::recording_hours,
                  "Longest recording, in seconds (default: 14400, which is 4 hours)");
  bounds.count("--max-requests", args->max_requests, 1, 1024,
               "Most recordings being transcribed or queued at once (default: 64)");
  bounds.count("--max-streams", args->max_streams, 1, 1024,
               "Most live streams at once (default: two for each core, and at least 4)");
  bounds.positive("--idle-seconds", args->idle_seconds, 86400,
                  "Close a connection that sends nothing for this long (default: 30)");
  bounds.positive("--stream-idle-seconds", args->stream_idle_seconds, 86400,
                  "The same, for a live stream (default: 600)");
  args->search.define(options);
  args->compute.define(options);
  return [args] { return serve(*args); };
}

}  // namespace asr::app
