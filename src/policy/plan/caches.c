/* The host's package caches. A tool must write in its cache, so the host's is mounted read-only,
 * and the tool's own, in the private home, gets a symlink to each file in it. Sandboxes write
 * there, also while this runs, so no link in the private home is followed.
 *
 * Without the mount, such a cache is full of holes. So it changes places with a plain one whenever
 * the preset comes or goes. The workspace's state has a folder for each cache, with these entries:
 *
 *   linked, plain    whichever of the two is not in the private home
 *   in-use           exists while the linked one is there
 *   record           what was linked, and when; the runs that use the cache share a lock on it */
#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "policy/managed/bounds.h"
#include "policy/plan/home.h"
#include "policy/plan/mounts.h"
#include "policy/plan/user_setup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <time.h>

#define STATE_FOLDER "cache-links"

enum { MAX_ENTRIES = 500000, MAX_DEPTH = 32, MAX_RECORD = 64 * 1024 * 1024 };
/* The nanoseconds in the modification time of a copy that no command has changed. */
enum { UNTOUCHED = 1 };

/* A record has these fields and then the cache's folders, parents first, each with a NUL. */
enum { FIELD_HEADER, FIELD_SOURCE, FIELD_TIME, FIELD_FOLDERS };
static const char record_header[] = "qodersbx cache links 1";

struct linking {
    const struct plan *plan;
    const struct host_cache *cache;
    int64_t last_time; /* when it was last done, in nanoseconds; else 0 */
    struct buffer record;
    size_t entries;
    int failure; /* an errno */
};

static void show(struct draft *draft, const struct place *place, const char *preset)
{
    if (!mounts_is_shown(draft, place->real) && !mounts_is_state(draft, place->real) &&
        !mounts_is_reserved(place->real) && !path_within(draft->settings->home, place->real) &&
        bounds_may_grant(draft->arena, draft->settings, place->real)) {
        struct mount mount = mounts_bind(draft, place, ACCESS_READ_ONLY, preset);
        mount.remedy = NULL;
        mounts_put(draft, mount);
        strings_add(draft->arena, &draft->notes->granted, place->real);
    }
}

void caches_add(struct draft *draft, const struct row *row)
{
    static const char reason[] = "a cache of the host's, for its tool's preset";
    struct arena *arena = draft->arena;
    struct host_cache cache = {.name = row->word[1], .rules = user_setup_rules(row)};
    struct place place;
    if (!place_find(draft, user_setup_on_host(arena, draft->plan, cache.name), &place) ||
        !S_ISDIR(place.status.st_mode) || place_untrusted_link(draft, &place) ||
        path_within_any(place.real, &draft->changeable))
        return;
    cache.source = place.real;
    PUSH(arena, &draft->notes->setup->caches, cache);
    if (!user_setup_is(row + 1, "only")) {
        show(draft, &place, reason);
        return;
    }
    struct strings paths = dirents_paths(arena, cache.source, DT_DIR);
    struct strings files = dirents_paths(arena, cache.source, DT_REG);
    strings_add_all(arena, &paths, &files);
    EACH (path, &paths)
        if (user_setup_fits(row + 1, path_name(*path)) && place_find(draft, *path, &place) &&
            !place.links.count)
            show(draft, &place, reason);
}

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000 * 1000 * 1000 + time.tv_nsec;
}

static const char *kind_of(const struct host_cache *cache, const char *path)
{
    EACH (rule, &cache->rules)
        if (!user_setup_is(rule, "only") && user_setup_fits(rule, path))
            return rule->word[0];
    return NULL;
}

static void note_failure(struct linking *linking)
{
    if (errno == ENOSPC || errno == EDQUOT)
        linking->failure = errno;
}

