#include "asr/core/stop_signal.h"

#include <atomic>
#include <csignal>

namespace asr {
namespace {

std::atomic<int> latest_stop_signal = 0;

void record_stop_signal(int signal) { latest_stop_signal = signal; }

void set_job_signal_handler(void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  // mpirun forwards SIGUSR1 to its ranks. After SIGINT or SIGTERM, it kills them within a second.
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
  // Closing the terminal (SIGHUP) also stops the job, unless the job was started with nohup.
  if (struct sigaction hangup{}; sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
    sigaction(SIGHUP, &action, nullptr);
  std::signal(SIGPIPE, handler == SIG_DFL ? SIG_DFL : SIG_IGN);
}

}  // namespace

void StopSignal::catch_once() {
  struct sigaction action{};
  action.sa_handler = record_stop_signal;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void StopSignal::catch_until_released() { set_job_signal_handler(record_stop_signal); }

void StopSignal::release() { set_job_signal_handler(SIG_DFL); }

bool StopSignal::received() { return latest_stop_signal != 0; }

bool StopSignal::was_ctrl_c() { return latest_stop_signal == SIGINT; }

}  // namespace asr
