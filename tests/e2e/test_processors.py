"""A native start uses a second thread and both processors, and leaves no trace of that."""

from pathlib import Path

from support import on
from support.probing import inside, start_and_hold

PROBE = "grep Cpus_allowed_list /proc/self/status"


@on("native", verbs=("run", "exec"))
def test_the_command_may_use_the_callers_processors(box):
    inside(box, prints={PROBE: box.host("sh", "-c", PROBE).ok().out.strip()})


@on("native", users=["root"])
def test_no_thread_of_init_is_outside_the_filter(box):
    launcher, _ = start_and_hold(box)
    children = Path(f"/proc/{launcher.pid}/task/{launcher.pid}/children").read_text().split()
    (init,) = [pid for pid in children if "init" in Path(f"/proc/{pid}/comm").read_text()]
    (thread,) = Path(f"/proc/{init}/task").iterdir()
    status = (thread / "status").read_text()
    assert "Seccomp:\t2" in status and "CapPrm:\t0000000000000000" in status
