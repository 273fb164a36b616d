#pragma once

namespace asr {

/// Turns the signals that would end the process into a flag, so that long work can stop cleanly. Signal
/// handlers belong to the whole process, so only a program installs them, never a library.
class StopSignal {
 public:
  /// Catches the first Ctrl-C (SIGINT) and the first SIGTERM. A repeated signal ends the process as usual.
  static void catch_once();
  /// For unattended jobs: catches every SIGINT, SIGTERM, SIGUSR1 and SIGHUP until `release`. It also ignores
  /// SIGPIPE, so that the job outlives a program that was reading its output.
  static void catch_until_released();
  /// Lets those signals end the process again. `received` keeps its value.
  static void release();

  /// Returns whether a signal has asked the process to stop.
  static bool received();
  /// Returns whether the latest signal that was caught was Ctrl-C (SIGINT).
  static bool was_ctrl_c();
};

}  // namespace asr
