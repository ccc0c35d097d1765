// What threads and cgroups weigh on each CPU.
#include <utility>

#include "models/linux/sched/core.hpp"

namespace pinsim::sched {
namespace {

// A queue longer than this is taken at the weights that its entities have. Ticks keep those nearly right.
constexpr int most_weighed_afresh = 8;

}  // namespace

// task_h_load()
double load_of(const TaskEntity& task, Nanos now) {
  auto load = static_cast<double>(task.own_weight);
  auto children = static_cast<double>(task.home->children_weight);
  for (const RunQueue* queue = task.home; queue->parent != nullptr; queue = queue->parent) {
    const double weight = queue->group.weight_on(*queue, children, now);
    load *= weight / (static_cast<double>(queue->own.weight) + children);
    children = static_cast<double>(queue->parent->children_weight - queue->counted_weight) + weight;
  }
  return load;
}

// cpu_load(), for a root queue. A thread alone on its CPU may take no ticks, so its weights are not used.
double load_of(const RunQueue& queue, Nanos now) {  // NOLINT(misc-no-recursion)
  if (queue.size() > most_weighed_afresh) return static_cast<double>(queue.weight());
  double load = 0;
  queue.any_entity([&](const Entity& entity) {
    if (const RunQueue* child = entity.own) {
      const double children = child->threads > child->own.threads
                                  ? load_of(*child, now) - static_cast<double>(child->own.weight)
                                  : 0;
      load += child->group.weight_on(*child, children, now);
    } else {
      const auto& task = static_cast<const TaskEntity&>(entity);
      load += task.home == &queue ? static_cast<double>(task.own_weight) : load_of(task, now);
    }
    return false;
  });
  return load;
}

void Core::reweight(Entity& entity, double load) {
  const Weight weight = std::max(static_cast<Weight>(load), least_weight);
  if (weight == entity.weight) return;
  if (entity.queued) return policy_->reweight(entity, weight);
  entity.set_weight(weight);
}

// update_cfs_group()
void Core::refresh_group_weights(RunQueue& lowest) {
  for (RunQueue* queue = &lowest; queue->parent != nullptr; queue = queue->parent) {
    if (queue->threads > 0) {
      queue->group.refresh_shares(now());
      reweight(queue->in_parent,
               queue->group.weight_on(*queue, static_cast<double>(queue->children_weight), now()));
    }
    const Weight counted = queue->threads > 0 ? queue->in_parent.weight : 0;
    queue->parent->children_weight += counted - std::exchange(queue->counted_weight, counted);
  }
}

void Core::refresh_weights(TaskEntity& task) {
  refresh_group_weights(*task.home);
  if (task.queue != task.home) reweight(task, load_of(task, now()));
}

// The thread has woken or gone to sleep. A new one counts in full at once: init_entity_runnable_average().
void Core::count_awake(TaskEntity& task, int change, bool is_new) const {
  if (task.group->parent == nullptr) return;
  const Weight weight = change * task.own_weight;
  for (LoadAverage* load : {&task.load, &task.home->load, &task.group->load}) {
    is_new ? load->add(LoadAverage::steady_at(weight), now()) : load->move_level(weight, now());
  }
  task.group->count_awake(change, now());
}

void Core::follow_priority(TaskEntity& task) {
  single_out(task);
  const Headcount before = task.headcount();
  if (task.queued) update_current(*task.cpu);
  task.read_priority();
  if (task.home != nullptr && task.group->parent != nullptr) {
    for (LoadAverage* load : {&task.home->load, &task.group->load}) load->subtract(task.load, now());
    task.load.rescale(before.weight, task.own_weight);
    for (LoadAverage* load : {&task.home->load, &task.group->load}) load->add(task.load, now());
  }
  if (task.queue == task.home) reweight(task, static_cast<double>(task.own_weight));
  if (!task.queued) return;
  count(*task.home, task.headcount() - before);
  refresh_weights(task);
  Cpu& cpu = *task.cpu;
  if (cpu.current != &task) return check_preemption(task);  // as prio_changed_fair() does
  if (task.own_weight < before.weight) request_reschedule(cpu);
}

}  // namespace pinsim::sched
