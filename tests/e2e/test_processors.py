"""While a native sandbox starts, its init is kept off the launcher's processor."""

from support import on
from support.probing import inside

PROBE = "grep Cpus_allowed_list /proc/self/status"


@on("native", verbs=("run", "exec"))
def test_the_command_may_use_the_callers_processors(box):
    allowed = box.host("sh", "-c", PROBE).ok().out.strip()
    inside(box, prints={PROBE: allowed})
