# The lines that make each change of `pinsim advise`, in each format. {name} is a fact that the change supplies
# (models/jobs/advice/). `host` is shown beside any format. Blocks that open with the same line are merged.

# Guests

thp:
  libvirt: |
    <!-- take <nosharepages/>, <source> and <access mode='shared'/> out of <memoryBacking> -->
  qemu: |
    # use memory-backend-ram, without share=on
  cloud-hypervisor: |
    # add to --memory:
    shared=off,thp=on
host_thp:
  host: |
    echo always > /sys/kernel/mm/transparent_hugepage/enabled
hugetlb:
  libvirt: |
    <memoryBacking>
      <hugepages><page size='{mib}' unit='MiB'/></hugepages>
      <allocation mode='immediate' threads='{threads}'/>
    </memoryBacking>
  qemu: |
    # make each memory backend a memory-backend-memfd, with:
    hugetlb=on,hugetlbsize={size},prealloc=on,prealloc-threads={threads}
  proxmox: |
    numa: 1
    hugepages: {mib}
  cloud-hypervisor: |
    # add to --memory:
    hugepages=on,hugepage_size={size}
  kubevirt: |
    # in spec.domain:
    memory:
      hugepages: {pageSize: {size}i}
  host: &reserve |
    # on the kernel's command line (NODE:COUNT needs Linux 5.16):
    hugepagesz={size} hugepages={count}
pool:
  host: *reserve
prealloc:
  libvirt: |
    <memoryBacking>
      <allocation mode='immediate' threads='{threads}'/>
    </memoryBacking>
  qemu: |
    # add to each memory backend:
    prealloc=on,prealloc-threads={threads}
  proxmox: |
    args: -global memory-backend.prealloc=on -global memory-backend.prealloc-threads={threads}
  cloud-hypervisor: |
    # add to --memory:
    prefault=on
  kubevirt: |
    # KubeVirt has no field for this. A hook sidecar can add to the domain's <memoryBacking>:
    # <allocation mode='immediate' threads='{threads}'/>
context:
  libvirt: |
    <!-- libvirt 8.10 and later does this for a <numatune>, if <emulatorpin> has CPUs on each of its nodes -->
  qemu: |
    # before each memory backend, with its own id and nodes; then give the backend prealloc-context=near0:
    -object thread-context,id=near0,node-affinity={nodes}
interleave:
  libvirt: |
    <numatune>
      <memory mode='interleave' nodeset='{nodes}'/>
    </numatune>
  qemu: |
    # add to each memory backend:
    policy=interleave,host-nodes={nodes}
preferred:
  libvirt: |
    <numatune>
      <memory mode='preferred' nodeset='{nodes}'/>
    </numatune>
  qemu: |
    # in each memory backend, in place of policy=bind:
    policy=preferred
  proxmox: |
    # in each numaN line, in place of policy=bind:
    policy=preferred
no_viommu:
  libvirt: |
    <!-- take <iommu> out of <devices> -->
  qemu: |
    # take out -device intel-iommu, amd-iommu or virtio-iommu
  proxmox: |
    # take viommu= out of the `machine` line
  cloud-hypervisor: |
    # take iommu=on out of each --device
no_init_on_alloc:
  host: |
    # on the kernel's command line:
    init_on_alloc=0
memlock:
  libvirt: &hard_limit |
    <memtune>
      <hard_limit unit='GiB'>{gib}</hard_limit>
    </memtune>
  qemu: &prlimit |
    # in front of the command; in a systemd unit, LimitMEMLOCK={gib}G:
    prlimit --memlock={bytes}
  cloud-hypervisor: *prlimit
  systemd: |
    [Service]
    LimitMEMLOCK={gib}G
memory_limit:
  libvirt: *hard_limit
  kubevirt: |
    # in spec.domain:
    resources:
      limits: {memory: {gib}Gi}
  systemd: |
    [Service]
    MemoryMax={gib}G
  cgroup: |
    echo {gib}G > memory.max
dev_shm:
  host: |
    mount -o remount,size={gib}G /dev/shm

# Any job

