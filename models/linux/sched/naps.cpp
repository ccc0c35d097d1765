// A thread that is alone on its CPU and sleeps on a contended lock does so millions of times, and nobody
// looks at that CPU in between. So it only naps: it stays on its queue, and its times are noted. Whoever
// enters the scheduler for anything else calls end_naps() first, which leaves all as real sleeps would have.
#include "models/linux/sched/core.hpp"

namespace pinsim::sched {

// Nothing that is tested here can change before the next end_naps().
void Core::offer_naps(Task& task) {
  if (!options_.shortcuts || task.cpu->tick.armed() || domains_.machine().waiting() > 0) return;
  for (const Domain* domain = task.cpu->domain.parent; domain != nullptr; domain = domain->parent) {
    if (domain->wants_watching) return;
  }
  task.naps = {.allowed = true, .woke_at = events.now()};
  nappers_.push_back(&task);
}

void Core::replay_naps() {
  for (Task* task : nappers_) {
    const Naps naps = std::exchange(task->naps, {});
    Cpu& cpu = *task->cpu;
    // All the naps that are over come to one, after all the running between them.
    cpu.advanced_at = naps.woke_at - naps.ran_ns;
    advance_to(cpu, naps.woke_at);
    leave_empty_queue(*task);
    join_empty_queue(*task);
    if (task->state() == RunState::blocked) vacate(cpu, naps.slept_at);
  }
  nappers_.clear();
}

}  // namespace pinsim::sched
