#include "background.h"

#include <atomic>
#include <future>
#include <thread>

#include "asr/core/check.h"
#include "terminal/progress_bar.h"

namespace asr::python {
namespace {

std::atomic<int> running_calls = 0;
std::atomic<std::thread::id> exiting_thread;

}  // namespace

void Background::run(FunctionRef<void()> work) {
  std::packaged_task<void()> task([&] { work(); });
  std::jthread worker([&] {
    task();
    const std::scoped_lock lock(mutex_);
    is_finished_ = true;
    changed_.notify_all();
  });
  ++running_calls;
  while (wait()) run_callback();
  --running_calls;
  worker.join();
  if (raised_) std::rethrow_exception(raised_);
  task.get_future().get();
}

bool Background::wait() {
  const nb::gil_scoped_release released;
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, std::chrono::milliseconds(50),
                    [this] { return is_finished_ || callback_ != nullptr; });
  if (const std::thread::id exiting = exiting_thread;
      exiting != std::thread::id() && exiting != std::this_thread::get_id())
    stop_and_sleep_forever(lock);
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

// A recogniser may keep the observer, so it must not point to this object.
DownloadObserver Background::downloads() const {
  const DownloadObserver display = app::download_display();
  const auto stopping = [this](const auto& show) {
    return [token = stop(), show](const auto& news) {
      require(!token.stop_requested(), ErrorKind::cancelled, "the download was interrupted");
      if (show) show(news);
    };
  };
  return {stopping(display.progress), stopping(display.note)};
}

void Background::end_all() {
  exiting_thread = std::this_thread::get_id();
  const nb::gil_scoped_release released;
  while (running_calls > 0) std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

void Background::stop_and_sleep_forever(std::unique_lock<std::mutex>& lock) {
  stop_.request_stop();
  while (!is_finished_) {
    callback_ = nullptr;
    changed_.notify_all();
    changed_.wait(lock);
  }
  --running_calls;
  for (;;) changed_.wait(lock);
}

}  // namespace asr::python
