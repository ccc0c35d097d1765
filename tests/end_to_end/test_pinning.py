"""A guest's start: padata's rules, what pinning does to locked_vm, and what must hold in every run."""

import random
import unittest

from harness import pinsim, run, sweep

KIB, MIB, GIB = 1 << 10, 1 << 20, 1 << 30
BATCH = 2 * MIB


def guest(cgroups=None, machine="generic", **keys):
    job = {"type": "vm_start", **keys}
    return {"machine": machine, "cgroups": cgroups or {}, "jobs": {"guest": job}}


def started(**keys):
    return run(guest(**keys))["jobs"]["guest"]


def acquisitions(job, side):
    return job["locks"]["mmap_lock"][side]["acquisitions"]


def leaves(tree, path=""):
    for key, value in tree.items():
        yield from leaves(value, f"{path}{key}.") if isinstance(value, dict) else [(path + key, value)]


def random_guests(seed, count, **fixed):
    """Small guests with every kind of page, batch and accounting, as the cases of one sweep."""
    draw = random.Random(seed)
    cases = {}
    for index in range(count):
        pages = draw.choice(["4k", "thp", "hugetlb", "gigantic"])
        size = draw.randint(1, 4) * GIB if pages == "gigantic" else draw.randint(1, 1600) * BATCH
        keys = {"memory": f"{size}B", "pages": pages, "threads": draw.choice([1, 2, 5, 16]),
                "locked_vm_cache": draw.choice([0, 100, 4096, 65536]),
                "batch_pages": draw.choice([64, 512, 700]), "prealloc_threads": draw.choice([0, 0, 3]),
                "accounting": draw.choice(["per_run", "per_run", "upfront", "atomic"]),
                "cpus": draw.choice(["0-63", "0-3", "0,32"]), "cgroup": draw.choice(["free", "limited"]),
                "helpers": {"charge": draw.choice(["none", "chunk", "tick", "join"]),
                            "cap_by_affinity": draw.choice([True, False])},
                **{key: make(draw, size) for key, make in fixed.items()}}
        cases[f"case{index}"] = {f"jobs.guest.{key}": value for key, value in keys.items()}
    return {**guest({"free": {}, "limited": {"limit": 2.5}}, memory="1GiB"), "sweep": {"case": cases}}


def size_of(scenario, row):
    return int(scenario["sweep"]["case"][row["point"]["case"]]["jobs.guest.memory"].removesuffix("B"))


class Padata(unittest.TestCase):
    def assert_staffed(self, job, threads, cap):
        self.assertEqual((job["threads_used"], job["threads_capped_by"]), (threads, cap))

    def test_a_thread_needs_a_whole_min_chunk(self):
        self.assert_staffed(started(memory="382MiB", threads=16), 2, "size")
        self.assert_staffed(started(memory="384MiB", threads=16), 3, "size")

    def test_no_more_threads_than_cpus_in_the_affinity(self):
        self.assert_staffed(started(memory="2GiB", threads=16, cpus="0-4"), 5, "affinity")

    def test_no_more_threads_than_whole_cpus_of_quota(self):
        for limit, threads in ((0.5, 1), (3.99, 3), (4, 4)):
            job = started(memory="2GiB", threads=16, cgroup="vm", cgroups={"vm": {"limit": limit}})
            self.assert_staffed(job, threads, "quota")

    def test_a_parents_quota_is_not_seen(self):
        cgroups = {"slice": {"limit": 2}, "vm": {"parent": "slice"}}
        self.assert_staffed(started(memory="2GiB", threads=8, cgroup="vm", cgroups=cgroups), 8, "threads")

    def test_jobs_share_the_machines_cpus(self):
        scenario = guest(memory="2GiB", threads=5, machine={"nodes": 1, "cores_per_node": 4})
        scenario["jobs"]["late"] = {**scenario["jobs"]["guest"], "start": "1ms"}
        jobs = run(scenario)["jobs"]
        self.assert_staffed(jobs["guest"], 5, "threads")
        self.assert_staffed(jobs["late"], 8 - 5, "machine")

    def test_a_chunk_is_a_quarter_of_a_share_rounded_up_to_the_alignment(self):
        self.assertEqual(started(memory="12GiB", threads=3)["chunk_bytes"], 854 * MIB)  # 10240 / 12 = 853.3
        self.assertEqual(started(memory="2GiB", threads=16)["chunk_bytes"], 128 * MIB)

    def test_one_thread_takes_the_range_whole(self):
        self.assertEqual(started(memory="12GiB")["chunk_bytes"], 10 * GIB)


