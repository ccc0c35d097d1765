"""Machines from data sheets and kernels from their names, against the published facts."""

import csv
import json
import math
import unittest

from guests import host
from harness import ROOT, FolderTest, pinsim, run, sweep

LOAD = {"jobs": {"load": {"type": "cpu", "work": "1ms"}}}


def machine(**keys):
    return run({"machine": keys, **LOAD})["scenario"]["machine"]


def kernel(name):
    return json.loads(pinsim("show", "kernel", name, "--format", "json").stdout)


def refusal(**top):
    return pinsim("run", "-", stdin={**top, **LOAD}, status=2).stderr


def gb_per_s(text):
    return float(text.removesuffix("GB/s"))


class DataSheets(unittest.TestCase):
    def test_four_sapphire_rapids(self):
        found = machine(cpu="Xeon Platinum 8490H", sockets=4, memory="8TiB")
        self.assertEqual([found[key] for key in ("nodes", "cores_per_node", "threads_per_core", "memory_per_node")],
                         [4, 60, 2, "2TiB"])
        rates = found["bandwidth"]
        with open(ROOT / "configs/catalogue/families.csv") as file:
            share = next(float(row["node_share"]) for row in csv.DictReader(file) if row["family"] == "sapphire-rapids")
        self.assertAlmostEqual(gb_per_s(rates["node"]), share * 8 * 4.8 * 8, delta=0.05)  # eight channels of DDR5-4800
        self.assertAlmostEqual(gb_per_s(rates["link"]), 0.9 * 16)  # one link of 16 GT/s
        self.assertIsNone(rates["machine"])

    def test_names_as_people_and_lscpu_write_them(self):
        for names, cores in [(["Intel(R) Xeon(R) CPU E5-2690 v4 @ 2.60GHz", "e5-2690v4", "Xeon E5 2690 V4"], 14),
                             (["AMD EPYC 7763 64-Core Processor", "epyc 7763", "7763"], 64),
                             (["Intel(R) Xeon(R) CPU E5-2665 0 @ 2.40GHz", "E5-2665"], 8),
                             (["Intel(R) Xeon(R) Silver 4210R CPU @ 2.40GHz"], 10),
                             (["INTEL(R) XEON(R) GOLD 6548Y+", "Intel® Xeon® 6548Y+"], 32)]:
            for name in names:
                with self.subTest(name):
                    found = machine(cpu=name)
                    self.assertEqual((found["cores_per_node"], found["caution"]), (cores, None))

    def test_a_p_model_has_one_socket(self):
        self.assertEqual(machine(cpu="EPYC 7713P")["nodes"], 1)

    def test_splitting_a_socket_splits_its_dies_and_channels_but_not_its_link(self):
        whole, split = (machine(cpu="EPYC 7742", sockets=2, nodes_per_socket=count) for count in (1, 4))
        self.assertEqual([(each["nodes"], each["llcs_per_node"]) for each in (whole, split)], [(2, 16), (8, 4)])
        self.assertAlmostEqual(gb_per_s(whole["bandwidth"]["node"]) / gb_per_s(split["bandwidth"]["node"]), 4, 2)
        self.assertEqual(split["distances"][0], [10, 12, 12, 12, 32, 32, 32, 32])

    def test_cores_that_do_not_divide_evenly_are_all_there(self):
        self.assertEqual(run({"machine": {"cpu": "Xeon 6980P", "sockets": 2}, **LOAD})["topology"],
                         {"cpus": 512, "numa_nodes": 6})

    def test_fewer_or_slower_dimms(self):
        full, sparse = machine(cpu="EPYC 9654"), machine(cpu="EPYC 9654", channels=6, dimm_speed=2400)
        self.assertAlmostEqual(gb_per_s(full["bandwidth"]["node"]) / gb_per_s(sparse["bandwidth"]["node"]), 4, 2)

    def test_an_unknown_model_has_its_family_and_a_warning(self):
        result = run({"machine": {"cpu": "AMD EPYC 7K83 28-Core Processor"}, **LOAD})
        self.assertEqual(result["scenario"]["machine"]["cores_per_node"], 28)
        self.assertRegex(result["warnings"][0], "7K83.*milan")

    def test_refusals(self):
        self.assertRegex(refusal(machine={"cpu": "skylaek"}), "machine.cpu: .*nearest are skylake")
        self.assertIn("needs the `cpu`", refusal(machine={"channels": 4}))
        self.assertIn("not both", refusal(machine={"memory": "1TiB", "memory_per_node": "1TiB"}))
        self.assertIn("leave `nodes` out", refusal(machine={"sockets": 4, "nodes": 2}))
        self.assertIn("larger than its memory", refusal(machine={"hugetlb_pool": "1TiB"}))

    def test_a_presets_fitted_values_do_not_outlive_its_processor(self):
        self.assertEqual(machine(base="xeon-8167m", cpu="EPYC 9654", memory="1TiB"),
                         machine(cpu="EPYC 9654", memory="1TiB"))

    def test_a_resolved_machine_resolves_to_itself(self):
        once = machine(cpu="Xeon 6980P", sockets=2, memory="3TiB")
        self.assertEqual(machine(**once), once)


