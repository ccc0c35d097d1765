"""`pinsim import`: the rules of each format of guest, and of the scripts that start them."""

import json
import tempfile
import unittest
from pathlib import Path

from harness import pinsim, run
from importing import SAMPLES, documents, domain, imported, imported_files, only_job, pod, refusal, said, sample

MEMORY = "<memory unit='GiB'>8</memory><vcpu>4</vcpu>"
QEMU = "qemu-system-x86_64 -smp 4 -m 8G "


def vmi(inside):
    return "kind: VirtualMachineInstance\nmetadata: {name: v}\nspec: {domain: {%s}}" % inside


class Guests(unittest.TestCase):
    def test_libvirt(self):
        scenario = imported("libvirt.xml")
        self.assertEqual(scenario["cgroups"], {"db-prod": {"quota": "100ms", "period": "50ms"}})
        self.assertEqual(scenario["jobs"], {"db-prod": {
            "type": "vm_start", "vmm": "qemu-10.2", "memory": "32GiB", "numa": {"policy": "bind", "nodes": "0"},
            "pages": "gigantic", "prealloc_threads": 16, "prealloc_cpus": "1-2,4", "devices": 2, "viommu": True,
            "memlock_limit": "65GiB", "cpus": "1-2,4", "cgroup": "db-prod"}})

    def test_each_format_has_its_own_units(self):
        kubevirt = "kind: VirtualMachineInstance\nspec: {domain: {memory: {guest: %s}}}"
        for text, size in [(domain("<memory>2097152</memory>"), 2**31),
                           (domain("<memory unit='g'>2</memory>"), 2**31),
                           (domain("<memory unit='GB'>2</memory>"), 2 * 10**9),
                           ("qemu-kvm -m 2048", 2**31), ("qemu-kvm -m 1.5g", 3 * 2**29),
                           (kubevirt % "2G", 2 * 10**9), (kubevirt % "2Gi", 2**31), (kubevirt % "2e9", 2 * 10**9)]:
            with self.subTest(text):
                self.assertEqual(only_job(text)["memory"], only_job(f"qemu-kvm -m {size}B")["memory"])
        self.assertEqual(only_job(f"qemu-kvm -m {2**31}B")["memory"], "2GiB")

    def test_libvirt_cells_become_zones(self):
        job = only_job(domain("""<cpu><numa><cell id='0' memory='4' unit='GiB'/><cell id='1' memory='2097152'/>
            </numa></cpu><numatune><memory mode='interleave' nodeset='0-1'/><memnode cellid='1' nodeset='1'/>
            </numatune><memoryBacking><allocation mode='immediate' threads='3'/></memoryBacking>"""))
        self.assertEqual(job["zones"], [
            {"memory": "4GiB", "numa": {"policy": "interleave", "nodes": "0-1"}, "prealloc_cpus": "0-63"},
            {"memory": "2GiB", "numa": {"policy": "bind", "nodes": "1"}, "prealloc_cpus": "16-31,48-63"}])
        self.assertEqual((job["pages"], job["prealloc_threads"], job["devices"]), ("thp", 3, 0))

    def test_qemu_as_logged_as_ps_shows_it_and_from_proc(self):
        job = imported("qemu.txt")["jobs"]["gpu"]
        self.assertEqual(job["zones"], [{"memory": "16GiB", "numa": {"policy": "bind", "nodes": "0"}},
                                        {"memory": "8GiB", "numa": {"policy": "preferred", "nodes": "1"}}])
        self.assertEqual((job["pages"], job["prealloc_threads"], job["devices"]), ("hugetlb", 8, 1))
        words = sample("qemu.txt").replace("\\", "").replace("'", "").split()[1:]
        for text in ["qemu 4242 1 99 10:00 ? 00:01:02 " + " ".join(words), "\0".join(words) + "\0",
                     "# " + " ".join(words), "[root@h ~]# " + " ".join(words), sample("qemu.txt") * 2,
                     sample("qemu.txt").replace(" \\", ""), "$QEMU " + " ".join(words[1:])]:
            with self.subTest(text[:30]):
                self.assertEqual(only_job(text), job)

    def test_qemu_caps_its_preallocation_threads(self):
        def threads(memory, *machine):
            scenario = imported(*machine, text=f"qemu-kvm -m {memory} -smp 40 -mem-prealloc")
            return scenario["jobs"]["guest"]["prealloc_threads"]
        self.assertEqual([threads("8G"), threads("200M"), threads("8G", "hwloc.xml")], [16, 3, 4])

    def test_kubevirt(self):
        scenario = imported("kubevirt.yaml")
        job = scenario["jobs"]["trainer"]
        self.assertEqual([job[key] for key in ("memory", "pages", "prealloc_threads", "devices", "cgroup")],
                         ["16GiB", "hugetlb", 8, 2, "trainer-compute"])
        self.assertEqual(scenario["cgroups"]["trainer-compute"]["limit"], 2)

    def test_without_a_machine_the_guest_gets_one_that_it_fits(self):
        text = domain("""<memory unit='TiB'>1</memory><vcpu cpuset='200-207'>8</vcpu>
            <numatune><memory nodeset='3'/></numatune><memoryBacking><hugepages/></memoryBacking>""")
        self.assertEqual(run(pinsim("import", "-", stdin=text).stdout)["jobs"]["g"]["status"], "ok")

    def test_what_the_machine_lacks_is_left_out_and_said(self):
        done = pinsim("import", SAMPLES / "hwloc.xml", SAMPLES / "libvirt.xml", "--format", "json")
        self.assertEqual(json.loads(done.stdout)["jobs"]["db-prod"]["cpus"], "1-2")
        self.assertIn("ignored: CPUs 4 of db-prod", done.stderr)


