// Checks the C API by using it as another program would, with its own device memory and CUDA stream.

#include <asr/asr.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <future>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Loss = asr_status (*)(asr_context*, const asr_batch*);
template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle*)>;

void require(bool condition, const std::string& fault) {
  if (!condition) throw std::runtime_error(fault);
}

void check(asr_status status) { require(status == ASR_OK, asr_last_error()); }
void check(cudaError_t status) { require(status == cudaSuccess, cudaGetErrorString(status)); }

// With the default durations, 0 to 4.
asr_status default_tdt_loss(asr_context* context, const asr_batch* batch) {
  return asr_tdt_loss(context, batch, nullptr);
}

Owned<asr_context> open_context(const std::string& device) {
  const asr_options options{.device = device.c_str()};
  asr_context* context = nullptr;
  check(asr_context_create(&options, &context));
  return {context, asr_context_free};
}

// A test batch of three utterances of unequal lengths. `values` holds the logits, then room for their
// gradients.
struct Batch {
  static constexpr int classes = 29;
  static constexpr int positions = 6;

  explicit Batch(int logits_a_frame) : values(std::size_t{2} * 3 * 50 * logits_a_frame) {
    for (std::size_t i = 0; i < values.size() / 2; ++i) values[i] = 2 * std::sin(static_cast<float>(i));
  }

  // Describes the batch to the C API. `data` points to a copy of `values`, on any device.
  asr_batch describe(float* data, void* stream = nullptr) {
    static constexpr std::array<std::int32_t, 3> frame_counts{50, 31, 7};
    static constexpr std::array<std::int32_t, 3> label_counts{5, 3, 0};
    static constexpr std::array<std::int32_t, 8> labels{1, 2, 2, 28, 4, 9, 8, 7};
    return {.logits = data,
            .gradients = data + (values.size() / 2),
            .utterances = 3,
            .classes = classes,
            .frame_counts = frame_counts.data(),
            .label_counts = label_counts.data(),
            .labels = labels.data(),
            .losses = losses.data(),
            .cuda_stream = stream};
  }

  std::vector<float> values;
  std::vector<float> losses = std::vector<float>(3);
};

void run_on_cpu(Loss loss, Batch& batch) {
  const asr_batch described = batch.describe(batch.values.data());
  check(loss(open_context("cpu").get(), &described));
}

// Calls the loss from a thread that has never used CUDA, while the upload of its input is still queued.
void run_on_gpu(const std::string& device, Loss loss, Batch& batch) {
  const Owned<asr_context> context = open_context(device);
  const std::size_t bytes = batch.values.size() * sizeof(float);
  cudaStream_t stream = nullptr;
  void* pinned = nullptr;
  void* on_gpu = nullptr;
  check(cudaSetDevice(std::stoi(device.substr(device.find(':') + 1))));
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  check(cudaMallocHost(&pinned, bytes));
  check(cudaMalloc(&on_gpu, bytes));
  std::ranges::copy(batch.values, static_cast<float*>(pinned));
  check(cudaMemcpyAsync(on_gpu, pinned, bytes, cudaMemcpyHostToDevice, stream));

  const asr_batch described = batch.describe(static_cast<float*>(on_gpu), stream);
  std::async(std::launch::async, [&] { check(loss(context.get(), &described)); }).get();
  check(cudaMemcpyAsync(batch.values.data(), on_gpu, bytes, cudaMemcpyDeviceToHost, stream));
  check(cudaStreamSynchronize(stream));

  require(loss(open_context("cpu").get(), &described) == ASR_WRONG_DEVICE,
          "a context on the CPU has accepted the GPU's memory");
  const asr_batch on_host = batch.describe(static_cast<float*>(pinned));
  require(loss(context.get(), &on_host) == ASR_WRONG_DEVICE,
          "a context on the GPU has accepted pinned memory");
  check(cudaFree(on_gpu));
  check(cudaFreeHost(pinned));
  check(cudaStreamDestroy(stream));
}

void require_close(const std::vector<float>& found, const std::vector<float>& expected,
                   const std::string& what) {
  for (std::size_t i = 0; i < found.size(); ++i) {
    require(std::abs(found[i] - expected[i]) <= 1e-3F * (1 + (0.1F * std::abs(expected[i]))),
            what + " has " + std::to_string(found[i]) + " where the CPU has " + std::to_string(expected[i]));
  }
}

void check_loss(const std::string& device, const std::string& name, Loss loss, int logits_a_frame) {
  Batch expected(logits_a_frame);
  Batch found = expected;
  run_on_cpu(loss, expected);
  require(std::ranges::min(expected.losses) > 0, name + " is not positive on the CPU");
  if (device == "cpu") {
    std::printf("%s: runs on the CPU\n", name.c_str());
    return;
  }
  run_on_gpu(device, loss, found);
  require_close(found.losses, expected.losses, name);
  require_close(found.values, expected.values, name + "'s gradient");
  std::printf("%s: the losses and gradients are the CPU's\n", name.c_str());
}

void require_text(asr_transcript* transcript, const std::string& expected, const std::string& source) {
  const std::string text = Owned<asr_transcript>(transcript, asr_transcript_free)->text;
  require(text == expected, source + " gave \"" + text + "\", not \"" + expected + "\"");
  std::printf("%s: \"%s\"\n", source.c_str(), text.c_str());
}

// The recording is a WAV file of f32 samples at the model's rate, with a plain 44-byte header.
void check_model(const std::string& device, const std::string& path, const std::string& recording,
                 const std::string& text) {
  const asr_options options{.device = device.c_str()};
  asr_model* loaded = nullptr;
  check(asr_model_load(path.c_str(), &options, &loaded));
  const Owned<asr_model> model(loaded, asr_model_free);
  asr_transcript* transcript = nullptr;
  check(asr_recognize_file(model.get(), recording.c_str(), &transcript));
  require_text(transcript, text, "asr_recognize_file");

  asr_stream* opened = nullptr;
  check(asr_stream_open(model.get(), nullptr, &opened));
  const Owned<asr_stream> stream(opened, asr_stream_free);
  std::ifstream file(recording, std::ios::binary);
  file.ignore(44);
  for (std::array<float, 500> samples{}; file;) {
    file.read(reinterpret_cast<char*>(samples.data()), sizeof samples);
    check(asr_stream_feed(stream.get(), samples.data(), file.gcount() / sizeof(float)));
  }
  check(asr_stream_finish(stream.get(), &transcript));
  require_text(transcript, text, "asr_stream_finish");
}

}  // namespace

int main(int argc, char** argv) {
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.size() != 4) {
      std::puts("Usage: asr-c-api-check cpu|cuda:N STREAMING_MODEL WAV TEXT");
      return arguments == std::vector<std::string>{"--help"} ? 0 : 2;
    }
    check_loss(arguments[0], "asr_ctc_loss", asr_ctc_loss, Batch::classes);
    check_loss(arguments[0], "asr_transducer_loss", asr_transducer_loss, Batch::positions * Batch::classes);
    check_loss(arguments[0], "asr_tdt_loss", default_tdt_loss, Batch::positions * (Batch::classes + 5));
    check_model(arguments[0], arguments[1], arguments[2], arguments[3]);
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "asr-c-api-check: %s\n", error.what());
    return 1;
  }
}