class Kernels(FolderTest):
    def test_switches_change_at_their_versions(self):
        for switch, before, since in [("scheduler", "6.5.13", "6.6"), ("slices_expire", "4.19.83", "4.19.84"),
                                      ("slices_expire", "5.3.8", "5.4"), ("vfio_folios", "6.17", "6.18"),
                                      ("vfio_batch_pages", "5.9", "5.12"), ("clears_extents", "6.19", "7.0"),
                                      ("slices_expire", "3.10.0-1062.4.1.el7.x86_64", "3.10.0-1160.59.1.el7.x86_64")]:
            with self.subTest(switch, since=since):
                self.assertNotEqual(kernel(before)[switch], kernel(since)[switch])

    def test_the_default_is_5_14(self):
        self.assertEqual(run(LOAD)["scenario"]["kernel"] | {"description": None, "format": 1},
                         kernel("linux-5.14") | {"description": None})

    def test_distributions(self):
        for name, hz, thp in [("6.8.0-51-generic", 1000, "madvise"), ("Ubuntu 22.04", 250, "madvise"),
                              ("rocky-9.4", 1000, "always"), ("6.1.141-165.249.amzn2023.x86_64", 100, "madvise"),
                              ("6.12.63+deb13-amd64", 250, "always"), ("5.15.0-1057-azure", 250, "always")]:
            with self.subTest(name):
                found = kernel(name)
                self.assertEqual((found["hz"], found["thp"]), (hz, thp))
        self.assertEqual([kernel(name)["per_vma_locks"] for name in ("rhel-9.4", "rhel-9")], [False, True])

    def test_a_name_may_give_the_base_page(self):
        for name, page in [("6.8.0-1021-nvidia-64k", "64KiB"), ("5.14.0-427.el9.aarch64+64k", "64KiB"),
                           ("6.14.2-401.asahi.fc42.aarch64+16k", "16KiB"), ("6.8.0-64-generic", "4KiB")]:
            self.assertEqual(kernel(name)["base_page"], page, name)

    def test_what_is_no_kernel(self):
        self.assertIn("from Linux 3.10", refusal(kernel="linux-2.6.32"))
        self.assertIn("ended at 5.19", refusal(kernel="5.25"))
        self.assertIn("did you mean ubuntu-24.04", refusal(kernel="ubunto-24.04"))
        self.assertIn("newer than any", run({"kernel": "linux-9.1", **LOAD})["warnings"][0])