class Rules(unittest.TestCase):
    def expect(self, cases, *args):
        """Each text gives one job with these keys, of which None is one that is left out."""
        for text, keys in cases:
            with self.subTest(text):
                job = only_job(text, *args)
                self.assertEqual({key: job.get(key) for key in keys}, keys)

    def test_libvirt(self):
        bound = MEMORY + "<memoryBacking><hugepages/></memoryBacking><numatune><memory nodeset='1' %s/></numatune>"
        dimm = "<devices><memory model='%s'><target><size unit='G'>2</size></target></memory></devices>"
        self.expect([
            (domain(bound % ""), {"prealloc_cpus": "4-7,12-15", "prealloc_threads": 4}),
            (domain(bound % "mode='restrictive'"), {"prealloc_cpus": None}),
            (domain(bound % "" + "<cputune><emulatorpin cpuset='0-1'/></cputune>"), {"prealloc_cpus": None}),
            (domain(MEMORY + "<memoryBacking><allocation threads='3'/></memoryBacking>"), {"prealloc_threads": None}),
            (domain(MEMORY + "<memoryBacking><locked/></memoryBacking>"), {"prealloc_threads": 1}),
            (domain(MEMORY + "<memoryBacking><source type='memfd'/></memoryBacking>"), {"backing": "memfd"}),
            (domain(MEMORY + dimm % "dimm"), {"memory": "8GiB"}),
            (domain(MEMORY + dimm % "virtio-mem"), {"memory": "6GiB"}),
            (sample("virtio-mem.xml"), {"memory": "24GiB", "memlock_limit": "145GiB"}),
            (domain(MEMORY + "<devices><disk type='nvme'/><hostdev type='usb'/></devices>"), {"devices": 1}),
            (domain(MEMORY + "<q:commandline><q:arg value='-mem-prealloc'/></q:commandline>"),
             {"memory": "8GiB", "prealloc_threads": 4})], "lscpu.txt")

    def test_qemu(self):
        backend = "-object memory-backend-%s,id=m,size=8G%s -machine memory-backend=m "
        context = "-object thread-context,id=t,cpu-affinity=2-3,cpu-affinity=6 "
        self.expect([
            (QEMU + "-name a,,size=1 -smbios x,, y -device vfio-pci", {"memory": "8GiB", "devices": 1}),
            (QEMU + backend % ("ram", ",share=on"), {"pages": "4k", "backing": "memfd"}),
            (QEMU + backend % ("file", ",mem-path=/dev/shm/huge,share=on"), {"pages": "4k", "backing": "dev_shm"}),
            (QEMU + context + backend % ("ram", ",prealloc=on,prealloc-context=t"), {"prealloc_cpus": "2-3,6"}),
            (QEMU + "-object memory-backend-ram,id=v,size=64G -device virtio-mem-pci,memdev=v,requested-size=1G",
             {"memory": "9GiB"}),
            (QEMU + "-drive file=nvme://0000:01:00.0/1 -blockdev driver=nvme,device=2 -device nvme", {"devices": 2}),
            (QEMU + "-overcommit mem-lock=on", {"prealloc_threads": 1}),
            (QEMU + "-overcommit mem-lock=on-fault", {"prealloc_threads": None}),
            ("QEMU emulator version 6.2.0\n" + QEMU + backend % ("ram", ",prealloc=on"), {"prealloc_threads": 1}),
            ("root 7 1 " + QEMU + "-smbios product=PC (Q35, 2009) -device vfio-pci", {"devices": 1}),
            (f"root 7 sudo {QEMU}\nroot 8 {QEMU}\nme 9 grep qemu", {"memory": "8GiB"}),
            (sample("launcher.log"), {"memory": "24GiB", "devices": 1})])

    def test_wrappers(self):
        self.expect([
            ("taskset -c 0-3,8 " + QEMU, {"cpus": "0-3,8"}), ("sudo taskset f0 " + QEMU, {"cpus": "4-7"}),
            ("numactl -N 1 -m1 -- " + QEMU, {"cpus": "4-7,12-15", "numa": {"policy": "bind", "nodes": "1"}}),
            ("numactl --interleave=all " + QEMU, {"numa": {"policy": "interleave", "nodes": "0-1"}}),
            ("ulimit -l 1024\n" + QEMU, {"memlock_limit": "1MiB"}),
            ("systemd-run --scope -p CPUQuota=200% " + QEMU, {"cgroup": "run"}),
            ("docker run --name box --device /dev/kvm -m 9g image " + QEMU, {"cgroup": "box", "memory": "8GiB"}),
            (f"taskset 3 sh -c '{QEMU} -device vfio-pci'", {"cpus": "0-1", "devices": 1}),
            (sample("qemu.service"), {"memory": "16GiB", "cpus": "4-7", "memlock_limit": "17GiB"})], "lscpu.txt")

    def test_scripts_give_what_a_shell_would(self):
        self.expect([
            (sample("array.sh"), {"memory": "24GiB", "devices": 2, "cpus": "8-15"}),
            (sample("variables.sh"), {"memory": "48GiB", "prealloc_threads": 12, "devices": 2}),
            (sample("here-document.sh"), {"memory": "32GiB", "devices": 1}),
            (sample("branches.sh"), {"memory": "8GiB", "prealloc_threads": 6, "devices": 3}),
            (QEMU + "\\\n# -device vfio-pci \\\n -device vfio-pci", {"devices": 0}),
            (QEMU + "-hda ~/a.img # -device vfio-pci", {"devices": 0}),
            (f"# {QEMU} -m 1G\necho {QEMU} -m 2G\nunused() {{ {QEMU} -m 3G; }}\n{QEMU}", {"memory": "8GiB"}),
            ('O="-m 2G\n  -device vfio-pci"\nqemu-kvm $O -smp $(nproc) -hda $DISK "$@"', {"devices": 1}),
            ("H=1\nif [ $H -eq 0 ]; then M=1; elif [ $H = 1 ]; then M=2; else M=3; fi\nqemu-kvm -m ${M}G",
             {"memory": "2GiB"}),
            ("K=b\ncase $K in a) M=1;; b|c) M=2;; *) M=3;; esac\nqemu-kvm -m ${M}G", {"memory": "2GiB"}),
            (f'case "$1" in\nstart) M=2G; {QEMU} -m $M;;\nstop) kill 1;;\nesac', {"memory": "2GiB"}),
            ('D=(1 2)\nfor d in "${D[@]}"; do A+=(-device "vfio-pci,host=$d"); done\n' + QEMU + '"${A[@]}"',
             {"devices": 2}),
            ('G=2G\nset -- x -m `expr ${G%G} \\* 1024`\nshift\nqemu-kvm "$@"', {"memory": "2GiB"}),
            (f'start() {{ {QEMU}; }}\nstop() {{ kill 1; }}\n"$@"', {"memory": "8GiB"}),
            ("qemu-kvm -m ${1:-2G} ${GPU:+-device vfio-pci}", {"memory": "2GiB", "devices": 0})])

    def test_what_a_script_leaves_open_is_named(self):
        for text, cause in [
                ("qemu-kvm -m $(free -m)", "$(free)"), (QEMU + "$EXTRA", "$EXTRA"), (QEMU + "-device $CARD", "$CARD"),
                ("qemu-kvm -m $((GB * 1024))", "$GB"), ("qemu-kvm -m 1G -smp $N -mem-prealloc", "$N"),
                ("taskset -c $CPUS " + QEMU, "$CPUS"),
                ("M=1G\nif grep -q x y; then M=2G; fi\nqemu-kvm -m $M", "$M depends on a condition"),
                ('[ -e /dev/vfio ] && O="-device vfio-pci"\n' + QEMU + "$O", "$O depends on a condition"),
                (f"if [ -e x ]; then {QEMU}; else {QEMU} -m 1G; fi", "which guests start"),
                ("f() { f; }\nf", "nests more than"), ("A=x\n" + "A=$A$A\n" * 60, "expand to more")]:
            with self.subTest(text):
                self.assertIn(cause, refusal(text))

    def test_a_file_of_variables_counts_where_it_is_read(self):
        for user in ". /etc/default/g\nqemu-kvm -m $RAM", "[Service]\nEnvironmentFile=g\nExecStart=qemu-kvm -m ${RAM}":
            (job,) = imported_files({"user": user, "g": "# sizes\nRAM=3G"})["jobs"].values()
            self.assertEqual(job["memory"], "3GiB")

    def test_nothing_is_run(self):
        with tempfile.TemporaryDirectory() as folder:
            imported(text=f"touch {folder}/a; X=$(touch {folder}/b)`touch {folder}/c`\n{QEMU} > {folder}/d")
            self.assertEqual(list(Path(folder).iterdir()), [])

    def test_proxmox(self):
        self.expect([
            (sample("proxmox.conf"), {"pages": "gigantic", "prealloc_threads": 12, "devices": 2, "cpus": "0-15"}),
            ("cores: 2\nmemory: current=4096\nhostpci0: 01:00.0;01:00.1\nmachine: q35,viommu=intel",
             {"memory": "4GiB", "pages": "thp", "prealloc_threads": None, "devices": 2, "viommu": True}),
            ("cores: 8\nvcpus: 3\nmemory: 1026\nhugepages: any\nargs: -device vfio-pci,host=1",
             {"pages": "hugetlb", "prealloc_threads": 3, "devices": 1})])

    def test_cloud_hypervisor(self):
        self.expect([
            (sample("cloud-hypervisor.txt"), {"pages": "gigantic", "prealloc_threads": 16, "devices": 2}),
            (sample("cloud-hypervisor.json"), {"memory": "12GiB", "pages": "4k", "devices": 1}),
            ("cloud-hypervisor --kernel k --memory size=12G,prefault=on,thp=off",
             {"prealloc_threads": 3, "pages": "4k"}),
            ("cloud-hypervisor v30.0\ncloud-hypervisor --memory=size=64G,prefault=on",
             {"vmm": "cloud-hypervisor-30", "prealloc_threads": 1})])

    def test_kubevirt(self):
        dedicated = "memory: {guest: 6Gi, hugepages: {pageSize: 2Mi}}, cpu: {dedicatedCpuPlacement: true, %s}"
        zones = only_job(vmi(dedicated % "cores: 12, numa: {guestMappingPassthrough: {}}"), "lscpu.txt")["zones"]
        self.assertEqual([(zone["memory"], zone["numa"]["nodes"]) for zone in zones], [("3GiB", "0"), ("3GiB", "1")])
        self.assertTrue(only_job(vmi(dedicated % "cores: 4, isolateEmulatorThread: true"))["cpus"].isdigit())
        groups = imported("--weights", "shares", text=vmi("memory: {guest: 1Gi}, cpu: {cores: 8}"))["cgroups"]
        self.assertEqual(groups["v-compute"], {"parent": "v", "shares": 819})
        self.expect([(documents(
            "kind: VirtualMachineClusterInstancetype\nmetadata: {name: t}\nspec: {memory: {guest: 2Gi}, gpus: [{}]}",
            "kind: VirtualMachine\nspec: {instancetype: {name: t}, template: {spec: {domain: {devices: {}}}}}"),
            {"memory": "2GiB", "devices": 1})])

    def test_kata_runs_in_the_pod_and_its_containers_in_the_guest(self):
        kata = pod({"limits": {"cpu": 2}}, {"limits": {"cpu": 1}}, runtimeClassName="kata", overhead={"cpu": "250m"})
        scenario = imported("qemu.txt", text=kata)
        self.assertEqual([job["cgroup"] for job in scenario["jobs"].values()], ["p"])
        self.assertEqual(scenario["cgroups"]["p"]["limit"], 3.25)

    def test_a_domain_and_its_log_are_one_guest(self):
        described = domain("<memory unit='G'>24</memory><devices><hostdev type='pci'/></devices>")
        self.assertEqual(len(imported("qemu.txt", text=described.replace(">g<", ">gpu<"))["jobs"]), 1)

    def test_what_is_not_modelled_is_listed(self):
        for text, remark in [(domain(MEMORY + "<launchSecurity type='sev'/>"), "encrypted"),
                             (QEMU + "-object tdx-guest,id=t", "encrypted"),
                             (domain(MEMORY + "<devices><hostdev type='mdev'/></devices>"), "mediated"),
                             (QEMU + "-device vfio-pci,sysfsdev=/sys/bus/mdev/devices/x", "mediated"),
                             (". ./settings\n" + QEMU, "./settings"), ("nice " + QEMU, "nice before")]:
            self.assertIn(remark, said(text))
