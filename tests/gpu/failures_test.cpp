// Common GPU setup failures, and the messages that users get for them.

#include <filesystem>

#include "support/catch.h"
#include "support/process.h"
#include "support/tones.h"

namespace asr::test {
namespace {

class Workstation {
 public:
  explicit Workstation(const std::string& card) : card_("ASR_SIMULATED_GPU", card) {}

  Outcome train(const Arguments& options) {
    std::filesystem::remove_all(folder_ / "run");
    return run_asr(Arguments{"train", "--config", config_, "--max-steps", "2", "--out", folder_ / "run"} +
                   options);
  }

  // `--device cuda` must fail before any work, `auto` must say why it falls back to the CPU, and `asr doctor`
  // must report the same cause.
  void expect_refusal(const Mentions& cause) {
    const Outcome insisted = train({"--device", "cuda"});
    CHECK(insisted.status == 1);
    CHECK(insisted.err == cause);
    CHECK(std::ranges::count(insisted.err, '\n') == 1);
    CHECK_FALSE(std::filesystem::exists(folder_ / "run"));

    const Outcome chosen = train({});
    CHECK(chosen.status == 0);
    CHECK(chosen.err == Mentions{"device: cpu"});
    CHECK(chosen.err == cause);
    CHECK(run_asr({"doctor"}).out == cause);
  }

 private:
  Variable card_;
  Scratch folder_;
  std::string config_ = write_tone_project(folder_);
};

}  // namespace

TEST_CASE("Convolutions find a cuDNN algorithm on a 6 GB GPU, however much the memory pool takes",
          "[failures]") {
  // The best algorithm wants more than the card has, and cuDNN takes 384 MiB more at its first use.
  Workstation machine("memory_mib=6144 capability=75 greedy_workspace_mib=7000");
  for (const std::string pool : {"grow", "preallocate"}) {
    const Outcome outcome = machine.train({"--device", "cuda", "--pool", pool});
    CHECK(outcome.err == Mentions{"device: cuda:0, simulated GPU, 6.0 GiB, f32 matmul", "dev WER"});
    CHECK(outcome.status == 0);
  }
}

TEST_CASE("A GPU that other processes have filled is reported as out of memory", "[failures]") {
  Workstation("memory_mib=6144 taken_mib=6100")
      .expect_refusal({"cuDNN could not start", "free of 6.0 GiB", "nvidia-smi"});
  Workstation("memory_mib=6144 taken_mib=6140").expect_refusal({"memory is full", "nvidia-smi"});
}

TEST_CASE("The program reports when CUDA_VISIBLE_DEVICES hides a GPU", "[failures]") {
  Workstation machine("count=2");
  CHECK(machine.train({}).err == Mentions{"device: cuda:0", "bf16 matmul (the first visible GPU)"});
  CHECK(machine.train({"--device", "cuda:1"}).err ==
        Mentions{"cannot use cuda:1", "last visible GPU is cuda:0"});
  {
    const Variable visible("CUDA_VISIBLE_DEVICES", "1,0");
    CHECK(machine.train({"--device", "cuda:1"}).err == Mentions{"device: cuda:1", "dev WER"});
  }
  const Variable visible("CUDA_VISIBLE_DEVICES", "-1");
  machine.expect_refusal({"CUDA_VISIBLE_DEVICES=\"-1\" leaves no GPU visible", "unset it"});
}

TEST_CASE("A model trained on either device is fine-tuned on the other", "[failures]") {
  const Scratch folder;
  write_tone_project(folder);
  std::string model = stored_file("model-v1.safetensors");  // trained on the CPU
  for (const std::string device : {"cuda", "cpu"}) {
    const Outcome outcome = run_asr({"train", "--train", folder / "train.csv", "--dev", folder / "dev.csv",
                                     "--test", folder / "dev.csv", "--init", model, "--max-steps", "2",
                                     "--device", device, "--out", folder / device});
    CHECK(outcome.err == Mentions{"device: " + device});
    CHECK(outcome.out == Mentions{"test: WER 0.00%"});
    model = folder / device;
  }
}

TEST_CASE("Mismatched NVIDIA libraries are reported before the first step, with the file and the fix",
          "[failures]") {
  Workstation("cudnn_cuda_version=11080")
      .expect_refusal({"/libcudnn.so.9: this cuDNN is for CUDA 11.8", "LD_LIBRARY_PATH"});
  Workstation("cudnn_parts_differ=1")
      .expect_refusal({"/libcudnn.so.9: its other libcudnn_*.so files", "reinstall"});
  Workstation("driver=11040").expect_refusal({"driver runs CUDA up to 11.4", "install driver"});
  Workstation("driver=0").expect_refusal({"no NVIDIA driver", "--gpus all"});
  Workstation("capability=61").expect_refusal({"no code for the GPU", "7.5"});
}

TEST_CASE("A cuDNN with missing sub-libraries gives an error instead of aborting", "[failures]") {
  const std::string report = run_asr({"doctor"}).out;
  const std::size_t path = report.find('/', report.find("cuDNN"));
  const Scratch folder;
  std::filesystem::copy_file(report.substr(path, report.find('\n', path) - path), folder / "libcudnn.so.9");
  const Variable search_path("LD_LIBRARY_PATH", folder / "");
  Workstation("").expect_refusal(
      {folder / "libcudnn.so.9: libcudnn_graph.so.9 is not beside it", "pip install"});
}

TEST_CASE("asr doctor lists each library's file and each GPU, and fails only on a fault", "[failures]") {
  const Variable visible("CUDA_VISIBLE_DEVICES", "0,1");
  for (const bool healthy : {true, false}) {
    const Variable card(
        "ASR_SIMULATED_GPU",
        std::string("count=3 memory_mib=8192 taken_mib=1024 capability=") + (healthy ? "86" : "61"));
    const Outcome outcome = run_asr({"doctor"});
    CHECK(outcome.out == Mentions{"CPU", "runs CUDA up to 13.0", "/libcublas.so.", "9.19.0, /", "NCCL",
                                  "\"0,1\" leaves 2 visible", "cuda:1", "7.0 GiB free of 8.0 GiB",
                                  healthy ? "ready, with bf16" : "FAULT cuda:0"});
    CHECK(outcome.status == (healthy ? 0 : 1));
  }
}

}  // namespace asr::test