class Intervals(FolderTest):
    GUEST = {"jobs": {"guest": {"type": "vm_start", "memory": "2GiB", "cpus": "0-7"}}}
    SURE = dict.fromkeys(("thread", "node", "link", "step_time", "wake_ups"), 0)

    def with_doubt(self, **doubts):
        scenario = host(**self.GUEST)
        scenario["machine"]["uncertainty"] = self.SURE | doubts
        return scenario

    def test_an_interval_holds_nothing_impossible(self):
        jobs = {"guest": {"type": "vm_start", "memory": "2GiB"}, "spin": {"type": "cpu", "cgroup": "one"}}
        scenario = {"machine": "xeon-8167m", "duration": "5s", "cgroups": {"one": {}}, "jobs": jobs}
        interval = run(scenario, "--interval")["interval"]
        self.assertEqual(interval["jobs"]["spin"]["time_s"], [5, 5])
        self.assertEqual(interval["cgroups"]["one"]["mean_cpus"], [1, 1])
        self.assertEqual([node["used_bytes"] for node in interval["nodes"].values()], [[0, 2 << 30]] * 2)
        self.assertLess(*interval["jobs"]["guest"]["time_s"])

    def test_a_doubt_and_the_models_error_add_in_quadrature(self):
        result = run(self.with_doubt(thread=0.3, link=1), "--interval")
        reach = math.exp(1.2816 * math.hypot(0.3, 0.04))
        low, high = result["interval"]["jobs"]["guest"]["time_s"]
        self.assertAlmostEqual(low, 2 / reach, 3)
        self.assertAlmostEqual(high, 2 * reach, 3)
        self.assertEqual(result["interval"]["jobs"]["guest"]["locked_bytes"], [2 << 30, 2 << 30])
        self.assertRegex(" ".join(result["notes"]), "widened most by one thread's clearing speed; `pinsim measure`")

    def test_a_data_sheet_leaves_more_open_than_a_fitted_preset(self):
        def width(machine_keys):
            low, high = run({"machine": machine_keys, **self.GUEST},
                            "--interval")["interval"]["jobs"]["guest"]["time_s"]
            return high / low
        self.assertLess(width("xeon-8167m"), width({"cpu": "Xeon Platinum 8167M"}))

    def test_a_speedup_shares_its_doubts_with_its_baseline(self):
        scenario = self.with_doubt(thread=0.5) | {"sweep": {"jobs.guest.threads": [2]},
                                                  "baseline": {"jobs.guest.threads": 1}}
        [row] = sweep(scenario, "--interval")
        low, high = row["interval"]["jobs"]["guest"]["speedup"]
        self.assertAlmostEqual(high / low, math.exp(2 * 1.2816 * 0.04), 2)

    def test_find_can_ask_for_an_end_of_it(self):
        """With T threads the start takes 2 / T seconds, and may take 1.47 times as long."""
        found = self.pinsim("find", "-", "--interval", "--vary", "jobs.guest.threads=1,2,4", "--repeat", "1",
                            "--set", "jobs.guest.accounting=atomic", "--minimize", "jobs.guest.threads",
                            "--where", "interval.jobs.guest.time_s.high < 1200ms", "--format", "json",
                            stdin=self.with_doubt(thread=0.3))
        self.assertRegex(found.stdout, r'"jobs.guest.threads": ?4')

    def test_every_format_and_the_chart_have_it(self):
        scenario = self.with_doubt(thread=0.3) | {"sweep": {"jobs.guest.threads": [1, 2, 4]}}
        self.assertRegex(self.pinsim("run", "-", "--interval", stdin=scenario).stdout,
                         r"time +2 s \[1\.36 s, 2\.95 s\]")
        for name in ("out.csv", "out.json"):
            self.pinsim("sweep", "-", "--interval", "-o", name, stdin=scenario)
            self.assertIn("80 % prediction intervals", self.pinsim("plot", name, "-o", "-").stdout)
        self.assertIn("interval.jobs.guest.time_s.high", (self.folder / "out.csv").read_text())


if __name__ == "__main__":
    unittest.main()
