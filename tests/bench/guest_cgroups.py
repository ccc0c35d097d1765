"""`pinsim measure` in each kind of cgroup of version 2, inside a guest: a host has only the one version.

It is skipped unless GUEST_IMAGE names an image from `./dev guest-kernel`. It needs cpio.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from measuring import PINSIM

# Work of six quotas, in a cgroup that has both a process and a child.
SCENARIO = {"machine": {"nodes": 1, "cores_per_node": 1, "threads_per_core": 1},
            "cgroups": {"a": {"quota": "5ms", "period": "50ms"}, "b": {"parent": "a", "weight": 200}},
            "jobs": {"outer": {"type": "cpu", "work": "15ms", "cgroup": "a"},
                     "inner": {"type": "cpu", "work": "15ms", "cgroup": "b"}}}
HOMES = {"the root": "",
         "an empty domain": "mkdir /cg/home; cd /cg/home; echo +cpu > cgroup.subtree_control",
         "a domain with processes": "echo $$ > cgroup.procs",
         "a threaded cgroup": "mkdir inner; cd inner; echo threaded > cgroup.type; echo $$ > cgroup.procs; "
                              "echo +cpu > cgroup.subtree_control"}
INIT = """export PATH=/bin
mkdir /proc /cg; mount -t proc proc /proc; mount -t cgroup2 none /cg; cd /cg; echo +cpu > cgroup.subtree_control
""" + "".join(f"""{steps}
echo @ {name}; pinsim measure /scenario --repeat 1 --format json --cgroup-parent $PWD; echo left: pinsim-*
""" for name, steps in HOMES.items()) + "echo @ the end, and time for the console to drain; sleep 1\n"


def make_initramfs(root):
    (root / "bin").mkdir(parents=True)
    for program in [PINSIM, *map(shutil.which, ("sh", "mkdir", "mount", "sleep"))]:
        shutil.copy(program, root / "bin")
        for library in re.findall(r"/\S+", subprocess.check_output(["ldd", program], text=True)):
            (root / library[1:]).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(library, root / library[1:])
    shutil.copytree(Path(PINSIM).parent / "share", root / "share")
    (root / "script").write_text(INIT)
    (root / "scenario").write_text(json.dumps(SCENARIO))
    subprocess.run("find . | cpio --quiet -o -H newc > ../initramfs", shell=True, cwd=root, check=True)
    return root.parent / "initramfs"


def main(image):
    with tempfile.TemporaryDirectory() as folder:
        console = subprocess.check_output(
            ["qemu-system-x86_64", *"-nodefaults -nic none -display none -serial stdio -no-reboot -m 512".split(),
             "-cpu", "Nehalem", "-icount", "shift=0,sleep=off", "-kernel", image,
             "-initrd", make_initramfs(Path(folder, "root")), "-append",
             "console=ttyS0 quiet panic=-1 reboot=t tsc=reliable tsc_early_khz=1000000 no_timer_check "
             "known_apic_timer mitigations=off rdinit=/bin/sh -- /script"],
            stdin=subprocess.DEVNULL, text=True, errors="replace", timeout=1200)
    status = 0
    for name in HOMES:
        text = console.partition(f"@ {name}\n")[2].partition("@ ")[0]
        figures = {row["metric"]: row["median"] for row in map(json.loads, re.findall(r"^\{.*", text, re.MULTILINE))}
        holds = figures.get("cgroups.a.nr_throttled", 0) >= 3 and "left: pinsim-*" in text
        print(f"in {name}: " + ("throttled, and cleaned up" if holds else f"FAILED\n{text or console}"))
        status |= not holds
    return status


if __name__ == "__main__":
    if "GUEST_IMAGE" in os.environ:
        sys.exit(main(os.environ["GUEST_IMAGE"]))
    print("skipped: set GUEST_IMAGE to an image from `./dev guest-kernel`")
