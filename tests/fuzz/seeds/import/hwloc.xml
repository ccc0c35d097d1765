<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE topology SYSTEM "hwloc2.dtd">
<topology version="2.0">
  <object type="Machine" os_index="0" allowed_cpuset="0x00000005" allowed_nodeset="0x0000000d" cpuset="0x0000000f" complete_cpuset="0x0000000f" nodeset="0x0000000d" complete_nodeset="0x0000000d">
    <object type="Package" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
      <object type="NUMANode" os_index="0" local_memory="8589934592" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      <object type="Core" os_index="0" cpuset="0x00000005" complete_cpuset="0x00000005" nodeset="0x00000001" complete_nodeset="0x00000001">
        <object type="PU" os_index="0" cpuset="0x00000001" complete_cpuset="0x00000001" nodeset="0x00000001" complete_nodeset="0x00000001"/>
        <object type="PU" os_index="2" cpuset="0x00000004" complete_cpuset="0x00000004" nodeset="0x00000001" complete_nodeset="0x00000001"/>
      </object>
    </object>
    <object type="Package" os_index="1" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x0000000c" complete_nodeset="0x0000000c">
      <object type="NUMANode" os_index="2" local_memory="17179869184" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000004" complete_nodeset="0x00000004"/>
      <object type="NUMANode" os_index="3" local_memory="1073741824" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x00000008" complete_nodeset="0x00000008"/>
      <object type="Core" os_index="0" cpuset="0x0000000a" complete_cpuset="0x0000000a" nodeset="0x0000000c" complete_nodeset="0x0000000c">
        <object type="PU" os_index="1" cpuset="0x00000002" complete_cpuset="0x00000002" nodeset="0x0000000c" complete_nodeset="0x0000000c"/>
        <object type="PU" os_index="3" cpuset="0x00000008" complete_cpuset="0x00000008" nodeset="0x0000000c" complete_nodeset="0x0000000c"/>
      </object>
    </object>
  </object>
  <distances2 type="NUMANode" nbobjs="3" kind="5" indexing="os">
    <indexes length="6">0 2 3 </indexes>
    <u64values length="27">10 20 40 20 10 30 40 30 10 </u64values>
  </distances2>
</topology>
