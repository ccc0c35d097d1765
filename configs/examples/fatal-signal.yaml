# QEMU is killed while it pins. How much sooner does it end if the helpers see the signal too?
#   pinsim sweep fatal-signal
machine: xeon-8167m
jobs:
  guest: {type: vm_start, memory: 360GiB, threads: 16, locked_vm_cache: 65536, signal_at: 2s}
sweep:
  jobs.guest.helpers.stop_on_signal: [false, true]
columns: [jobs.guest.status, jobs.guest.time_s, jobs.guest.cpu_s, jobs.guest.locked_bytes]
