#include "guest/confine/engine_check.h"

#include "base/mount_table.h"
#include "base/path.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { UNMAPPED_UID = 65534 };

static const char usual_points[] =
    "/ /dev /etc/hostname /etc/hosts /etc/localtime /etc/resolv.conf /run/.containerenv";
static const char usual_devices[] = ". .. console core fd full mqueue null ptmx pts random shm "
                                    "stderr stdin stdout tty urandom zero";
/* gVisor emulates these. */
static const char emulated_devices[] = "char fuse net";

struct allowed {
    struct arena *arena;
    struct strings points; /* sorted */
    bool is_resolved;
    struct strings devices;
    bool is_gvisor; /* whose /proc and /sys are its own */
    bool admits_nvidia;
};

static int compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void sort(struct strings *list)
{
    qsort(list->items, list->count, sizeof *list->items, compare);
}

static const char *resolve(struct arena *arena, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) ? arena_copy(arena, real) : path;
}

/* A link in the image moves a mount. Most images have none in the way, and are spared the search.
 */
static bool is_listed(struct allowed *allowed, const char *path)
{
    struct strings *points = &allowed->points;
    if (bsearch(&path, points->items, points->count, sizeof path, compare))
        return true;
    if (allowed->is_resolved)
        return false;
    allowed->is_resolved = true;
    for (size_t i = 0, count = points->count; i < count; i++)
        strings_add(allowed->arena, points, resolve(allowed->arena, points->items[i]));
    sort(points);
    return is_listed(allowed, path);
}

/* Engines cover parts of /proc and /sys, each version other ones: with the part itself, read-only,
 * with a tmpfs or with /dev/null. Rootless, they may show the host's /sys, whose owner is nobody
 * here. What counts is the mount on top. */
static bool is_harmless(const struct mount_table_entry *mount)
{
    struct statvfs system;
    struct stat status;
    if (statvfs(mount->point, &system) < 0 || stat(mount->point, &status) < 0)
        return errno == ENOENT || errno == EACCES;
    return system.f_flag & ST_RDONLY || text_equal(mount->type, "tmpfs") ||
           S_ISCHR(status.st_mode) ||
           (status.st_uid == UNMAPPED_UID && !text_starts_with(mount->type, "cgroup"));
}

static bool is_in_listed_tree(const struct allowed *allowed, const char *path)
{
    EACH (point, &allowed->points)
        if (text_ends_with(*point, "/") && (*point)[1] && text_starts_with(path, *point))
            return true;
    return false;
}

/* The engine's own mounts, made just now, come along with a grant that holds its folders. */
static bool shows_nothing(const struct mount_table_entry *mount)
{
    struct stat status;
    return text_equal(mount->type, "nsfs") || (lstat(mount->point, &status) < 0 && errno == ENOENT);
}

/* What NVIDIA's toolkit adds has its name, or is a GPU's node, or one read-only file of the
 * system's, such as libcuda.so. */
static bool is_of_nvidia(const struct allowed *allowed, const char *path)
{
    struct statvfs system;
    struct stat status;
    if (!allowed->admits_nvidia)
        return false;
    return strstr(path, "/nvidia") || path_within(path, "/dev/dri") ||
           ((path_within(path, "/usr") || text_starts_with(path, "/lib") ||
             path_within(path, "/etc")) &&
            stat(path, &status) == 0 && S_ISREG(status.st_mode) && statvfs(path, &system) == 0 &&
            system.f_flag & ST_RDONLY);
}

static bool check_mount(struct allowed *allowed, const struct mount_table_entry *mount,
                        struct error *error)
{
    const char *path = mount->point;
    if (path_within(path, "/proc") || path_within(path, "/sys"))
        return allowed->is_gvisor || text_equal(path, "/proc") || is_harmless(mount) ||
               is_listed(allowed, path) || error_set(error, "made %s writable", path);
    const char *device = path_below(path, "/dev");
    return (device && strings_contain(&allowed->devices, device)) || is_listed(allowed, path) ||
           shows_nothing(mount) || is_in_listed_tree(allowed, path) ||
           is_of_nvidia(allowed, path) || error_set(error, "mounted %s", path);
}

/* A grant under /dev brings the folder that leads to it. */
static bool leads_to_a_point(const struct allowed *allowed, const char *path)
{
    EACH (point, &allowed->points)
        if (path_within(*point, path))
            return true;
    return false;
}

static bool check_devices(const struct allowed *allowed, struct error *error)
{
    DIR *listing = opendir("/dev");
    if (!listing)
        return error_set(error, "closed /dev");
    bool usual = true;
    for (const struct dirent *entry; usual && (entry = readdir(listing));) {
        const char *path = path_join(allowed->arena, "/dev", entry->d_name);
        usual = strings_contain(&allowed->devices, entry->d_name) ||
                leads_to_a_point(allowed, path) || is_of_nvidia(allowed, path) ||
                error_set(error, "added the device %s", path);
    }
    closedir(listing);
    return usual;
}

bool engine_check(const struct setup *setup, bool is_gvisor, struct error *error)
{
    AUTO_ARENA struct arena arena = {0};
    const char *devices =
        arena_format(&arena, "%s %s", usual_devices, is_gvisor ? emulated_devices : "");
    struct allowed allowed = {.arena = &arena,
                              .is_gvisor = is_gvisor,
                              .admits_nvidia = setup->admits_nvidia,
                              .points = text_split(&arena, usual_points, " "),
                              .devices = text_split(&arena, devices, " ")};
    EACH (point, &setup->mount_points)
        strings_add(&arena, &allowed.points, *point);
    sort(&allowed.points);
    struct mount_table table;
    if (!mount_table_read(&arena, &table, error))
        return false;
    bool as_planned = check_devices(&allowed, error);
    EACH (mount, &table)
        as_planned = as_planned && check_mount(&allowed, mount, error);
    if (as_planned)
        return true;
    struct error deed = *error;
    return error_set(error,
                     "the engine has %s, which the plan does not allow; take that out of %s, or "
                     "use --backend native",
                     deed.text, setup->engine_settings);
}
