/* The devices of --device and --gpus, and what their drivers read beside them. */
#include "base/path.h"
#include "formats/table.h"
#include "policy/plan/mounts.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <sys/sysmacros.h>

/* Every sandbox has these, and the folders are its own. */
static const char usual_devices[] =
    "/dev/full /dev/null /dev/ptmx /dev/random /dev/tty /dev/urandom /dev/zero";
static const char own_folders[] = "/dev/fd /dev/mqueue /dev/pts /dev/shm";

struct device_search {
    struct draft *draft;
    struct table table;
    const char *reason;
};

static struct strings expand(struct arena *arena, const char *pattern)
{
    struct strings paths = {0};
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return paths;
    for (size_t i = 0; i < found.gl_pathc; i++)
        strings_add(arena, &paths, arena_copy(arena, found.gl_pathv[i]));
    globfree(&found);
    return paths;
}

/* What exists of the rows of one kind. */
static struct strings expand_rows(const struct device_search *search, const char *kind)
{
    struct strings paths = {0};
    EACH (row, &search->table) {
        if (!text_equal(row->word[0], kind))
            continue;
        struct strings more = expand(search->draft->arena, row->word[1]);
        strings_add_all(search->draft->arena, &paths, &more);
    }
    return paths;
}

static bool has_row(const struct device_search *search, const char *kind, const char *name)
{
    EACH (row, &search->table)
        if (text_equal(row->word[0], kind) && text_equal(row->word[1], name))
            return true;
    return false;
}

/* A link to where the kernel describes the device, if it does. */
static const char *description_of(struct arena *arena, const struct place *place)
{
    return arena_format(arena, "/sys/dev/char/%u:%u", major(place->status.st_rdev),
                        minor(place->status.st_rdev));
}

static bool is_in_hosts_dev(struct arena *arena, const char *path)
{
    struct strings own = text_split(arena, own_folders, " ");
    return path_within(path, "/dev") && !path_within_any(path, &own);
}

/* Why no sandbox gets it, or NULL. */
static const char *objection_to(const struct device_search *search, const struct place *place)
{
    struct arena *arena = search->draft->arena;
    static const char is_disk[] = "it is a disk, whose raw content no guard can hold back; mount "
                                  "it, and grant the folder with --allow-path";
    if (S_ISBLK(place->status.st_mode))
        return is_disk;
    if (!S_ISCHR(place->status.st_mode))
        return "it is no device; grant a file with --allow-path";
    const char *own = path_real(arena, description_of(arena, place));
    const char *subsystem = own ? path_real(arena, path_join(arena, own, "subsystem")) : NULL;
    if (subsystem && has_row(search, "disk", path_name(subsystem)))
        return is_disk;
    if (own && has_row(search, "memory", path_name(own)))
        return "it shows the kernel's memory, past every guard; leave it out";
    if (faccessat(AT_FDCWD, place->real, R_OK, AT_EACCESS) < 0)
        return "you may not open it; see `ls -l`, and join its group";
    return NULL;
}

/* An engine shows a /sys of its own. */
static void show_to_drivers(struct device_search *search, const char *path)
{
    struct draft *draft = search->draft;
    struct place place;
    bool is_wanted = path_within(path, "/sys") ? !draft->plan->target.image
                                               : draft->plan->target.root == ROOT_HOST;
    if (is_wanted && place_find(draft, path, &place))
        mounts_show_if_absent(draft, &place, "what a device's driver reads");
}

/* The same node under each name. Libraries find it, and its hardware, by the links in /sys. */
static void add_node(struct device_search *search, const struct place *place)
{
    struct draft *draft = search->draft;
    struct strings usual = text_split(draft->arena, usual_devices, " ");
    if (strings_contain(&usual, place->real))
        return;
    struct mount mount = mounts_bind(draft, place, ACCESS_READ_WRITE, search->reason);
    mount.is_device = true;
    mounts_put(draft, mount);
    mount.path = place->named;
    mounts_put(draft, mount);

    static const char *const parts[] = {"device", "device/subsystem", "subsystem", "."};
    const char *description = description_of(draft->arena, place);
    show_to_drivers(search, path_parent(draft->arena, description));
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *real = path_real(draft->arena, path_join(draft->arena, description, parts[i]));
        if (real)
            show_to_drivers(search, real);
    }
}

