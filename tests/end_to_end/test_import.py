"""`pinsim import`: hosts, files as people save them, and bad input."""

import os
import tempfile
import unittest
from pathlib import Path

from harness import pinsim, run
from importing import SAMPLES, domain, imported, pod, refusal, sample


def lscpu(cpus, threads, cores, *nodes, more=""):
    lists = "".join(f"NUMA node{node} CPU(s): {listed}\n" for node, listed in enumerate(nodes))
    return (f"CPU(s): {cpus}\nThread(s) per core: {threads}\nCore(s) per socket: {cores}\nSocket(s): 1\n"
            f"{lists}{more}")


class Machines(unittest.TestCase):
    def cores(self, text):
        return [node["cores"] for node in imported(text=text)["machine"]["layout"]]

    def test_a_regular_machine_is_its_counts_and_nothing_else(self):
        self.assertEqual(imported("lscpu.txt"), {"machine": {
            "description": "Example 4-Core Processor", "nodes": 2, "cores_per_node": 4, "threads_per_core": 2,
            "llcs_per_node": 2, "memory_per_node": "256GiB"}})

    def test_sparse_nodes_strides_and_offline_cpus_survive(self):
        self.assertEqual(imported("lscpu.json")["machine"]["layout"], [
            {"node": 0, "cores": ["0,4", "2,6"]}, {"node": 2, "cores": ["1,5"]}, {"node": 5, "cores": []}])

    def test_siblings_are_neighbours_where_x86_numbering_cannot_hold(self):
        self.assertEqual(self.cores(lscpu(8, 2, 4, "0-3", "4-7")), [["0-1", "2-3"], ["4-5", "6-7"]])
        self.assertEqual(self.cores(lscpu(8, 4, 2, "0-7", more="Architecture: ppc64le")), [["0-3", "4-7"]])
        self.assertEqual(self.cores(lscpu(6, 2, 4, "0-5")), [["0-1", "2-3", 4, 5]])

    def test_the_table_of_cpus_is_exact(self):
        (node,) = imported("lscpu-e.txt")["machine"]["layout"]
        self.assertEqual((node["cores"], node["llcs"]), (["0-1", 2], ["0-1", 2]))
        parsable = "# CPU,Core,Socket,Node,,L1d,L1i,L2,L3\n0,0,0,0,,0,0,0,0\n1,0,0,0,,0,0,0,0\n2,1,0,0,,1,1,1,1\n"
        self.assertEqual(imported(text=parsable), imported("lscpu-e.txt"))

    def test_lscpu_and_numactl_make_a_whole_machine(self):
        machine = imported("lscpu.txt", "numactl.txt")["machine"]
        self.assertEqual([(node["node"], node["memory"], len(node["cores"])) for node in machine["layout"]],
                         [(0, "65000MiB", 4), (1, "0", 4), (4, "128GiB", 0)])
        self.assertEqual(machine["distances"], [[10, 32, 50], [32, 10, 60], [50, 60, 10]])
        self.assertEqual(imported("numactl.txt", "lscpu.txt")["machine"], machine)
        session = f"me@h:~$ lscpu\n{sample('lscpu.txt')}me@h:~$ numactl -H\n{sample('numactl.txt')}me@h:~$ "
        self.assertEqual(imported(text=session)["machine"], machine)

    def test_hwloc_gives_cpus_to_the_node_that_linux_does(self):
        for version in "2.0", "3.0":
            machine = imported(text=sample("hwloc.xml").replace('"2.0"', f'"{version}"'))["machine"]
            self.assertEqual(machine["layout"], [{"node": 0, "memory": "8GiB", "cores": ["0,2"]},
                                                 {"node": 2, "memory": "16GiB", "cores": ["1,3"]},
                                                 {"node": 3, "memory": "1GiB", "cores": []}])
            self.assertEqual(machine["distances"], [[10, 20, 40], [20, 10, 30], [40, 30, 10]])
        self.assertIn("only CPUs 0,2 were allowed", pinsim("import", SAMPLES / "hwloc.xml").stdout)

    def test_the_catalogue_gives_the_speeds_and_the_files_the_shape(self):
        machine = imported("lscpu-german.txt")["machine"]
        self.assertEqual([machine[key] for key in ("cpu", "nodes", "nodes_per_socket", "cores_per_node")],
                         ["AMD EPYC 7443 24-Core Processor", 4, 2, 12])
        hidden = lscpu(8, 1, 8, "0-7", more="Model name: Some CPU\nCPU family: 6\nModel: 106\nStepping: 6")
        self.assertEqual(imported(text=hidden)["machine"]["cpu"], "ice-lake")
        uncounted = lscpu(64, 1, 64, "0-63", more="Model name: AMD EPYC 7763 64-Core Processor\nL3 cache: 32768K")
        self.assertEqual(imported(text=uncounted)["machine"]["llcs_per_node"], 8)

    def test_lscpu_in_any_language_and_of_any_age(self):
        french = ("Architecture : x86_64\nBoutisme : Little Endian\nProcesseur(s) : 16\nEn ligne : 0-15\n"
                  "Thread(s) par cœur : 2\nCœur(s) par socket : 4\nSocket(s) : 2\nNœud(s) NUMA : 2\nFamille : 6\n"
                  "Nœud NUMA 0 de processeur(s) : 0-3,8-11\nNœud NUMA 1 de processeur(s) : 4-7,12-15\n")
        chinese = ("架构： x86_64\nCPU: 8\n在线 CPU 列表： 0-7\n厂商 ID： AuthenticAMD\nCPU 系列： 25\n型号： 1\n"
                   "每个核的线程数： 2\n每个座的核数： 4\n座： 1\n步进： 1\nNUMA 节点： 1\nNUMA 节点0 CPU： 0-7\n")
        arm = ("Architecture: aarch64\nCPU(s): 4\nOn-line CPU(s) list: 0-3\nModel name: Neoverse-N1\n"
               "Thread(s) per core: 1\nCore(s) per cluster: 4\nSocket(s): -\nCluster(s): 1\n")
        restarting = "# CPU,Core,Socket,Node,,L1d,L1i,L2\n0,0,0,,,0,0,0\n1,0,0,,,1,1,0\n"
        cpuinfo = "".join(f"processor\t: {cpu}\nphysical id\t: {cpu % 2}\ncore id\t\t: 0\n\n" for cpu in range(4))
        for text, shape in (french, [2, 4, 2]), (chinese, [1, 4, 2]), (arm, [1, 4, 1]), (restarting, [1, 2, 1]), (
                cpuinfo, [2, 1, 2]):
            with self.subTest(text[:20]):
                machine = imported(text=text)["machine"]
                self.assertEqual([machine[key] for key in ("nodes", "cores_per_node", "threads_per_core")], shape)

    def test_a_session_tells_how_the_host_is_set_up(self):
        command = "qemu-kvm -m 8G -mem-prealloc -device vfio-pci,host=0000:41:00.0 -mem-path "
        scenario = imported("lscpu.txt", "host.txt", text=command + "/dev/hugepages")
        self.assertEqual(scenario["kernel"], {"base": "6.8.0-51-generic", "thp": "never"})
        self.assertEqual([scenario["machine"][key] for key in ("memory_per_node", "gigantic_pool", "dev_shm")],
                         ["64GiB", "32GiB", "63GiB"])
        job = scenario["jobs"]["guest"]
        self.assertEqual([job["vmm"], job["pages"], job["bar_memory"]], ["qemu-8.2", "gigantic", "65552MiB"])
        self.assertEqual(imported("host.txt", text=command + "/mnt/small/g")["jobs"]["guest"]["pages"], "hugetlb")

    def test_the_kernel_is_the_one_named_or_an_assumed_one(self):
        for text, kernel in [("5.14.0-427.13.1.el9_4.x86_64", "5.14.0-427.13.1.el9_4.x86_64"),
                             ("Linux version 6.1.0-18-amd64 (gcc 12)", "6.1.0-18-amd64"),
                             ('VERSION_ID="22.04"\nID=ubuntu', "ubuntu-22.04")]:
            self.assertEqual(imported("qemu.txt", text=text)["kernel"], kernel)
        scenario = imported("qemu.txt")
        self.assertIn(f"The kernel is {scenario['kernel']}, a current long-term", " ".join(scenario["assumptions"]))

    def test_this_host_serves_as_a_machine_file(self):
        with tempfile.TemporaryDirectory() as folder:
            pinsim("import", "--host", "-o", f"{folder}/host.yaml")
            result = run({"machine": f"{folder}/host.yaml", "jobs": {"j": {"type": "cpu", "work": "1ms"}}})
        self.assertEqual(result["topology"]["cpus"], os.cpu_count())


