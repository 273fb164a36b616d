#include "background.h"

#include <future>
#include <thread>

#include "asr/core/check.h"
#include "terminal/progress_bar.h"

namespace asr::python {

void Background::run(FunctionRef<void()> work) {
  std::packaged_task<void()> task([&] { work(); });
  std::jthread worker([&] {
    task();
    const std::scoped_lock lock(mutex_);
    is_finished_ = true;
    changed_.notify_all();
  });
  while (wait()) run_callback();
  worker.join();
  if (raised_) std::rethrow_exception(raised_);
  task.get_future().get();
}

bool Background::wait() {
  const nb::gil_scoped_release released;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(50),
                    [this] { return is_finished_ || callback_ != nullptr; });
  return !is_finished_;
}

void Background::run_callback() {
  std::unique_lock lock(mutex_);
  const FunctionRef<void()>* const callback = callback_;
  lock.unlock();
  try {
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (callback != nullptr && !raised_) (*callback)();
  } catch (...) {
    if (!raised_) raised_ = std::current_exception();
    stop_.request_stop();
  }
  if (callback == nullptr) return;
  lock.lock();
  callback_ = nullptr;
  changed_.notify_all();
}

void Background::call(FunctionRef<void()> callback) {
  const std::scoped_lock turn(caller_mutex_);
  std::unique_lock lock(mutex_);
  callback_ = &callback;
  changed_.notify_all();
  changed_.wait(lock, [this] { return callback_ == nullptr; });
}

void Background::throw_if_stopped() const {
  require(!stop_.stop_requested(), ErrorKind::cancelled, "the call was interrupted");
}

std::function<void(double)> Background::reporting_to(nb::handle progress) {
  if (progress.is_none()) return {};
  return [this, progress](double seconds) { call([&] { progress(seconds); }); };
}

// A recogniser keeps no observer, so this object outlives it.
DownloadObserver Background::downloads() const {
  const DownloadObserver display = app::download_display();
  const auto stopping = [this](const auto& show) {
    return [this, show](const auto& news) {
      throw_if_stopped();
      if (show) show(news);
    };
  };
  return {stopping(display.progress), stopping(display.note)};
}

}  // namespace asr::python
