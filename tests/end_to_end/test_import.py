"""`pinsim import`: each format's own rules, files as people save them, and bad input."""

import json
import os
import tempfile
import unittest
from pathlib import Path

from harness import ROOT, pinsim, run

SAMPLES = ROOT / "tests/fuzz/seeds/import"  # which also seed the fuzzer


def sample(name):
    return (SAMPLES / name).read_text()


def imported(*args, text=None):
    """The scenario made of some samples or paths, and of `text` on standard input."""
    files = [SAMPLES / arg if (SAMPLES / arg).is_file() else arg for arg in args] + ["-"] * (text is not None)
    return json.loads(pinsim("import", *files, "--format", "json", stdin=text).stdout)


def only_job(text):
    (job,) = imported(text=text)["jobs"].values()
    return job


def refusal(text, *args):
    return pinsim("import", *args, "-", stdin=text, status=2).stderr


def domain(inside):
    return f"<domain><name>g</name>{inside}</domain>"


def pod(*containers, **spec):
    listed = [{"name": f"c{index}", "resources": each} for index, each in enumerate(containers)]
    return json.dumps({"kind": "Pod", "metadata": {"name": "p"}, "spec": {"containers": listed, **spec}})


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

    def test_this_host_serves_as_a_machine_file(self):
        with tempfile.TemporaryDirectory() as folder:
            pinsim("import", "--host", "-o", f"{folder}/host.yaml")
            result = run({"machine": f"{folder}/host.yaml", "jobs": {"j": {"type": "cpu", "work": "1ms"}}})
        self.assertEqual(result["topology"]["cpus"], os.cpu_count())


