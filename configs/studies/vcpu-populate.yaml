format: 1
title: Starting 256 vCPU threads
credit: >-
  David Matlack, "[3/4] KVM: selftests: Wait for all vCPU to be created before entering guest mode",
  11 November 2021.
note: >-
  Two rows fix two unknowns, which leaves nothing to test. The machine is not named; it is assumed to have a CPU for
  every thread.

unknowns:  # fitted by: pinsim fit vcpu-populate
  clearing: 5.206GB/s
  node: 13.48GB/s

scenario:
  machine:
    cores_per_node: 72
    bandwidth: {thread: $clearing, node: $node}
  kernel: linux-5.14
  jobs:
    vcpus:
      type: vcpu_populate
      vcpus: $vcpus
      memory_per_vcpu: $memory_per_vcpu_gib GiB
      pages: gigantic
      barrier: $barrier
cases:
  - {columns: {role: fit}}

measures:
  time: {column: time_s, figure: jobs.vcpus.time_s}
targets:
  - {name: both times, within: 20%}

fit:
  parameters:
    clearing: [2GB/s, 30GB/s]
    node: [8GB/s, 200GB/s]
