"""A container has the host's time zone, and UTF-8, whatever files its image lacks."""

import re
import subprocess
from pathlib import Path

from support import engines, images, on
from support.probing import inside

ZONES = Path("/usr/share/zoneinfo")
SUMMER, WINTER = 1783000000, 1798000000


def offset(moment):
    return f"date -d @{moment} +%z"


@on(but=engines.HOST_BACKENDS, users=["root"])
def test_the_zone_holds_in_an_image_without_tzdata(box):
    box.verb = "exec"
    berlin = {offset(SUMMER): "+0200", offset(WINTER): "+0100"}
    inside(box, env={"TZ": "Europe/Berlin"}, prints=berlin)
    inside(box, env={"TZ": f":{ZONES}/Asia/Tokyo"}, prints={offset(SUMMER): "+0900"})
    copy = box.write(box.root / "localtime", (ZONES / "Europe/Berlin").read_bytes())
    inside(box, env={"TZ": f":{copy}"}, prints=berlin)
    inside(box, env={"TZ": copy}, options=["-e", "TZ=UTC"], prints={offset(SUMMER): "+0000"})
    assert len(box.cli("ps", "--json").ok().json()) == 1


@on("docker", users=["root"])
def test_what_the_image_has_is_used_and_the_rest_replaced(box):
    """The machine is in Tokyo. The image has glibc, that zone, C.UTF-8 and one more locale."""
    root = box.mkdir(box.root / "image")
    linked = subprocess.check_output(["ldd", "/usr/bin/locale"], text=True)
    files = ["/usr/bin/locale", "/usr/lib/locale/C.utf8", ZONES / "Asia/Tokyo"]
    files += re.findall(r"(/\S+) \(", linked)
    box.host("tar", "-xf", images.busybox_tar(), "-C", root).ok()
    box.host("cp", "-RL", "--parents", *files, root).ok()
    named = box.link(box.root / "xx_YY.utf8", "/usr/lib/locale/C.utf8")
    box.host("localedef", f"--prefix={root}", "--add-to-archive", named).ok()
    box.host("tar", "-cf", box.root / "image.tar", "-C", root, ".").ok()
    box.image = images.new_name()
    box.engine("import", box.root / "image.tar", box.image).ok()
    script = "echo $TZ $LANG $LC_TIME $(date +%z) $(/usr/bin/locale charmap)"
    etc = box.mkdir(box.root / "etc")
    box.link(etc / "localtime", ZONES / "Asia/Tokyo")
    in_tokyo = ["unshare", "-m", "sh", "-ec", f'mount --bind {etc} /etc; exec "$@"', "-"]
    env = {"LANG": "ja_JP.UTF-8", "LC_TIME": "xx_YY.UTF-8"}
    try:
        result = box.host(*in_tokyo, *box.argv("sh", "-c", script), env=env).ok()
        assert (result.out, result.err) == ("Asia/Tokyo C.UTF-8 xx_YY.UTF-8 +0900 UTF-8\n", "")
        plain = ["run", "--rm", "--network=none", "-e", "LANG=ja_JP.UTF-8", box.image]
        assert box.engine(*plain, "sh", "-c", script).out.endswith("+0000 ANSI_X3.4-1968\n")
    finally:
        box.engine("rmi", "--force", box.image)
