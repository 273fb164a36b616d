// Tests of the CPU and memory limits that a container, a scheduler or the environment puts on a process.

#include "asr/core/control_group.h"
#include "support/catch.h"
#include "support/speech.h"

namespace asr::test {

TEST_CASE("The tightest CPU and memory limits among a version 2 cgroup and its parents apply", "[core]") {
  const Scratch root;
  root.write("proc/self/cgroup", "0::/job/step\n");
  root.write("sys/fs/cgroup/job/step/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/job/step/memory.max", "max\n");
  CHECK_FALSE(cgroup_cores(root / ""));
  CHECK_FALSE(cgroup_memory(root / ""));

  root.write("sys/fs/cgroup/job/cpu.max", "150000 100000\n");
  root.write("sys/fs/cgroup/cpu.max", "400000 100000\n");
  root.write("sys/fs/cgroup/job/memory.max", "1000\n");
  root.write("sys/fs/cgroup/job/memory.current", "900\n");
  root.write("sys/fs/cgroup/job/memory.stat", "anon 600\ninactive_file 200\nactive_file 100\n");
  CHECK(cgroup_cores(root / "") == 1.5);
  const MemoryFigures memory = cgroup_memory(root / "").value_or(MemoryFigures());
  CHECK(std::pair(memory.free, memory.total) == std::pair<std::size_t, std::size_t>(400, 1000));
}

TEST_CASE("A container's version 1 cgroup limits are found at the top of the hierarchy", "[core]") {
  const Scratch root;
  root.write("proc/self/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/abc\n3:memory:/docker/abc\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  CHECK_FALSE(cgroup_cores(root / ""));
  CHECK_FALSE(cgroup_memory(root / ""));

  root.write("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "300000\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n");
  CHECK(cgroup_cores(root / "") == 3.0);
  CHECK(cgroup_memory(root / "").value_or(MemoryFigures()).total == 1000);
}

TEST_CASE("OpenMP's environment variables set the default thread count, and thread pinning does not lower it",
          "[core]") {
  const auto device_line = [] {
    const std::string err =
        run_asr(with_model("decode") + Arguments{"--device", "cpu", stored_file("tones.wav")}).err;
    return err.substr(0, err.find('\n'));
  };
  const std::string usual = device_line();
  {
    const Variable pinned("OMP_PROC_BIND", "true");
    CHECK(device_line() == usual);
  }
  const Variable threads("OMP_NUM_THREADS", "3");
  CHECK(device_line() == Mentions{"3 threads"});
  const Variable limit("OMP_THREAD_LIMIT", "1");
  CHECK(device_line() == Mentions{"1 thread,"});
}

}  // namespace asr::test