static bool add_path(struct device_search *search, const char *path, size_t *count)
{
    struct draft *draft = search->draft;
    struct place place;
    if (!place_find(draft, path, &place))
        return error_errno(draft->error, "cannot pass the device %s", path);
    if (!is_in_hosts_dev(draft->arena, path) || !is_in_hosts_dev(draft->arena, place.real))
        return error_set(draft->error,
                         "cannot pass the device %s: it must lie in /dev, and outside what a "
                         "sandbox has its own of (%s)",
                         path, own_folders);
    if (S_ISDIR(place.status.st_mode)) {
        struct strings entries = expand(draft->arena, path_join(draft->arena, path, "*"));
        struct stat status;
        /* A link to a folder could make a loop. */
        EACH (entry, &entries)
            if (stat(*entry, &status) == 0 &&
                !(S_ISDIR(status.st_mode) && path_read_link(draft->arena, AT_FDCWD, *entry)) &&
                !add_path(search, *entry, count))
                return false;
        return true;
    }
    const char *objection = objection_to(search, &place);
    if (objection)
        return error_set(draft->error, "cannot pass the device %s: %s", path, objection);
    add_node(search, &place);
    ++*count;
    return true;
}

static bool add_named(struct device_search *search, const struct setting *device)
{
    struct draft *draft = search->draft;
    const char *origin = draft_origin(device->origin);
    size_t count = 0;
    search->reason = arena_format(draft->arena, "a device, granted by %s", origin);
    return (add_path(search, device->value, &count) &&
            (count || error_set(draft->error, "the folder %s holds no device", device->value))) ||
           error_wrap(draft->error, "%s", origin);
}

/* Those that cannot be had are named, since the others may do. */
static bool add_gpu_nodes(struct device_search *search, const char *origin)
{
    struct draft *draft = search->draft;
    struct strings nodes = expand_rows(search, "gpu");
    size_t count = 0;
    if (!nodes.count)
        return error_set(draft->error,
                         "%s: this machine has no GPU with a driver loaded: there is no "
                         "/dev/nvidia0, /dev/dri/renderD128 or the like",
                         origin);
    EACH (node, &nodes)
        if (!add_path(search, *node, &count))
            DRAFT_WARN(draft, "%s: %s", origin, draft->error->text);
    if (!count)
        return error_wrap(draft->error, "%s", origin);
    nodes = expand_rows(search, "with");
    EACH (node, &nodes)
        add_path(search, *node, &count);
    return true;
}

static bool add_gpus(struct device_search *search)
{
    struct draft *draft = search->draft;
    const char *origin = draft->settings->gpus.origin;
    search->reason = arena_format(draft->arena, "a GPU's device, granted by %s", origin);
    struct strings read = expand_rows(search, "show");
    EACH (path, &read)
        show_to_drivers(search, *path);
    if (!add_gpu_nodes(search, origin))
        return false;
    draft->plan->needs_nvidia_driver =
        draft->plan->target.root == ROOT_IMAGE && expand_rows(search, "nvidia").count;
    /* Outside, the first CUDA program makes it through a set-uid helper. So does an engine. */
    if (!draft->plan->needs_nvidia_driver && access("/dev/nvidiactl", F_OK) == 0 &&
        access("/dev/nvidia-uvm", F_OK) < 0)
        DRAFT_WARN(draft, "CUDA needs /dev/nvidia-uvm, which no sandbox can make; run "
                          "`nvidia-modprobe -u -c 0` first");
    return true;
}

bool devices_add(struct draft *draft)
{
    const struct settings *settings = draft->settings;
    if (!settings->devices.count && !settings->gpus.value)
        return true;
    struct device_search search = {.draft = draft,
                                   .table = table_read(draft->arena, "config/devices.txt")};
    if (settings->gpus.value && !add_gpus(&search))
        return false;
    EACH (device, &settings->devices)
        if (!add_named(&search, device))
            return false;
    return true;
}

const char *devices_remedy(struct arena *arena, const char *path)
{
    if (!text_starts_with(path, "/dev/") || !is_in_hosts_dev(arena, path))
        return NULL;
    struct strings usual = text_split(arena, usual_devices, " ");
    if (strings_contain(&usual, path))
        return NULL;
    struct table table = table_read(arena, "config/devices.txt");
    EACH (row, &table)
        if ((text_equal(row->word[0], "gpu") || text_equal(row->word[0], "with")) &&
            fnmatch(row->word[1], path, FNM_PATHNAME) == 0)
            return "--gpus";
    return arena_format(arena, "--device %s", text_quote(arena, path));
}
