#include "simulated_gpu/stand_ins.h"

#include <string_view>

#include "simulated_gpu/card.h"
#include "simulated_gpu/driver.h"
#include "simulated_gpu/memory.h"

namespace asr::sim {

Handle::~Handle() {
  demand(card_ == current_card(), "a library's handle was destroyed on another device than its own");
  for (void* block : memory_) release(block);
}

bool Handle::take_memory(std::size_t bytes) {
  void* block = allocate(bytes);
  if (block != nullptr) memory_.push_back(block);
  return block != nullptr;
}

void Handle::launch(const Work& cost, std::function<void()> work) const {
  demand(card_ == current_card(), "a library's handle was used on another device than its own");
  enqueue_launch(stream_, cost, std::move(work));
}

}  // namespace asr::sim

// The linker's --wrap sends asr's calls of dlopen and dlsym here.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void* __real_dlopen(const char* file, int flags);
extern "C" void* __real_dlsym(void* library, const char* name);

// The machine may have no real libcuda, so the program's own handle is returned in its place.
extern "C" void* __wrap_dlopen(const char* file, int flags) {
  if (file == nullptr || std::string_view(file) != "libcuda.so.1") return __real_dlopen(file, flags);
  const asr::sim::Exclusive lock;
  return asr::sim::driver().loaded ? __real_dlopen(nullptr, flags) : nullptr;
}

extern "C" void* __wrap_dlsym(void* library, const char* name) {
  using namespace asr::sim;
  static const StandIns of_driver = driver_stand_ins();
  if (const auto found = of_driver.find(name); found != of_driver.end()) return found->second;
  static const StandIns stand_ins = [] {
    StandIns all;
    for (const auto some :
         {cublas_stand_ins, cudnn_stand_ins, convolution_stand_ins, rnn_stand_ins, nccl_stand_ins})
      all.merge(some());
    return all;
  }();
  void* real = __real_dlsym(library, name);
  const auto found = stand_ins.find(name);
  return real != nullptr && found != stand_ins.end() ? found->second : real;
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
