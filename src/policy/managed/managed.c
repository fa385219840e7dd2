#include "policy/managed/managed.h"

#include "base/dirents.h"
#include "base/event.h"
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/plan.h"
#include "policy/settings/reader.h"

#include <fcntl.h>
#include <string.h>

#define MAIN_FILE MANAGED_FOLDER "/policy.json"
#define MORE_FILES MANAGED_FOLDER "/policy.d"

enum { MAX_LINKS = 40 };

/* One that cannot be looked at is there, and stops the run when it is read. */
static bool is_there(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 || errno != ENOENT;
}

/* The two folders and the files, as far as they exist. A file's name ends in ".json". */
static bool list_entries(struct arena *arena, struct strings *entries, struct error *error)
{
    if (!is_there(MANAGED_FOLDER))
        return true;
    strings_add(arena, entries, MANAGED_FOLDER);
    if (is_there(MAIN_FILE))
        strings_add(arena, entries, MAIN_FILE);
    if (!is_there(MORE_FILES))
        return true;
    strings_add(arena, entries, MORE_FILES);
    AUTO_CLOSE int fd = open(MORE_FILES, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct strings more = {0};
    struct dirents listing;
    dirents_start(&listing, fd);
    for (const struct dirent64 *entry; fd >= 0 && (entry = dirents_next(&listing));)
        if (*entry->d_name != '.' && text_ends_with(entry->d_name, ".json"))
            strings_add(arena, &more, path_join(arena, MORE_FILES, entry->d_name));
    if (fd < 0 || listing.failed)
        return error_errno(error, "cannot read %s", MORE_FILES);
    strings_sort(&more);
    strings_add_all(arena, entries, &more);
    return true;
}

static struct sha256_hex stamp_of(const struct strings *entries)
{
    struct sha256 hash;
    sha256_start(&hash);
    EACH (entry, entries) {
        struct stat status = {0};
        stat(*entry, &status);
        sha256_add_field(&hash, *entry);
        sha256_add(&hash, &status.st_ino, sizeof status.st_ino);
        sha256_add(&hash, &status.st_size, sizeof status.st_size);
        sha256_add(&hash, &status.st_ctim, sizeof status.st_ctim);
    }
    return entries->count ? sha256_finish_hex(&hash) : (struct sha256_hex){0};
}

static bool check_owner(const char *path, const struct stat *status, bool is_on_way,
                        struct error *error)
{
    if (status->st_uid != 0)
        return error_set(error, "%s belongs to user %u, and must be root's; `chown -h root` it",
                         path, status->st_uid);
    /* In a sticky folder, such as the Nix store, nobody can replace an entry of root's. */
    bool is_safe = S_ISLNK(status->st_mode) || !(status->st_mode & (S_IWGRP | S_IWOTH)) ||
                   (is_on_way && status->st_mode & S_ISVTX);
    return is_safe ||
           error_set(error, "%s can be written by others than root; `chmod go-w` it", path);
}

/* Whether root alone decides where `rest` leads from `folder`, a real path, and what is there. */
static bool check_way(struct arena *arena, const char *folder, const char *rest,
                      struct error *error)
{
    for (unsigned links = 0; *(rest += strspn(rest, "/"));) {
        const char *name = arena_copy_bytes(arena, rest, strcspn(rest, "/"));
        const char *path = path_clean(arena, path_join(arena, folder, name));
        struct stat status;
        rest += strlen(name);
        if (lstat(path, &status) < 0)
            return error_errno(error, "cannot read %s", path);
        if (!check_owner(path, &status, rest[strspn(rest, "/")], error))
            return false;
        const char *target = S_ISLNK(status.st_mode) ? path_read_link(arena, AT_FDCWD, path) : NULL;
        if (S_ISLNK(status.st_mode) && (!target || ++links > MAX_LINKS))
            return error_set(error, "cannot follow the link %s", path);
        folder = !target ? path : *target == '/' ? "/" : folder;
        rest = target ? arena_format(arena, "%s%s", target, rest) : rest;
    }
    return true;
}

static bool add_file(struct arena *arena, const struct settings *settings, const char *path,
                     struct managed *managed, struct error *error)
{
    size_t length;
    const char *bytes = file_read(arena, path, READER_MAX_BYTES, &length);
    if (!bytes)
        return reader_explain(path, error);
    PUSH(arena, managed, (struct managed_file){.path = path});
    return managed_parse(arena, settings, bytes, length, &managed->items[managed->count - 1],
                         error);
}

/* The sandbox that we are in has met the rest, and only it could. */
static void keep_only_rules(struct managed *managed)
{
    EACH (file, managed) {
        struct value rules = file->required[REQUIRE_RULES];
        *file = (struct managed_file){.path = file->path, .defaults = file->defaults};
        file->required[REQUIRE_RULES] = rules;
    }
}

static bool load_entries(struct arena *arena, const struct settings *settings,
                         struct managed *managed, struct error *error)
{
    struct strings entries = {0};
    if (!list_entries(arena, &entries, error))
        return false;
    if (!entries.count)
        return true;
    managed->stamp = stamp_of(&entries);
    /* A sandbox does not show who root is. */
    bool is_inside = access(PLAN_POLICY, F_OK) == 0;
    EACH (entry, &entries)
        if ((!is_inside && !check_way(arena, "/etc", path_below(*entry, "/etc"), error)) ||
            (text_ends_with(*entry, ".json") && !add_file(arena, settings, *entry, managed, error)))
            return false;
    if (is_inside)
        keep_only_rules(managed);
    return true;
}

bool managed_load(struct arena *arena, struct settings *settings, struct error *error)
{
    settings->managed = (struct managed){0};
    return load_entries(arena, settings, &settings->managed, error) ||
           error_wrap(error, "nothing runs until the administrator mends the managed policy");
}

bool managed_load_draft(struct arena *arena, const char *path, struct settings *settings,
                        struct error *error)
{
    return add_file(arena, settings, path, &settings->managed, error);
}

struct sha256_hex managed_digest(const struct managed *managed)
{
    struct sha256 hash;
    bool has_any = false;
    sha256_start(&hash);
    EACH (file, managed) {
        EACH_REQUIREMENT(id)
        {
            const struct value *value = &file->required[id];
            if (id == REQUIRE_RULES || !(value->is_set || value->number))
                continue;
            has_any = true;
            sha256_add_field(&hash, file->path);
            sha256_add(&hash, &id, sizeof id);
            sha256_add(&hash, &value->number, sizeof value->number);
            EACH (item, &value->items)
                sha256_add_field(&hash, item->value);
        }
    }
    return has_any ? sha256_finish_hex(&hash) : (struct sha256_hex){0};
}

bool managed_has_changed(const struct settings *settings, struct sha256_hex *stamp)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings entries = {0};
    struct managed now = {0};
    struct error ignored;
    if (list_entries(&arena, &entries, &ignored) &&
        text_equal(stamp_of(&entries).text, stamp->text))
        return false;
    event_mute(true);
    bool is_usable = load_entries(&arena, settings, &now, &ignored);
    event_mute(false);
    *stamp = now.stamp;
    return !is_usable ||
           !text_equal(managed_digest(&now).text, managed_digest(&settings->managed).text);
}

