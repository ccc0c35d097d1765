// Takes threads off their CPU while a run queue above them is throttled, brings them back, and times both.
#include <algorithm>
#include <ranges>
#include <utility>

#include "models/linux/sched/core.hpp"

namespace pinsim::sched {
namespace {

// A longer queue's threads are set aside together, so that a throttle costs the same however many wait.
constexpr int most_parked_singly = 32;

}  // namespace

bool Core::must_wait(const TaskEntity& task) const {
  return !(kernel.throttle_on_user_return && task.in_kernel) && task.home->throttled_here_or_above();
}

void Core::spend_quota(Cpu& cpu, Nanos time) {
  for (RunQueue* queue = cpu.current->home; queue->parent != nullptr; queue = queue->parent) {
    Bandwidth* bandwidth = queue->group.bandwidth.get();
    if (bandwidth == nullptr || bandwidth->spend(*queue, time)) continue;
    if (kernel.throttle_in_charge) bandwidth->throttle_if_spent(*queue);
    request_reschedule(cpu);
  }
}

// check_enqueue_throttle(): a thread is about to arrive.
void Core::throttle_empty_queues(RunQueue& lowest) {
  for (RunQueue* queue = &lowest; queue->parent != nullptr && queue->threads == 0; queue = queue->parent) {
    if (Bandwidth* bandwidth = queue->group.bandwidth.get()) {
      bandwidth->spend(*queue, 0);
      bandwidth->throttle_if_spent(*queue);
    }
  }
}

void Core::throttle_spent_queues(RunQueue& lowest) {
  RunQueue* highest = nullptr;
  for (RunQueue* queue = &lowest; queue->parent != nullptr; queue = queue->parent) {
    if (Bandwidth* bandwidth = queue->group.bandwidth.get()) bandwidth->throttle_if_spent(*queue);
    if (queue->local.throttled) highest = queue;
  }
  if (highest == nullptr || highest->threads == 0) return;
  std::vector<TaskEntity*> stopping;
  find_stopping(kernel.flat_queue ? *lowest.cpu.root : *highest, stopping);
  for (TaskEntity* task : stopping) stop_and_park(*task);
}

// Where whole queues are throttled they keep their entities, and so their runtime.
void Core::return_slack(RunQueue& lowest) const {
  for (RunQueue* queue = &lowest; queue->parent != nullptr && queue->threads == 0; queue = queue->parent) {
    if (!kernel.throttle_on_user_return && queue->throttled_here_or_above()) continue;
    if (queue->group.bandwidth) queue->group.bandwidth->take_back_slack(*queue);
  }
}

// Stopping

void Core::find_stopping(RunQueue& queue, std::vector<TaskEntity*>& found) {
  if (queue.size() > most_parked_singly) set_crowd_aside(queue);
  queue.any_entity([&](Entity& entity) {
    if (entity.own != nullptr) {
      find_stopping(*entity.own, found);
    } else if (auto& task = static_cast<TaskEntity&>(entity); must_wait(task)) {
      found.push_back(&task);
    }
    return false;
  });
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
  task.home->stopped().threads.push_back(&task);
  start_throttle_clocks(*task.home);
  task.set_state(RunState::throttled);
}

// A thread waits on this queue or below it. Where whole queues are throttled, those above the first that is
// do not see the thread.
void Core::start_throttle_clocks(RunQueue& lowest) const {
  for (RunQueue* queue = &lowest;; queue = queue->parent) {
    Stopped& stopped = queue->stopped();
    stopped.since = std::min(stopped.since, now());
    if (queue->local.throttled) {
      stopped.throttled_since = std::min(stopped.throttled_since, now());
      if (!kernel.throttle_on_user_return || !queue->parent->throttled_here_or_above()) return;
    }
    if (!std::exchange(stopped.known_to_parent, true)) queue->parent->stopped().children.push_back(queue);
  }
}

void Core::set_in_kernel(TaskEntity& task, bool in_kernel) {
  single_out(task);
  if (task.state() == RunState::running) advance(*task.cpu);
  const bool was_in_kernel =
      std::exchange(task.in_kernel, in_kernel || task.owner.attributes().kernel_thread);
  if (!task.queued) return;
  task.home->own.in_kernel += static_cast<int>(task.in_kernel) - static_cast<int>(was_in_kernel);
  if (task.group->limited && must_wait(task)) stop_and_park(task);
}

// Starting again

void Core::unthrottle(RunQueue& queue) {
  advance(queue.cpu);
  if (!queue.parent->throttled_here_or_above()) return release(queue, queue.group);
  if (queue.stopped().since != never) start_throttle_clocks(queue);
}

void Core::release(RunQueue& queue, const TaskGroup& throttler) {
  if (queue.local.throttled) return;
  Stopped& stopped = queue.stopped();
  if (const Nanos since = std::exchange(stopped.since, never); since != never) {
    queue.group.count_stop(now() - since, throttler);
  }
  for (RunQueue* child : std::exchange(stopped.children, {})) {
    child->stopped().known_to_parent = false;
    release(*child, throttler);
  }
  for (TaskEntity* task : std::exchange(stopped.threads, {})) admit(*task, task->held_arrival);
}

// Crowds

// One thread stays, to be parked as usual. The crowd comes back when any thread does.
void Core::set_crowd_aside(RunQueue& queue) {
  Entity& first = queue.current() != nullptr ? *queue.current() : *queue.waiting().back();
  if (first.own != nullptr) return;
  const auto& leader = static_cast<TaskEntity&>(first);
  RunQueue& home = *leader.home;
  const bool all_wait = must_wait(leader) && (!kernel.throttle_on_user_return || home.own.in_kernel == 0);
  if (!all_wait || home.own.threads != queue.size()) return;
  Crowd& crowd = home.stopped().crowd;
  queue.set_aside(crowd);
  crowd.headcount = home.own - leader.headcount();
  crowd.since = now();
  home.has_crowd = true;
  count(home, Headcount{} - crowd.headcount);
}

void Core::time_crowd(RunQueue& home) const {
  home.crowd_throttled_ns += now() - std::exchange(home.stopped().crowd.since, now());
}

// A thread is about to join the queue. If that has stood still, the crowd takes up its old places.
void Core::recall_crowd(RunQueue& home) {
  Crowd& crowd = home.stopped().crowd;
  RunQueue& queue = *crowd.waiting.back()->queue;
  if (home.throttled_here_or_above() || queue.size() > 0 || queue.ran_ns() != crowd.ran_ns) {
    return disperse_crowd(home);
  }
  time_crowd(home);
  home.has_crowd = false;
  queue.take_back(crowd);
  count(home, crowd.headcount);
}

void Core::disperse_crowd(RunQueue& home) {
  time_crowd(home);
  home.has_crowd = false;
  Crowd& crowd = home.stopped().crowd;
  const std::vector<Entity*> waiting = std::exchange(crowd.waiting, {});
  for (Entity* entity : std::views::reverse(waiting)) {
    entity->queued = false;
    entity->held_at_ns = crowd.ran_ns;
    entity->lag_ns = 0;
    admit(static_cast<TaskEntity&>(*entity), Arrival::woken);
  }
}

void Core::settle_crowd(RunQueue& queue) const {
  const auto tell = [](Entity* entity) {
    if (entity->own == nullptr) static_cast<TaskEntity*>(entity)->tell_of_throttling();
  };
  std::ranges::for_each(queue.waiting(), tell);
  if (!queue.has_crowd) return;
  time_crowd(queue);
  std::ranges::for_each(queue.stopped().crowd.waiting, tell);
}

}  // namespace pinsim::sched