class Guests(unittest.TestCase):
    def test_libvirt(self):
        scenario = imported("libvirt.xml")
        self.assertEqual(scenario["cgroups"], {"db-prod": {"quota": "100ms", "period": "50ms"}})
        self.assertEqual(scenario["jobs"], {"db-prod": {
            "type": "vm_start", "memory": "32GiB", "numa": {"policy": "bind", "nodes": "0"}, "pages": "gigantic",
            "prealloc_threads": 16, "prealloc_method": "populate", "devices": 2, "viommu": True,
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
        self.assertEqual(job["zones"], [{"memory": "4GiB", "numa": {"policy": "interleave", "nodes": "0-1"}},
                                        {"memory": "2GiB", "numa": {"policy": "bind", "nodes": "1"}}])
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
                         ["16GiB", "hugetlb", 8, 2, "trainer"])
        self.assertEqual(scenario["cgroups"]["trainer"]["quota"], "200ms")

    def test_without_a_machine_the_guest_gets_one_that_it_fits(self):
        text = domain("""<memory unit='TiB'>1</memory><vcpu cpuset='200-207'>8</vcpu>
            <numatune><memory nodeset='3'/></numatune><memoryBacking><hugepages/></memoryBacking>""")
        self.assertEqual(run(pinsim("import", "-", stdin=text).stdout)["jobs"]["g"]["status"], "ok")

    def test_what_the_machine_lacks_is_left_out_and_said(self):
        done = pinsim("import", SAMPLES / "hwloc.xml", SAMPLES / "libvirt.xml", "--format", "json")
        self.assertEqual(json.loads(done.stdout)["jobs"]["db-prod"]["cpus"], "1-2")
        self.assertIn("ignored: CPUs 4 of db-prod", done.stderr)


class Limits(unittest.TestCase):
    def test_a_pod_sums_its_containers(self):
        groups = imported("deployment.yaml")["cgroups"]
        self.assertEqual({name: (group["quota"], group["shares"], group.get("parent"))
                          for name, group in groups.items()},
                         {"web": ("110.5ms", 517, None), "web-app": ("110ms", 512, "web"),
                          "web-proxy": ("1ms", 5, "web")})

    def test_a_pod_has_a_quota_only_if_every_container_has(self):
        groups = imported(text=pod({"limits": {"cpu": ".5"}}, {}))["cgroups"]
        self.assertEqual([group.get("quota") for group in groups.values()], [None, "50ms", None])
        self.assertEqual(groups["p-c1"]["shares"], 2)

    def test_an_init_container_raises_the_pod_and_a_sidecar_adds_to_it(self):
        init = {"name": "i", "resources": {"limits": {"cpu": 3}}}
        for container, quota in [(init, "300ms"), ({**init, "restartPolicy": "Always"}, "400ms")]:
            groups = imported(text=pod({"limits": {"cpu": 1}}, initContainers=[container]))["cgroups"]
            self.assertEqual(groups["p"]["quota"], quota)

    def test_each_runtime_has_its_own_weight_for_one_cpu(self):
        for rule, weight in ("old-runc", 39), ("runc", 100), ("systemd", 100):
            groups = imported("--weights", rule, text=pod({"requests": {"cpu": 1}}))["cgroups"]
            self.assertEqual(groups["p"]["weight"], weight)

    def test_both_versions_of_a_cgroup_with_the_limit_above_it(self):
        version_1 = {"a.slice/cpu.cfs_quota_us": "-1", "a.slice/cpu.shares": "2048",
                     "a.slice/vm/cpu.cfs_quota_us": "250000", "a.slice/vm/cpu.cfs_period_us": "50000",
                     "a.slice/vm/cpu.cfs_burst_us": "1000", "a.slice/vm/cpuset.cpus": "0-3",
                     "a.slice/vm/cpu.stat": "nr_periods 9\nnr_throttled 4\nthrottled_time 7000"}
        version_2 = {"a.slice/cpu.max": "max 100000", "a.slice/cpu.weight": "200",
                     "a.slice/vm/cpu.max": "250000 50000", "a.slice/vm/cpu.max.burst": "1000",
                     "a.slice/vm/cpuset.cpus": "0-3", "a.slice/vm/cpuset.mems": "",
                     "a.slice/vm/cpu.stat": "nr_periods 9\nnr_throttled 4\nthrottled_usec 7"}
        for files, above in (version_1, {"shares": 2048}), (version_2, {"weight": 200}):
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "a.slice/vm").mkdir(parents=True)
                for name, text in files.items():
                    Path(folder, name).write_text(text + "\n")
                scenario = imported(f"{folder}/a.slice/vm/", "qemu.txt")
                self.assertIn("nr_throttled 4, throttled_usec 7\n", pinsim("import", f"{folder}/a.slice").stdout)
            self.assertEqual(scenario["cgroups"], {"a-slice": above, "vm": {
                "parent": "a-slice", "quota": "250ms", "period": "50ms", "burst": "1ms", "cpus": "0-3"}})
            self.assertEqual([job["cgroup"] for job in scenario["jobs"].values()], ["vm"])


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

    def test_a_limit_alone_shows_its_throttling(self):
        stat = run(pinsim("import", "-", stdin=pod({"limits": {"cpu": "500m"}})).stdout)["cgroups"]["p"]
        self.assertAlmostEqual(stat["usage_usec"], 5e6, delta=1e5)

    def test_files_as_people_save_them(self):
        savings = {"CRLF": lambda text: text.replace("\n", "\r\n"),
                   "byte-order mark": lambda text: "\ufeff" + text,
                   "prompts": lambda text: f"[me@h ~]$ cat it\n{text}[me@h ~]$ ",
                   "root's prompt": lambda text: f"# cat it\n{text}",
                   "fenced": lambda text: f"```\n{text}```\n",
                   "double-spaced": lambda text: text.replace("\n", " \n\n"),
                   "no-break spaces": lambda text: text.replace("  ", "\u00a0 ")}
        for path in SAMPLES.iterdir():
            clean = imported(path.name)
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
                ("qemu-kvm -m $MEM", "variables are not expanded"), ("qemu-kvm -m 4GB", "not '4GB'"),
                ("qemu-kvm -smp 2 -m", "value is missing"), ("qemu-kvm -m 9E", "sizes end at"),
                ("qemu-kvm -m 4G -numa node,memdev=x", "no memory backend"),
                ("qemu-kvm -m 4G -drive\nfile=a -device vfio-pci", ":2: -device: this is in no QEMU command"),
                (pod({"limits": {"memory": "16GB"}}), "not a Kubernetes quantity"),
                (pod({"limits": {"cpu": "500M"}}), "a small m"),
                (pod({"limits": {"cpu": 1}, "requests": {"cpu": 2}}), "above the limit"),
                ("kind: Service", "no machine, guest or limit"), ("\n" * 200_000, "100000 lines"),
                ("x" * 2**21, "the limit is 1 MiB")]:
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
