<domain type='kvm'>
  <name>db.prod</name>
  <memory unit='GiB'>32</memory>
  <memoryBacking>
    <hugepages><page size='1' unit='G'/></hugepages>
  </memoryBacking>
  <vcpu cpuset='0-15'>24</vcpu>
  <cputune>
    <quota>50000</quota>
    <emulator_period>50000</emulator_period>
    <emulator_quota>100000</emulator_quota>
    <emulatorpin cpuset='1-4,^3'/>
  </cputune>
  <numatune><memory nodeset='0'/></numatune>
  <devices>
    <hostdev mode='subsystem' type='pci'/>
    <hostdev mode='subsystem' type='scsi'/>
    <interface type='hostdev'/>
    <interface type='bridge'/>
    <iommu model='intel'/>
  </devices>
</domain>
