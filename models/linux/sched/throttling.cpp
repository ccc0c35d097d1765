// Takes threads off their CPU while a run queue above them is throttled, and brings them back.
#include <algorithm>
#include <utility>

#include "models/linux/sched/core.hpp"

namespace pinsim::sched {

bool Core::must_wait(const TaskEntity& task) const {
  return !(kernel.throttle_on_user_return && task.in_kernel) && task.queue->throttled_here_or_above();
}

void Core::spend_quota(Cpu& cpu, Nanos time) {
  for (RunQueue* queue = cpu.current->queue; queue != nullptr; queue = queue->parent) {
    Bandwidth* bandwidth = queue->group.bandwidth.get();
    if (bandwidth != nullptr && !bandwidth->spend(*queue, time)) request_reschedule(cpu);
  }
}

// check_enqueue_throttle(): a thread is about to arrive.
void Core::throttle_empty_queues(RunQueue& lowest) {
  for (RunQueue* queue = &lowest; queue != nullptr && queue->size() == 0; queue = queue->parent) {
    if (Bandwidth* bandwidth = queue->group.bandwidth.get()) {
      bandwidth->spend(*queue, 0);
      bandwidth->throttle_if_spent(*queue);
    }
  }
}

void Core::throttle_spent_queues(RunQueue& lowest) {
  bool throttled = false;
  for (RunQueue* queue = &lowest; queue != nullptr; queue = queue->parent) {
    if (Bandwidth* bandwidth = queue->group.bandwidth.get()) {
      throttled |= bandwidth->throttle_if_spent(*queue);
    }
  }
  if (!throttled) return;
  const std::vector<TaskEntity*>& tasks = lowest.cpu.tasks;
  for (std::size_t slot = tasks.size(); slot-- > 0;) {
    if (must_wait(*tasks[slot])) stop_and_park(*tasks[slot]);
  }
}

// Where whole queues are throttled they keep their entities, and so their runtime.
void Core::return_slack(RunQueue& lowest) const {
  for (RunQueue* queue = &lowest; queue != nullptr && queue->size() == 0; queue = queue->parent) {
    if (!kernel.throttle_on_user_return && queue->throttled_here_or_above()) continue;
    if (queue->group.bandwidth) queue->group.bandwidth->take_back_slack(*queue);
  }
}

void Core::stop_and_park(TaskEntity& task) {
  dequeue(task);
  for (Entity* entity = &task; entity != nullptr && !entity->queued; entity = entity->parent()) {
    entity->held_at_ns = entity->queue->ran_ns();
  }
  park(task, Arrival::woken);
}

void Core::park(TaskEntity& task, Arrival arrival) const {
  task.held_arrival = arrival;
  task.cpu->parked.push_back(&task);
  for (RunQueue* queue = task.queue; queue != nullptr; queue = queue->parent) {
    LocalRuntime& local = queue->local;
    if (local.throttled) local.throttled_since = std::min(local.throttled_since, now());
  }
  task.set_state(RunState::throttled);
}

void Core::unpark(Cpu& cpu) {
  advance(cpu);
  for (TaskEntity* task : std::exchange(cpu.parked, {})) {
    if (must_wait(*task)) {
      cpu.parked.push_back(task);
      continue;
    }
    admit(*task, task->held_arrival);
  }
}

void Core::set_in_kernel(TaskEntity& task, bool in_kernel) {
  if (task.state() == RunState::running) advance(*task.cpu);
  task.in_kernel = in_kernel || task.owner.attributes().kernel_thread;
  if (task.queued && task.group->limited && must_wait(task)) stop_and_park(task);
}

}  // namespace pinsim::sched
