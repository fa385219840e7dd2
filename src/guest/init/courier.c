#include "guest/init/courier.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/map.h"
#include "base/path.h"
#include "policy/plan/plan.h"
#include "protocol/parcel.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SECOND_NS = 1000000000, TICK_NS = 10000000, MOST_DEPTH = 500 };

/* A path as it was when both sides last agreed. */
struct known_path {
    const char *path;
    struct {
        int64_t size;
        int64_t changed_ns;
        uint32_t mode; /* 0 once it is gone */
        uint32_t stays;
    } was;
    bool is_found;
    bool is_sent;
};

struct courier {
    struct arena arena;
    struct parcel parcel;
    int root;
    unsigned long generation;
    struct strings staying_names;
    VECTOR(struct known_path *) all;
    struct map by_path;
    bool has_news;
    struct error error;
};

static struct known_path *know(struct courier *courier, const char *path)
{
    struct known_path *known = map_get(&courier->by_path, path);
    if (!known) {
        known = arena_alloc(&courier->arena, sizeof *known);
        known->path = path;
        map_put(&courier->arena, &courier->by_path, path, known);
        PUSH(&courier->arena, &courier->all, known);
    }
    return known;
}

static int64_t changed_ns(const struct stat *status)
{
    return status->st_ctim.tv_sec * SECOND_NS + status->st_ctim.tv_nsec;
}

static void note(struct known_path *known, const struct stat *status)
{
    known->was.mode = status->st_mode;
    known->was.size = status->st_size;
    known->was.changed_ns = changed_ns(status);
}

/* The host names the generation that it has dealt with, so what it has missed is sent again. */
static const char *memory_path(struct courier *courier, unsigned long generation)
{
    return arena_format(&courier->arena, PLAN_OWN_FOLDER "/known-%lu", generation);
}

static bool recall(struct courier *courier)
{
    size_t length = 0;
    const char *bytes = courier->generation
                            ? file_read(&courier->arena, memory_path(courier, courier->generation),
                                        SIZE_MAX / 4, &length)
                            : "";
    struct wire wire = {.next = (const unsigned char *)bytes, .left = length};
    while (bytes && wire.left && !wire.broken) {
        struct known_path *known = know(courier, wire_get_text(&wire, &courier->arena));
        wire_get_bytes(&wire, &known->was, sizeof known->was);
    }
    return (bytes && !wire.broken) ||
           error_set(&courier->error,
                     "a command has damaged " PLAN_OWN_FOLDER "; run `qodersbx stop`");
}

static bool remember(struct courier *courier)
{
    AUTO_BUFFER struct buffer bytes = {0};
    EACH (known, &courier->all) {
        if (!(*known)->was.mode)
            continue;
        wire_put_text(&bytes, (*known)->path);
        wire_put_bytes(&bytes, &(*known)->was, sizeof(*known)->was);
    }
    unlink(memory_path(courier, courier->generation - 1));
    const char *path = memory_path(courier, courier->generation + 1);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    return (fd >= 0 && file_write_all(fd, buffer_text(&bytes), bytes.length)) ||
           error_errno(&courier->error, "cannot write %s", path);
}

static void look_again(const struct courier *courier, struct known_path *known)
{
    struct stat status = {0};
    (void)!fstatat(courier->root, known->path, &status, AT_SYMLINK_NOFOLLOW);
    note(known, &status);
}

/* Only the top of what stays is known. */
static bool take(struct courier *courier, bool remembers)
{
    struct parcel_entry entry;
    const char *staying = NULL;
    do {
        if (!parcel_get(&courier->arena, &courier->parcel, &entry, &courier->error) ||
            !parcel_unpack(&courier->parcel, courier->root, &entry, &courier->error))
            return false;
        if (!remembers || !entry.kind || (staying && path_within(entry.path, staying)))
            continue;
        struct known_path *known = know(courier, entry.path);
        known->was.stays = entry.stays;
        staying = entry.stays ? entry.path : NULL;
        look_again(courier, known);
    } while (entry.kind != PARCEL_END);
    EACH (known, &courier->all)
        if ((*known)->was.stays)
            look_again(courier, *known);
    return !remembers || remember(courier);
}

/* The folders on the way come first. */
static bool give_entry(struct courier *courier, struct parcel_entry entry, int fd)
{
    const char *slash = strrchr(entry.path, '/');
    struct known_path *above =
        slash ? map_get_part(&courier->by_path, entry.path, (size_t)(slash - entry.path)) : NULL;
    if (above && above->is_found && S_ISDIR(above->was.mode) && !above->is_sent &&
        !give_entry(courier,
                    (struct parcel_entry){
                        .kind = PARCEL_FOLDER, .path = above->path, .mode = above->was.mode},
                    -1))
        return false;
    know(courier, entry.path)->is_sent = courier->has_news = true;
    return parcel_put(&courier->parcel, &entry, fd, NULL, &courier->error);
}

static bool holds(int folder, const char *name)
{
    return faccessat(folder, name, F_OK, 0) == 0;
}