class Accounting(unittest.TestCase):
    def test_a_read_lock_for_each_batch_and_a_write_lock_for_each_run(self):
        machine = {"costs": {"small_page_run": 32}}
        for pages, run_bytes in (("4k", 128 * KIB), ("thp", BATCH), ("hugetlb", BATCH), ("gigantic", GIB)):
            job = started(memory="2GiB", pages=pages, machine=machine)
            self.assertEqual(acquisitions(job, "read"), 2 * GIB // BATCH, pages)
            self.assertEqual(acquisitions(job, "write"), 2 * GIB // run_bytes, pages)

    def test_the_cache_is_refilled_when_empty_and_starts_empty_in_each_chunk(self):
        self.assertEqual(acquisitions(started(memory="2GiB", locked_vm_cache=65536), "write"), 8)
        self.assertEqual(acquisitions(started(memory="2GiB", locked_vm_cache=65536, threads=16), "write"), 16)

    def test_the_other_ways_take_one_write_lock_or_none(self):
        self.assertEqual(acquisitions(started(memory="2GiB", threads=4, accounting="upfront"), "write"), 1)
        self.assertEqual(acquisitions(started(memory="2GiB", threads=4, accounting="atomic"), "write"), 0)

    def test_the_limit_may_be_met_but_not_passed(self):
        fits, fails = (started(memory="1GiB", memlock_limit=f"{GIB - less}B") for less in (0, 4096))
        self.assertEqual((fits["status"], fits["locked_bytes"]), ("ok", GIB))
        self.assertEqual((fails["status"], fails["locked_bytes"]), ("enomem", 0))

    def test_too_little_memory_is_a_result(self):
        job = started(memory="5GiB", threads=4, machine={"memory_per_node": "2GiB"})
        self.assertEqual((job["status"], job["locked_bytes"]), ("enomem", 0))

    def test_one_thread_takes_the_sum_of_its_steps(self):
        costs = {"fault": "1us", "gup_call": "2us", "walk_hugetlb": "10ns", "pin_page": "20ns",
                 "locked_vm_update": "4us", "iommu_map": "8us"}
        job = started(memory="2GiB", pages="hugetlb", machine={"bandwidth": {"thread": "4GB/s"}, "costs": costs})
        batch_s = BATCH / 4e9 + 15e-6 + 512 * 30e-9
        self.assertAlmostEqual(job["pin_s"], 1024 * batch_s, delta=1e-4)


class InEveryRun(unittest.TestCase):
    def test_every_page_is_pinned_and_mapped_once(self):
        scenario = random_guests(1, 60)
        for row in sweep(scenario):
            job, size = row["jobs"]["guest"], size_of(scenario, row)
            mapped = sum(job["iommu"][f"pages_{name}"] * each
                         for name, each in (("4k", 4 * KIB), ("2m", 2 * MIB), ("1g", GIB)))
            self.assertEqual((job["status"], job["locked_bytes"], mapped), ("ok", size, size), row["point"])

    def test_nothing_stays_locked_after_a_failure_anywhere(self):
        for row in sweep(random_guests(2, 60, fail_at=lambda draw, size: f"{draw.randrange(size)}B")):
            job = row["jobs"]["guest"]
            self.assertEqual((job["status"], job["locked_bytes"]), ("efault", 0), row["point"])

    def test_nothing_stays_locked_after_a_failure_in_any_chunk(self):
        offsets = ",".join(f"{chunk * 128 + 50}MiB" for chunk in range(32))
        rows = sweep(guest(memory="4GiB", threads=4, locked_vm_cache=4096), "--vary",
                     f"jobs.guest.fail_at={offsets}")
        ends = [(row["jobs"]["guest"]["status"], row["jobs"]["guest"]["locked_bytes"]) for row in rows]
        self.assertEqual(ends, [("efault", 0)] * 32)

    def test_the_breakdown_adds_up_to_the_time(self):
        scenario = random_guests(3, 40)
        scenario["jobs"]["rival"] = {"type": "cpu", "threads": 3, "cpus": "0-3", "work": "300ms"}
        for row in sweep(scenario):
            for job in row["jobs"].values():
                self.assertAlmostEqual(sum(part for _, part in leaves(job["breakdown"])), job["time_s"], 6)

    def test_shortcuts_change_no_answer(self):
        self.assert_same_without_shortcuts(random_guests(4, 40))

    def test_nor_do_they_where_each_batch_is_a_hugetlb_page_and_memory_or_time_runs_out(self):
        scenario = random_guests(5, 40, pages=lambda *_: "hugetlb", batch_pages=lambda *_: 512,
                                 signal_at=lambda draw, _: draw.choice(["1000s", f"{draw.randint(100, 700)}ms"]))
        scenario["machine"] = {"base": "generic", "memory_per_node": "1GiB"}
        statuses = {row["jobs"]["guest"]["status"] for row in sweep(scenario)}
        self.assertEqual(statuses, {"ok", "enomem", "eintr"})
        self.assert_same_without_shortcuts(scenario)

    def assert_same_without_shortcuts(self, scenario):
        for quick, slow in zip(sweep(scenario), sweep({**scenario, "shortcuts": False}), strict=True):
            for part in ("jobs", "cgroups"):
                for (name, one), (_, other) in zip(leaves(quick[part]), leaves(slow[part]), strict=True):
                    if isinstance(one, float):
                        self.assertAlmostEqual(one, other, 7, f"{quick['point']} {name}")
                    else:
                        self.assertEqual(one, other, f"{quick['point']} {name}")

    def test_a_run_repeats_byte_for_byte_and_another_seed_differs(self):
        def output(seed):
            scenario = {**guest(memory="8GiB", threads=16), "seed": seed}
            return pinsim("run", "-", "--format", "json", stdin=scenario).stdout

        self.assertEqual(output(7), output(7))
        self.assertNotEqual(output(7).partition('"topology"')[2], output(8).partition('"topology"')[2])


class PublishedShape(unittest.TestCase):
    def test_sixteen_threads_give_about_two_without_the_cache_and_over_ten_with_it(self):
        rows = sweep({**guest(machine="xeon-8167m", memory="128GiB", threads=16),
                      "baseline": {"jobs.guest.threads": 1, "jobs.guest.locked_vm_cache": 0}},
                     "--vary", "jobs.guest.locked_vm_cache=0,65536")
        bare, cached = (row["jobs"]["guest"] for row in rows)
        self.assertAlmostEqual(bare["pin_speedup"], 2, delta=0.5)
        self.assertEqual(bare["limited_by"], "mmap_lock")
        self.assertGreater(cached["pin_speedup"], 10)


if __name__ == "__main__":
    unittest.main()
