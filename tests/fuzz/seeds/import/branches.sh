#!/bin/bash
MEM=8G
while getopts m: option; do
  case $option in
    m) MEM=$OPTARG ;;
    *) echo "usage: $0 [-m SIZE]"; exit 1 ;;
  esac
done
devices() {
  for function in {0..2}; do OPTS+=" -device vfio-pci,host=$1.$function"; done
}
if [[ -e /dev/dri && $(id -u) == 0 ]]; then VIEW="-display gtk"; else VIEW=-nographic; fi
OPTS=
[ -z "$CPUS" ] && CPUS=$((2 ** 3 - (1 << 1)))
devices 41:00
eval "qemu-system-x86_64 -m $MEM -smp $CPUS -mem-prealloc $OPTS $VIEW"
