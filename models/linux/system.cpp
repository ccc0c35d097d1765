#include "models/linux/system.hpp"

#include <cmath>
#include <numbers>

namespace pinsim {

WakeLatency::WakeLatency(const HardwareCosts& costs, std::int64_t seed)
    : deep_exit_ns_(round_to_nanos(costs.deep_idle_exit_ns)),
      deep_after_squared_(costs.deep_idle_after_ns * costs.deep_idle_after_ns),
      engine_(Random(seed, "wake latency").below(never)) {
  const double scale = costs.wake_spread * std::numbers::sqrt3 / std::numbers::pi;
  for (int index = 0; index < quantile_count; ++index) {
    const double odds = (index + 0.5) / (quantile_count - index - 0.5);
    quantiles_[index] = round_to_nanos(costs.wake_latency_ns * std::pow(odds, scale));
  }
}

System::System(const MachineSpec& machine_spec, const KernelSpec& kernel_spec, const Options& run_options)
    : machine(machine_spec),
      costs(machine.costs, machine.step_time, run_options.software),
      kernel(kernel_spec),
      options(run_options),
      topology(machine),
      scheduler(events, topology, kernel,
                {.seed = options.seed, .shortcuts = options.shortcuts, .timeline = options.timeline}),
      bus(events, topology, machine.bandwidth),
      memory(machine, topology),
      allocator(topology, costs, kernel),
      wake_latency(costs, options.seed),
      clearing_bits(Random(options.seed, "clearing").below(never)),
      first_on_core(topology.cores.size()) {
  if (!options.shortcuts) events.never_skip();
}

}  // namespace pinsim