/* Dependencies and caches, as a task knows them. */
static bool is_made_to_stay(const struct courier *courier, int folder, const char *path)
{
    const char *name = path_name(path);
    return !text_starts_with(path, ".git/") &&
           (holds(folder, "CACHEDIR.TAG") ||
            (strings_contain(&courier->staying_names, name) &&
             (!strstr(name, "venv") || holds(folder, "pyvenv.cfg"))));
}

/* A command may have closed it even to its owner. */
static int open_own(int parent, const char *name, mode_t mode)
{
    mode_t needed = S_ISDIR(mode) ? S_IRUSR | S_IXUSR : S_IRUSR;
    if ((mode & needed) != needed)
        (void)!fchmodat(parent, name, (mode | needed) & ACCESSPERMS, 0);
    return openat(parent, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
}

static bool give_folder(struct courier *courier, int folder, const char *path, int depth);

static bool give_path(struct courier *courier, int parent, const char *path, int depth)
{
    struct stat status;
    struct timespec now;
    const char *name = path_name(path);
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return errno == ENOENT || error_errno(&courier->error, "cannot read %s", path);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode) && !S_ISLNK(status.st_mode))
        return true;
    struct known_path *known = know(courier, path);
    bool is_folder = S_ISDIR(status.st_mode);
    bool is_new = (known->was.mode & S_IFMT) != (status.st_mode & S_IFMT);
    bool has_changed =
        is_new || known->was.size != status.st_size || known->was.changed_ns != changed_ns(&status);
    known->is_found = true;
    known->was.stays &= !is_new;
    note(known, &status);
    struct parcel_entry entry = {.kind = PARCEL_LEFT,
                                 .path = path,
                                 .mode = status.st_mode,
                                 .mtime_ns =
                                     status.st_mtim.tv_sec * SECOND_NS + status.st_mtim.tv_nsec,
                                 .stays = true};
    if (known->was.stays || !(has_changed || is_folder))
        return !has_changed || !is_folder || give_entry(courier, entry, -1);
    entry.target = S_ISLNK(status.st_mode) ? path_read_link(&courier->arena, parent, name) : NULL;
    AUTO_CLOSE int fd = open_own(parent, name, status.st_mode);
    if (fd < 0 && !entry.target)
        return errno == ENOENT || error_errno(&courier->error, "cannot read %s", path);
    known->was.stays = is_folder && is_new && is_made_to_stay(courier, fd, path);
    if (known->was.stays)
        return give_entry(courier, entry, -1);
    /* A job may write again within the same tick of the clock. */
    clock_gettime(CLOCK_REALTIME, &now);
    if (now.tv_sec * SECOND_NS + now.tv_nsec - known->was.changed_ns < TICK_NS)
        known->was.changed_ns = 0;
    entry.kind = is_folder ? PARCEL_FOLDER : entry.target ? PARCEL_LINK : PARCEL_FILE;
    return ((is_folder && !is_new) || give_entry(courier, entry, fd)) &&
           (!is_folder || give_folder(courier, fd, path, depth + 1));
}

static bool give_folder(struct courier *courier, int folder, const char *path, int depth)
{
    struct dirents names;
    dirents_start(&names, folder);
    for (const struct dirent64 *entry; (entry = dirents_next(&names));) {
        const char *below = path_join(&courier->arena, path, entry->d_name);
        if (depth > MOST_DEPTH || strlen(below) > PARCEL_MAX_PATH)
            return error_set(&courier->error, "%.200s lies too deep", below);
        if (!text_equal(entry->d_name, PARCEL_DRAFT) && !give_path(courier, folder, below, depth))
            return false;
    }
    return !names.failed || error_errno(&courier->error, "cannot read %s", path);
}

static bool give(struct courier *courier)
{
    if (!give_folder(courier, courier->root, "", 0))
        return false;
    for (size_t i = 0; i < courier->all.count; i++) {
        struct known_path *known = courier->all.items[i];
        if (known->is_found)
            continue;
        known->was.mode = 0;
        if (!give_entry(courier,
                        (struct parcel_entry){
                            .kind = PARCEL_REMOVED, .path = known->path, .stays = known->was.stays},
                        -1))
            return false;
    }
    return (!courier->has_news || remember(courier)) &&
           parcel_put(&courier->parcel, &(struct parcel_entry){0}, -1, NULL, &courier->error);
}

static bool serve(struct courier *courier, char **arguments)
{
    bool gives = text_equal(arguments[0], COURIER_GIVE);
    umask(0);
    if (!file_make_folders(arguments[1], 0755, &courier->error))
        return false;
    courier->root = open(arguments[1], O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    courier->parcel.fd = gives ? STDOUT_FILENO : STDIN_FILENO;
    if (courier->root < 0)
        return error_errno(&courier->error, "cannot open %s", arguments[1]);
    if (!arguments[2])
        return take(courier, false);
    courier->generation = strtoul(arguments[2], NULL, 10);
    courier->staying_names = strings_from_vector(&courier->arena, arguments + 3);
    return recall(courier) && (gives ? give(courier) : take(courier, true));
}

int courier_run(char **arguments)
{
    static struct courier courier;
    if (arguments[0] && arguments[1] && serve(&courier, arguments))
        return 0;
    dprintf(STDERR_FILENO, "%s\n", courier.error.text);
    return 1;
}