limit:
  libvirt: &emulator_quota |
    <cputune>
      <emulator_period>{period_us}</emulator_period>
      <emulator_quota>{quota_us}</emulator_quota>
    </cputune>
  proxmox: |
    cpulimit: {cpus}
  kubevirt: |
    # in spec.domain:
    resources:
      limits: {cpu: "{cpus}"}
  kubernetes: |
    resources:
      limits:
        cpu: "{cpus}"
  docker: |
    --cpus={cpus}
  compose: |
    cpus: {cpus}
  systemd: |
    [Service]
    CPUQuota={percent}%
  cgroup: &cpu_max |
    echo "{quota_us} {period_us}" > cpu.max
no_limit:
  libvirt: |
    <cputune>
      <emulator_quota>-1</emulator_quota>
    </cputune>
  proxmox: |
    cpulimit: 0
  kubevirt: |
    # take `cpu` out of spec.domain.resources.limits
  kubernetes: |
    # take `cpu` out of resources.limits, and keep the request; a LimitRange must not put it back
  docker: |
    # take out --cpus and --cpu-quota
  compose: |
    # take out cpus, cpu_quota and deploy.resources.limits.cpus
  systemd: |
    [Service]
    CPUQuota=
  cgroup: |
    echo max > cpu.max
burst:
  kubernetes: |
    # Kubernetes has no field for this. On the node, in the pod's cgroup and the container's:
    # echo {burst_us} > cpu.max.burst
  docker: &no_burst_option |
    # There is no option for this. On the host, in its cgroup:
    # echo {burst_us} > cpu.max.burst
  compose: *no_burst_option
  systemd: *no_burst_option
  cgroup: |
    echo {burst_us} > cpu.max.burst
period:
  kubernetes: |
    # in the kubelet's configuration, for every pod of the node:
    featureGates: {CustomCPUCFSQuotaPeriod: true}
    cpuCFSQuotaPeriod: {period_us}us
  docker: |
    --cpu-period={period_us} --cpu-quota={quota_us}    # in place of --cpus
  compose: |
    cpu_period: {period_us}    # in place of cpus
    cpu_quota: {quota_us}
  systemd: |
    [Service]
    CPUQuotaPeriodSec={period_us}us
  cgroup: *cpu_max
weight:
  libvirt: |
    <cputune>
      <shares>{weight}</shares>
    </cputune>
  proxmox: |
    cpuunits: {weight}
  kubernetes: |
    resources:
      requests:
        cpu: {millicores}m    # at most the limit
  docker: |
    --cpu-shares={shares}    # or what gives a cpu.weight of {weight}
  compose: |
    cpu_shares: {shares}    # or what gives a cpu.weight of {weight}
  systemd: |
    [Service]
    CPUWeight={weight}
  cgroup: |
    echo {weight} > cpu.weight
nice:
  qemu: &nice |
    # in front of the command:
    nice -n {nice}
  cloud-hypervisor: *nice
  systemd: |
    [Service]
    Nice={nice}
cpus:
  libvirt: |
    <cputune>
      <emulatorpin cpuset='{list}'/>
    </cputune>
  qemu: &taskset |
    # in front of the command:
    taskset -c {list}
  cloud-hypervisor: *taskset
  proxmox: |
    affinity: {list}
  docker: |
    --cpuset-cpus={list}
  compose: |
    cpuset: "{list}"
  systemd: |
    [Service]
    AllowedCPUs={list}
  cgroup: |
    echo {list} > cpuset.cpus
own_cpus:
  kubernetes: |
    # with the kubelet's cpuManagerPolicy: static, in a Guaranteed pod; the quota goes from Kubernetes 1.33:
    resources:
      requests: {cpu: "{cpus}"}
      limits: {cpu: "{cpus}"}
  docker: |
    --cpuset-cpus={list}    # in place of --cpus; keep other containers off them
  compose: |
    cpuset: "{list}"    # in place of cpus; keep other containers off them
  systemd: |
    [Service]
    CPUQuota=
    # keep other units off them
    AllowedCPUs={list}
  cgroup: |
    echo max > cpu.max
    echo {list} > cpuset.cpus
    echo root > cpuset.cpus.partition
threads:
  kubernetes: &pool_size |
    # in the service's own settings: {threads} workers, such as GOMAXPROCS={threads} or worker_processes {threads}
  docker: *pool_size
  compose: *pool_size
  systemd: *pool_size
  cgroup: *pool_size
collector:
  cgroup: &collectors |
    # in the runtime's own settings, such as -XX:ParallelGCThreads={threads} or GOMAXPROCS={threads}
  kubernetes: *collectors
  docker: *collectors
  compose: *collectors
  systemd: *collectors