class Together(unittest.TestCase):
    def test_everything_combines_into_a_scenario_that_runs(self):
        names = "lscpu.txt", "libvirt.xml", "qemu.txt", "kubevirt.yaml", "deployment.yaml"
        text = pinsim("import", *(SAMPLES / name for name in names), "--set", "seed=7").stdout
        for said in "# Assumed:", "# Ignored:", "<quota>", "every Service", "the backend 'shm'", "scsi":
            self.assertIn(said, text)
        result = run(text)
        self.assertEqual(result["scenario"]["seed"], 7)
        self.assertEqual({name: job["status"] for name, job in result["jobs"].items()},
                         dict.fromkeys(["db-prod", "gpu", "trainer", "web-app", "web-proxy"], "ok"))

    def test_a_limit_alone_shows_what_it_allows_and_says_so(self):
        scenario = pinsim("import", "-", stdin=pod({"limits": {"cpu": "500m"}})).stdout
        for period in "100ms", "20ms":
            stat = run(scenario, "--set", f"cgroups.p.period={period}", "--set", f"cgroups.p-c0.period={period}")
            self.assertAlmostEqual(stat["cgroups"]["p"]["usage_usec"], 5e6, delta=1e5)
        done = pinsim("run", "-", stdin=scenario)
        self.assertIn("jobs are placeholders", done.stdout + done.stderr)

    def test_files_as_people_save_them(self):
        savings = {"CRLF": lambda text: text.replace("\n", "\r\n"),
                   "byte-order mark": lambda text: "\ufeff" + text,
                   "prompts": lambda text: f"[me@h ~]$ cat it\n{text}[me@h ~]$ ",
                   "root's prompt": lambda text: f"# cat it\n{text}",
                   "fenced": lambda text: f"```\n{text}```\n",
                   "double-spaced": lambda text: text.replace("\n", " \n\n"),
                   "no-break spaces": lambda text: text.replace("  ", "\u00a0 ")}
        for path in SAMPLES.iterdir():
            clean = imported(text=path.read_text())
            for name, save in savings.items():
                with self.subTest(f"{path.name}, {name}"):
                    self.assertEqual(imported(text=save(path.read_text())), clean)

    def test_a_name_cannot_write_keys(self):
        text = domain("<memory>1048576</memory>").replace(">g<", ">x&#10;seed: 9<")
        result = run(pinsim("import", "-", stdin=text).stdout)
        self.assertEqual((result["scenario"]["seed"], list(result["jobs"])), (1, ["x-seed--9"]))


