// One instance of a job: its threads and their address space.
#pragma once

#include <string>

#include "models/linux/rwsem.hpp"

namespace pinsim {

struct Process : ThreadGroup {
  Process(System& host, Ledger& job_ledger, const std::string& job, int number)
      : ThreadGroup{host, job_ledger},
        instance(number),
        random(host.options.seed, job + "." + std::to_string(number)),
        mmap_lock(host, job_ledger.lock_class("mmap_lock")) {}

  const int instance;
  Random random;
  Rwsem mmap_lock;
  Bytes locked_vm = 0;
  int faulting_threads = 0;  // those that a TLB flush interrupts
  Nanos done_at = never;     // what it does later is teardown

  [[nodiscard]] bool signal_pending(const Task& task) const {
    return task.now() >= signal_at && task.sees_signals;
  }
};

}  // namespace pinsim
