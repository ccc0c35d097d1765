# A machine file in format 1. Every later release must read it as it is.
format: 1
machine:
  description: Two unlike nodes
  layout:
    - {node: 0, memory: 4GiB, cores: ["0,2", "1,3"], llcs: ["0,2", "1,3"]}
    - {node: 2, memory: 2GiB, cores: [4, 6]}
  distances: [[10, 20], [20, 10]]
  bandwidth: {thread: 8GB/s, node: 40GB/s, link: 20GB/s}
  costs: {fault: 1us}