class BadInput(unittest.TestCase):
    def test_the_cause_is_named(self):
        for text, cause in [
                ("", "it is empty"), ("hello", "none of what import reads"),
                ("CPU(s): 4".encode("utf-16-le").decode(), "not UTF-8"),
                (sample("lscpu.txt").split("  NUMA node1")[0], ":16: NUMA node(s): 2 nodes are counted"),
                (sample("lscpu.txt") * 2, "there are several"),
                (lscpu(4, 1, 4, "0-2", "2-3"), "CPU 2 is in two nodes"), (lscpu(4, 1, 4, "0-2"), "CPU 3 is in no"),
                (lscpu(10**6, 1, 4), "from 1 to 8192"),
                (sample("numactl.txt").replace("65000 MB", "65,000 MB"), ":3: node 0 size"),
                (sample("libvirt.xml")[:300], "cut short"), ("<?xml version='1.0'?><network/>", "<network>"),
                (domain(""), "no <memory>"), (domain("<memory unit='Gi'>2</memory>"), "no unit 'Gi'"),
                (sample("hwloc.xml").replace('complete_nodeset="0x0000000d"', ""), "Export version 2"),
                ("<topology>" + "<object cpuset='1'>" * 999 + "</object>" * 999 + "</topology>", "nest more"),
                ("qemu-kvm -m $MEM", "$MEM cannot be known"), ("qemu-kvm -m 4GB", "'4GB' is not a size"),
                ("qemu-kvm -smp 2 -m", "value is missing"), ("qemu-kvm -m 9E", "sizes end at"),
                ("qemu-kvm -m 4G -numa node,memdev=x", "no memory backend"),
                ("qemu-kvm -m 4G -drive\nfile=a -device vfio-pci", ":2: -device: this is in no QEMU command"),
                (pod({"limits": {"memory": "16GB"}}), "not a Kubernetes quantity"),
                (pod({"limits": {"cpu": "500M"}}), "a small m"),
                (pod({"limits": {"cpu": 1}, "requests": {"cpu": 2}}), "above the limit"),
                ("kind: Service", "no machine, guest or limit"), ("\n" * 200_000, "100000 lines"),
                ("x" * 2**24, "the limit is 8 MiB"), ("nr_periods 4\nnr_throttled 1", "do not give the limit"),
                ("qemu-kvm: -device vfio-pci,host=1: VFIO_MAP_DMA failed", "QEMU's error messages"),
                ("kind: Pod\nspec:\n  {{- toYaml .Values.pod }}", "helm template"),
                ("apiVersion: v1 kind: Pod spec: containers: - name: a", "lost the indentation"),
                ("kind: VirtualMachine\nspec: {instancetype: {name: u1.big}, template: {spec: {domain: {}}}}",
                 "instancetype 'u1.big'"),
                ("docker run --cpus 1 --cpu-quota 5000 web", "not both"),
                ("services: {a: {cpus: '${N}'}}", "$N cannot be known"),
                ("[Service]\nCPUQuota=2.5", "not a percentage")]:
            with self.subTest(cause):
                self.assertIn(cause, refusal(text))

    def test_two_machines_do_not_combine(self):
        self.assertIn("not the machine of", refusal(sample("numactl.txt"), SAMPLES / "hwloc.xml"))

    def test_no_file_is_lost(self):
        with tempfile.TemporaryDirectory() as folder:
            kept = Path(folder, "kept.txt")
            kept.write_text(sample("lscpu.txt"))
            refusal("hello", "-o", kept)
            pinsim("import", kept, "-o", kept, status=2)
            self.assertIn("cpu.max", pinsim("import", folder, status=2).stderr)
            self.assertEqual(kept.read_text(), sample("lscpu.txt"))
