apiVersion: kubevirt.io/v1
kind: VirtualMachine
metadata:
  name: trainer
spec:
  template:
    spec:
      domain:
        cpu: {cores: 4, threads: 2}
        memory:
          guest: 16Gi
          hugepages: {pageSize: 2Mi}
        resources:
          limits: {cpu: 2}
        devices:
          gpus: [{name: a, deviceName: example.com/gpu}]
          hostDevices: [{name: b, deviceName: example.com/nic}]
