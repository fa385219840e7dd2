#include "confine/extras.h"

#include "util/mount_table.h"
#include "util/path.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

static const char usual_points[] = "/ /proc /dev /dev/pts /dev/mqueue /etc/hostname /etc/hosts "
                                   "/etc/resolv.conf /run/.containerenv";
static const char usual_devices[] = ". .. console core fd full mqueue null ptmx pts random shm "
                                    "stderr stdin stdout tty urandom zero";
/* gVisor emulates these. */
static const char emulated_devices[] = "char fuse net";

struct allowed {
    struct strings points; /* sorted */
    struct strings devices;
};

static int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Engines cover parts of /proc and /sys, each version other ones: with the part itself, read-only,
 * with a tmpfs or with /dev/null. What counts is the mount on top. */
static bool is_harmless(const struct mount_table_entry *mount)
{
    struct statvfs system;
    struct stat status;
    return text_equal(mount->type, "tmpfs") ||
           (statvfs(mount->point, &system) == 0 && system.f_flag & ST_RDONLY) ||
           (stat(mount->point, &status) == 0 && S_ISCHR(status.st_mode));
}

static bool is_listed(const struct allowed *allowed, const char *path)
{
    return bsearch(&path, allowed->points.items, allowed->points.count, sizeof path, compare);
}

static bool check_mount(const struct allowed *allowed, const struct mount_table_entry *mount,
                        struct error *error)
{
    const char *path = mount->point;
    if (is_listed(allowed, path) || strings_contain(&allowed->devices, path_below(path, "/dev")))
        return true;
    if (path_within(path, "/proc") || path_within(path, "/sys"))
        return is_harmless(mount) || error_set(error, "made %s writable", path);
    return error_set(error, "mounted %s", path);
}

/* A grant under /dev brings the folder that leads to it. */
static bool leads_to_a_point(const struct allowed *allowed, const char *path)
{
    EACH (point, &allowed->points)
        if (path_within(*point, path))
            return true;
    return false;
}

static bool check_devices(struct arena *arena, const struct allowed *allowed, struct error *error)
{
    DIR *listing = opendir("/dev");
    if (!listing)
        return error_set(error, "closed /dev");
    bool usual = true;
    for (const struct dirent *entry; usual && (entry = readdir(listing));) {
        const char *path = path_join(arena, "/dev", entry->d_name);
        usual = strings_contain(&allowed->devices, entry->d_name) ||
                leads_to_a_point(allowed, path) || error_set(error, "added the device %s", path);
    }
    closedir(listing);
    return usual;
}

bool extras_check(const struct strings *points, bool is_gvisor, const char *source,
                  struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *devices =
        arena_format(&arena, "%s %s", usual_devices, is_gvisor ? emulated_devices : "");
    struct allowed allowed = {text_split(&arena, usual_points, " "),
                              text_split(&arena, devices, " ")};
    EACH (point, points)
        strings_add(&arena, &allowed.points, *point);
    qsort(allowed.points.items, allowed.points.count, sizeof(char *), compare);
    struct mount_table table;
    if (!mount_table_read(&arena, &table, error))
        return false;
    bool as_planned = check_devices(&arena, &allowed, error);
    EACH (mount, &table)
        as_planned = as_planned && check_mount(&allowed, mount, error);
    if (as_planned)
        return true;
    struct error deed = *error;
    return error_set(error,
                     "the engine has %s, which the plan does not allow; take that out of %s, or "
                     "use --backend native",
                     deed.text, source);
}