static void copy_file(struct linking *linking, int from, int to, const char *name, bool host_wins)
{
    AUTO_CLOSE int source = openat(from, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    struct stat status, ours;
    if (source < 0 || fstat(source, &status) < 0 || !S_ISREG(status.st_mode))
        return;
    if (fstatat(to, name, &ours, AT_SYMLINK_NOFOLLOW) == 0) {
        if (nanoseconds(status.st_ctim) < linking->last_time ||
            (!host_wins && ours.st_mtime >= status.st_mtime))
            return;
        unlinkat(to, name, 0);
    }
    AUTO_CLOSE int copy = openat(to, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    if (copy < 0 || sendfile(copy, source, NULL, (size_t)status.st_size) != status.st_size) {
        note_failure(linking);
        unlinkat(to, name, 0);
        return;
    }
    futimens(copy, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {status.st_mtime, UNTOUCHED}});
}

static void link_folder(struct linking *linking, int from, int to, const char *folder,
                        unsigned depth);

static void enter(struct linking *linking, int from, int to, const char *path, unsigned depth)
{
    enum { FLAGS = O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC };
    const char *name = path_name(path);
    if (mkdirat(to, name, 0755) < 0)
        note_failure(linking);
    AUTO_CLOSE int inner_from = openat(from, name, O_RDONLY | FLAGS);
    AUTO_CLOSE int inner_to = openat(to, name, O_PATH | FLAGS);
    if (inner_from >= 0 && inner_to >= 0 && depth < MAX_DEPTH)
        link_folder(linking, inner_from, inner_to, path, depth + 1);
}

static void link_folder(struct linking *linking, int from, int to, const char *folder,
                        unsigned depth)
{
    AUTO_ARENA struct arena scratch = {0};
    struct dirents listing;
    const char *source = linking->cache->source;
    const char *relative = path_below(folder, source);
    buffer_format(&linking->record, "./%s%c", relative, '\0');
    dirents_start(&listing, from);
    for (const struct dirent64 *entry; !linking->failure && (entry = dirents_next(&listing));) {
        const char *path = path_join(&scratch, folder, entry->d_name);
        const char *kind = kind_of(linking->cache, path_below(path, source));
        if (++linking->entries > MAX_ENTRIES)
            linking->failure = E2BIG;
        if (text_equal(kind, "skip") || !mounts_shows_host(plan_mount_of(linking->plan, path)))
            continue;
        if (entry->d_type == DT_DIR && !text_equal(kind, "whole"))
            enter(linking, from, to, path, depth);
        else if (entry->d_type == DT_REG && kind && !text_equal(kind, "whole"))
            copy_file(linking, from, to, entry->d_name, text_equal(kind, "index"));
        else if (symlinkat(path, to, entry->d_name) < 0)
            note_failure(linking);
    }
}

/* Empty if it is damaged, or of another version. */
static struct strings read_record(struct arena *arena, int fd)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct strings fields = {0};
    if (lseek(fd, 0, SEEK_SET) < 0 || !file_read_fd(fd, MAX_RECORD, &bytes))
        return fields;
    const char *text = buffer_copy(arena, &bytes);
    for (const char *next = text; next < text + bytes.length; next += strlen(next) + 1)
        strings_add(arena, &fields, next);
    if (fields.count < FIELD_FOLDERS || !text_equal(text, record_header))
        fields.count = 0;
    return fields;
}