struct layer *managed_ceilings(struct arena *arena, const struct managed *managed)
{
    static const struct {
        enum requirement_id requirement;
        enum key_id key;
    } limits[] = {{REQUIRE_MEMORY, KEY_MEMORY},
                  {REQUIRE_CPUS, KEY_CPUS},
                  {REQUIRE_PIDS, KEY_PIDS},
                  {REQUIRE_TIMEOUT, KEY_TIMEOUT}};
    struct layer *layer = layer_new(arena, RANK_DEFAULT, NULL);
    EACH (file, managed) {
        for (size_t i = 0; i < COUNT_OF(limits); i++) {
            const struct value *most = &file->required[limits[i].requirement];
            struct value *value = &layer->values[limits[i].key];
            if (most->is_set && (!value->is_set || most->number < value->number))
                *value = *most;
        }
        const struct value *tier = &file->required[REQUIRE_MCP_TIER];
        if (tier->is_set && tier->number == TIER_READ_ONLY)
            layer->values[KEY_MCP_TIER] = *tier;
        if (file->required[REQUIRE_VCS].number == VCS_HIDDEN)
            layer->values[KEY_VCS] = file->required[REQUIRE_VCS];
    }
    return layer;
}

static void add_missing(struct arena *arena, struct setting_list *list,
                        const struct setting_list *more)
{
    struct strings present = more->count ? layer_sorted_values(arena, list) : (struct strings){0};
    list->capacity = 0; /* other settings may share its items */
    EACH (item, more)
        if (!strings_search(&present, item->value))
            PUSH(arena, list, *item);
}

void managed_add_denials(struct arena *arena, struct settings *settings)
{
    struct network_settings *network = &settings->network;
    bool may_be_full = true;
    EACH (file, &settings->managed) {
        const struct value *most = &file->required[REQUIRE_NETWORK];
        add_missing(arena, &settings->deny_paths, &file->required[REQUIRE_DENY_PATHS].items);
        add_missing(arena, &network->deny_domains, &file->required[REQUIRE_DENY_DOMAINS].items);
        add_missing(arena, &settings->task.checks, &file->required[REQUIRE_CHECKS].items);
        may_be_full = may_be_full && (!most->is_set || most->number == NETWORK_FULL);
        settings->enforced |= file->confines;
        settings->audit.syslog |= file->required[REQUIRE_AUDIT_SYSLOG].number;
        settings->audit.keep_ms =
            LARGER(settings->audit.keep_ms, file->required[REQUIRE_AUDIT_KEEP].number);
    }
    /* Only the proxy can refuse a domain. Where "full" is too much, it stays so, to be refused. */
    if (network->mode == NETWORK_FULL && network->deny_domains.count && may_be_full) {
        event_notice("the network is proxied, not full, since require.denyDomains in %s needs that",
                     network->deny_domains.items[0].origin);
        PUSH(arena, &network->allow_domains, (struct setting){"*", network->origin});
        network->mode = NETWORK_PROXIED;
    }
}

const char *managed_requires_rules(const struct managed *managed)
{
    EACH (file, managed)
        if (file->required[REQUIRE_RULES].items.count)
            return file->path;
    return NULL;
}
