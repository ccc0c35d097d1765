# A sweep on presets, in format 1.
machine: {base: epyc-7j13, nodes: 4}
kernel: linux-6.18
jobs:
  guest: {type: vm_start, memory: 256GiB}
sweep:
  jobs.guest.batch_pages: [512, 64]