static bool is_ours(int folder, const struct dirent64 *entry, const char *source)
{
    AUTO_ARENA struct arena scratch = {0};
    struct stat status;
    if (entry->d_type == DT_LNK) {
        const char *target = path_read_link(&scratch, folder, entry->d_name);
        return target && path_within(target, source);
    }
    return entry->d_type == DT_REG &&
           fstatat(folder, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_mtim.tv_nsec == UNTOUCHED;
}

/* A link to what the host has since removed would stand in the way of a download. */
static void remove_links(int top, const struct strings *record)
{
    for (size_t i = record->count; i-- > FIELD_FOLDERS;) {
        AUTO_CLOSE int folder = file_open_no_links(top, record->items[i], O_RDONLY | O_DIRECTORY);
        if (folder < 0)
            continue;
        struct dirents listing;
        dirents_start(&listing, folder);
        for (const struct dirent64 *entry; (entry = dirents_next(&listing));)
            if (entry->d_type == DT_DIR || is_ours(folder, entry, record->items[FIELD_SOURCE]))
                unlinkat(folder, entry->d_name, entry->d_type == DT_DIR ? AT_REMOVEDIR : 0);
    }
}

static bool is_current(int from, const struct strings *record, int64_t time)
{
    struct stat status;
    for (size_t i = FIELD_FOLDERS; i < record->count; i++)
        if (fstatat(from, record->items[i], &status, AT_SYMLINK_NOFOLLOW) < 0 ||
            nanoseconds(status.st_ctim) >= time)
            return false;
    return time > 0;
}

static void link_all(struct linking *linking, int from, int to, int record)
{
    const struct host_cache *cache = linking->cache;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    buffer_format(&linking->record, "%s%c%s%c%" PRId64 "%c", record_header, '\0', cache->source,
                  '\0', nanoseconds(now), '\0');
    link_folder(linking, from, to, cache->source, 0);
    if (pwrite(record, linking->record.bytes, linking->record.length, 0) > 0)
        (void)!ftruncate(record, (off_t)linking->record.length);
    buffer_free(&linking->record);
    if (linking->failure)
        event_warning("only a part of %s is used: %s; clean that cache, or leave it out with "
                      "--deny-path",
                      cache->source,
                      linking->failure == E2BIG ? "it has over 500,000 files"
                                                : strerror(linking->failure));
}

static bool is_in_use(int state)
{
    return faccessat(state, "in-use", F_OK, 0) == 0;
}

/* Puts away what the private home has under that name, and brings in the other. */
static void exchange(struct arena *arena, int home, const char *name, int state, bool to_linked)
{
    const char *leaving = to_linked ? "plain" : "linked";
    AUTO_CLOSE int parent = home_open_parent(arena, home, name, false);
    struct error ignored;
    if (parent < 0)
        return;
    file_remove_tree(state, leaving, &ignored);
    (void)!renameat(parent, path_name(name), state, leaving);
    (void)!renameat(state, to_linked ? "linked" : "plain", parent, path_name(name));
    if (to_linked)
        (void)!mknodat(state, "in-use", S_IFREG | 0600, 0);
    else
        unlinkat(state, "in-use", 0);
}

/* Only a run that is alone removes links. Returns the record's descriptor. */
static int prepare(struct arena *arena, const struct plan *plan, const struct host_cache *cache,
                   int home)
{
    const char *path = arena_format(arena, "%s/" STATE_FOLDER "/%s", plan->notes->workspace_state,
                                    text_exchange(arena_copy(arena, cache->name), '/', '%'));
    struct error ignored;
    AUTO_CLOSE int state = state_lock_folder(path, &ignored); /* one run at a time */
    AUTO_CLOSE int fd = openat(state, "record", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    AUTO_CLOSE int from = file_open_no_links(AT_FDCWD, cache->source, O_RDONLY | O_DIRECTORY);
    if (fd < 0 || from < 0)
        return -1;
    if (!is_in_use(state))
        exchange(arena, home, cache->name, state, true);
    bool is_alone = flock(fd, LOCK_EX | LOCK_NB) == 0;
    flock(fd, LOCK_SH);
    struct strings record = read_record(arena, fd);
    struct linking linking = {.plan = plan, .cache = cache};
    if (record.count && text_equal(record.items[FIELD_SOURCE], cache->source) &&
        faccessat(home, cache->name, F_OK, AT_SYMLINK_NOFOLLOW) == 0)
        linking.last_time = strtoll(record.items[FIELD_TIME], NULL, 10);
    AUTO_CLOSE int to = home_open_parent(arena, home, path_join(arena, cache->name, "any"), false);
    if (to >= 0 && !is_current(from, &record, linking.last_time)) {
        if (is_alone)
            remove_links(to, &record);
        link_all(&linking, from, to, fd);
    }
    return fd_take(&fd);
}

static bool is_usable(const struct plan *plan, const struct host_cache *cache)
{
    EACH (denied, &plan->notes->denied)
        if (path_within(cache->source, denied->value))
            return false;
    return !home_is_behind_link(plan->notes, &(struct home_entry){.name = cache->name});
}

static void put_unused_away(struct arena *arena, const struct plan *plan, int home)
{
    struct strings paths =
        dirents_paths(arena, path_join(arena, plan->notes->workspace_state, STATE_FOLDER), DT_DIR);
    EACH (path, &paths) {
        AUTO_CLOSE int state = open(*path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        AUTO_CLOSE int record = is_in_use(state) && flock(state, LOCK_EX | LOCK_NB) == 0
                                    ? openat(state, "record", O_RDONLY | O_CLOEXEC)
                                    : -1;
        if (record >= 0 && flock(record, LOCK_EX | LOCK_NB) == 0 && is_in_use(state))
            exchange(arena, home, text_exchange(arena_copy(arena, path_name(*path)), '%', '/'),
                     state, false);
    }
}

void caches_prepare(struct arena *arena, const struct plan *plan, int home)
{
    static struct buffer held; /* descriptors, from this process's last plan */
    AUTO_BUFFER struct buffer earlier = held;
    held = (struct buffer){0};
    EACH (cache, &plan->notes->setup->caches) {
        int fd = is_usable(plan, cache) ? prepare(arena, plan, cache, home) : -1;
        buffer_add(&held, &fd, sizeof fd);
    }
    for (size_t i = 0; i < earlier.length / sizeof(int); i++)
        fd_close(&((int *)earlier.bytes)[i]);
    put_unused_away(arena, plan, home);
}
