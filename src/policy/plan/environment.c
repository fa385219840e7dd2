/* Which of the caller's variables the command gets, and which it gets from us. */
#include "base/map.h"
#include "base/path.h"
#include "base/stalled.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "formats/stand_in.h"
#include "formats/table.h"
#include "policy/plan/guard.h"
#include "policy/plan/user_setup.h"
#include "policy/settings/key_grant.h"

#include <stdlib.h>
#include <string.h>

struct variable_filter {
    struct draft *draft;
    struct map decided; /* the names that have a value or were removed */
    struct map blocked; /* settings, by their names in upper case */
};

static const char *const proxy_names[] = {"HTTP_PROXY",  "http_proxy", "HTTPS_PROXY",
                                          "https_proxy", "ALL_PROXY",  "all_proxy"};

static const char *name_of(struct arena *arena, const char *entry)
{
    return arena_copy_bytes(arena, entry, strcspn(entry, "="));
}

static void give(struct draft *draft, const char *name, const char *value)
{
    char *entry = arena_alloc(draft->arena, strlen(name) + strlen(value) + 2);
    stpcpy(stpcpy(stpcpy(entry, name), "="), value);
    strings_add(draft->arena, &draft->plan->environment, entry);
}

/* The first value that a name gets is the one that it keeps. */
static void offer(struct variable_filter *filter, const char *name, const char *value)
{
    if (map_add(filter->draft->arena, &filter->decided, name))
        give(filter->draft, name, value);
}

static void offer_entry(struct variable_filter *filter, const char *entry)
{
    const char *equals = strchr(entry, '=');
    if (equals)
        offer(filter, name_of(filter->draft->arena, entry), equals + 1);
}

static const struct mount *mount_of(struct draft *draft, const char *path)
{
    const struct mount *mount = plan_mount_of(draft->plan, path_clean(draft->arena, path));
    if (mount && mount->kind == MOUNT_LINK)
        return plan_mount_of(draft->plan, path_resolve(draft->arena, path));
    return mount;
}

static bool is_writable(struct draft *draft, const char *path)
{
    const struct mount *mount = *path == '/' ? mount_of(draft, path) : NULL;
    return mount && mount->access == ACCESS_READ_WRITE &&
           (mount->kind == MOUNT_BIND || text_equal(mount->path, path));
}

const char *environment_socket_path(struct arena *arena, const char *value)
{
    const char *path = value;
    if (text_starts_with(value, "unix:"))
        path = strchr(value, '/');
    if (!path || *path != '/')
        return NULL;
    return path_clean(arena, arena_copy_bytes(arena, path, strcspn(path, ",;")));
}

static bool is_granted_socket(struct draft *draft, const char *value)
{
    const char *path = environment_socket_path(draft->arena, value);
    if (!path)
        return false;
    path = path_resolve(draft->arena, path);
    return strings_contain(&draft->notes->granted, path) &&
           mounts_shows_host(mount_of(draft, path));
}

static bool is_any_granted(struct draft *draft, const char *patterns)
{
    struct strings each = text_split(draft->arena, patterns ? patterns : "", " ");
    EACH (pattern, &each)
        EACH (path, &draft->notes->granted)
            if (table_matches(*pattern, *path))
                return true;
    return false;
}

/* Whatever its name, such a variable tells the command only where to find what it was given. */
static bool names_shared_file(struct draft *draft, const char *value)
{
    struct place place;
    return *value == '/' && place_find(draft, value, &place) &&
           mounts_is_shared(draft, place.real) && mounts_is_shown(draft, place.real);
}

static bool names_socket(struct draft *draft, const char *value)
{
    const char *path = environment_socket_path(draft->arena, value);
    struct stat status;
    return text_starts_with(value, "unix:") ||
           (path && !stalled_on_way(path) && stat(path, &status) == 0 && S_ISSOCK(status.st_mode));
}

/* "/api/v1" is no path of the host, since there is no /api. */
static bool points_into_host(struct draft *draft, const char *value)
{
    struct strings parts = text_split(draft->arena, value, ":");
    EACH (part, &parts) {
        const char *path = *part;
        if (path[0] != '/' || !path[1] || path[1] == '/' || path_within(path, "/dev") ||
            mounts_shows_host(mount_of(draft, path)))
            continue;
        const char *top = arena_copy_bytes(draft->arena, path, 1 + strcspn(path + 1, "/"));
        if (stalled_on_way(top) || access(top, F_OK) == 0)
            return true;
    }
    return false;
}

static bool is_proxy_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(proxy_names); i++)
        if (strcasecmp(name, proxy_names[i]) == 0)
            return true;
    return strcasecmp(name, "ftp_proxy") == 0 || strcasecmp(name, "npm_config_proxy") == 0 ||
           strcasecmp(name, "npm_config_https_proxy") == 0;
}

static const struct row *find_host_row(const struct variable_filter *filter, const char *name)
{
    EACH (row, &filter->draft->host_variables)
        if (table_matches(row->word[1], name))
            return row;
    return NULL;
}

static bool holds_key(const struct draft *draft, const char *value)
{
    EACH (name, &draft->plan->keys) {
        const char *key = key_grant_value(draft->settings, *name);
        if (key && strlen(key) >= STAND_IN_SHORTEST && strstr(value, key))
            return true;
    }
    return false;
}

/* With no reason, the variable passes. */
static struct withheld_variable judge(const struct variable_filter *filter, const struct row *row,
                                      const char *name, const char *value)
{
    struct draft *draft = filter->draft;
    const char *kind = row ? row->word[0] : NULL;
    struct withheld_variable verdict = {.name = name};
    const struct setting *block =
        filter->blocked.count ? map_get(&filter->blocked, text_upper(draft->arena, name)) : NULL;
    if (block) {
        verdict = (struct withheld_variable){
            name, arena_format(draft->arena, "%s blocks it", block->origin), true};
    } else if (holds_key(draft, value)) {
        verdict = (struct withheld_variable){name, "it holds the value of a key", true};
    } else if (text_equal(kind, "host")) {
        verdict.reason = "it has a meaning only on the host";
    } else if (text_equal(kind, "socket") || names_socket(draft, value)) {
        if (!is_granted_socket(draft, value) &&
            !(row && text_equal(kind, "socket") && is_any_granted(draft, row->word[2])))
            verdict.reason = "it leads to a socket of the host";
    } else if ((text_equal(kind, "login") || secret_has_name(name)) &&
               !names_shared_file(draft, value)) {
        verdict = (struct withheld_variable){name, "its name marks it as a secret", true};
    } else if (secret_has_shape(value) || scrub_has_login(draft->arena, value)) {
        verdict = (struct withheld_variable){name, "its value has the shape of a secret", true};
    } else if (draft->settings->network.mode == NETWORK_PROXIED && is_proxy_name(name)) {
        verdict.reason = "the sandbox has a proxy of its own";
    } else if (draft->plan->target.root != ROOT_HOST) {
        if (text_equal(name, "PATH"))
            verdict.reason = "a container keeps its own";
        else if (points_into_host(draft, value))
            verdict.reason = "it points into the host's file system";
    }
    return verdict;
}

/* A search for a program would wait there. */
static const char *without_stalled(struct arena *arena, const char *search)
{
    struct strings folders = text_split(arena, search, ":");
    struct strings kept = {0};
    EACH (folder, &folders)
        if (!stalled_on_way(*folder))
            strings_add(arena, &kept, *folder);
    return kept.count == folders.count ? search : strings_join(arena, &kept, ":");
}

/* The outer make's pipe stays outside. With only its -j left, a make inside shares out its own. */
static const char *without_jobserver(struct arena *arena, const char *flags)
{
    const char *option = strstr(flags, " --jobserver-auth=");
    return option ? arena_format(arena, "%.*s%s", (int)(option - flags), flags,
                                 strchrnul(option + 1, ' '))
                  : flags;
}

/* What a variable that names a place on the host is to name instead, or NULL. */
static const char *place_inside(struct draft *draft, const struct row *row, const char *value)
{
    const char *kind = row->word[0];
    if (text_equal(kind, "certificates"))
        return certificates_copy(draft, value);
    /* Playwright takes 0 for a folder in the project. */
    bool moves =
        text_equal(kind, "writes") && !is_writable(draft, value) && !text_equal(value, "0");
    EACH (entry, &draft->notes->home_entries)
        moves |=
            text_equal(kind, "reads") && *value == '/' && text_equal(entry->name, row->word[2]);
    return moves ? path_join(draft->arena, PLAN_HOME, row->word[2]) : NULL;
}

static void filter_entry(struct variable_filter *filter, const char *entry)
{
    struct draft *draft = filter->draft;
    const char *name = name_of(draft->arena, entry);
    const char *value = entry + strlen(name);
    if (!*name || !*value++ || !map_add(draft->arena, &filter->decided, name))
        return;
    const struct row *row = find_host_row(filter, name);
    const char *replacement = row ? place_inside(draft, row, value) : NULL;
    if (replacement) {
        give(draft, name, replacement);
        return;
    }
    if (row && text_equal(row->word[0], "step") && *value && !is_writable(draft, value)) {
        give(draft, name, step_files_add(draft, name));
        return;
    }
    const char *kept = text_equal(name, "MAKEFLAGS") ? without_jobserver(draft->arena, value)
                                                     : user_setup_without_login(draft, name, value);
    struct withheld_variable verdict =
        kept ? judge(filter, row, name, kept)
             : (struct withheld_variable){name, "its value may hold a login", true};
    if (verdict.reason) {
        PUSH(draft->arena, &draft->notes->withheld, verdict);
        strings_add(draft->arena, &draft->plan->removed, name);
    } else if (text_equal(name, "PATH")) {
        give(draft, name, without_stalled(draft->arena, value));
    } else if (kept != value) {
        give(draft, name, kept);
    } else {
        strings_add(draft->arena, &draft->plan->environment, entry);
    }
}

static void add_asked(struct variable_filter *filter)
{
    const struct settings *settings = filter->draft->settings;
    for (size_t i = settings->set_env.count; i > 0; i--)
        offer_entry(filter, settings->set_env.items[i - 1].value);
    struct map passed = {0};
    EACH (name, &settings->pass_env)
        map_add(filter->draft->arena, &passed, name->value);
    for (char **entry = environ; passed.count && *entry; entry++)
        if (map_get_part(&passed, *entry, strcspn(*entry, "=")))
            offer_entry(filter, *entry);
}

/* The user's own value, where it would pass, for us to add to. */
static const char *own_options(const struct variable_filter *filter, const char *name)
{
    const char *own = text_from_environment(name);
    return own && !judge(filter, NULL, name, own).reason ? own : "";
}

/* Java ignores the usual variables. */
static void add_java_proxy(struct variable_filter *filter, const struct row *row)
{
    offer(filter, row->word[1],
          arena_format(filter->draft->arena,
                       "%s -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d "
                       "-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%d %s",
                       own_options(filter, row->word[1]), PLAN_PROXY_PORT, PLAN_PROXY_PORT,
                       row->word[2] ? row->word[2] : ""));
}

/* A container keeps its own PATH, so it would lose the folders that lead to the user's grants. */
static void add_programs(struct variable_filter *filter)
{
    struct draft *draft = filter->draft;
    const char *search = draft->plan->target.root == ROOT_HOST ? NULL : getenv("PATH");
    struct strings folders = text_split(draft->arena, search ? search : "", ":");
    struct strings added = {0};
    EACH (folder, &folders)
        if (names_shared_file(draft, *folder))
            strings_add(draft->arena, &added, *folder);
    EACH (row, &draft->host_variables)
        if (text_equal(row->word[0], "programs"))
            strings_add(draft->arena, &added, path_join(draft->arena, PLAN_HOME, row->word[1]));
    if (!map_get(&filter->decided, "PATH"))
        offer(filter, "QODERSBX_PATH_END", strings_join(draft->arena, &added, ":"));
}

static void add_authority(struct variable_filter *filter)
{
    static const char java[] = "JAVA_TOOL_OPTIONS";
    struct draft *draft = filter->draft;
    EACH (row, &draft->host_variables)
        if (text_equal(row->word[0], "certificates") && !row->word[2])
            offer(filter, row->word[1], PLAN_AUTHORITY "/" PLAN_BUNDLE_NAME);
    offer(filter, java,
          text_trim(draft->arena, arena_format(draft->arena,
                                               "-Djavax.net.ssl.trustStore=" PLAN_AUTHORITY
                                               "/" PLAN_JAVA_STORE_NAME " %s",
                                               own_options(filter, java))));
}

/* Init has the stand-ins, since only the key process knows what a command gives. */
static void withhold_keys(struct variable_filter *filter)
{
    struct draft *draft = filter->draft;
    struct key_grants grants = key_grant_list(draft->arena, &draft->settings->network.keys);
    EACH (grant, &grants) {
        map_add(draft->arena, &filter->decided, grant->name);
        strings_add(draft->arena, &draft->plan->keys, grant->name);
    }
}

static void add_for_tools(struct variable_filter *filter)
{
    struct draft *draft = filter->draft;
    bool is_inspected = network_is_inspected(&draft->settings->network);
    const char *bundle = is_inspected ? NULL : certificates_of_system(draft);
    if (is_inspected)
        add_authority(filter);
    EACH (row, &draft->host_variables) {
        const char *kind = row->word[0];
        if (text_equal(kind, "sets"))
            offer(filter, row->word[1], path_join(draft->arena, PLAN_HOME, row->word[2]));
        if (text_equal(kind, "default") && !getenv(row->word[1]))
            offer(filter, row->word[1], row->word[2]);
        if (text_equal(kind, "java") && draft->settings->network.mode == NETWORK_PROXIED)
            add_java_proxy(filter, row);
        if (bundle && text_equal(kind, "certificates") && !row->word[2] && !getenv(row->word[1]))
            offer(filter, row->word[1], bundle);
    }
    add_programs(filter);
}

static void add_proxy(struct variable_filter *filter)
{
    const char *address =
        arena_format(filter->draft->arena, "http://127.0.0.1:%d", PLAN_PROXY_PORT);
    for (size_t i = 0; i < COUNT_OF(proxy_names); i++)
        offer(filter, proxy_names[i], address);
    offer(filter, "NO_PROXY", "localhost,127.0.0.1,::1");
    offer(filter, "no_proxy", "localhost,127.0.0.1,::1");
    offer(filter, "NODE_USE_ENV_PROXY", "1");
}

static void add_own(struct variable_filter *filter)
{
    struct draft *draft = filter->draft;
    offer(filter, "HOME", PLAN_HOME);
    offer(filter, "USER", draft->plan->user.name);
    offer(filter, "LOGNAME", draft->plan->user.name);
    offer(filter, "QODERSBX_POLICY", PLAN_POLICY);
    offer(filter, "PWD", draft->plan->folder);
    const char *temporary[] = {text_from_environment("TMPDIR"), "/tmp", "/var/tmp", PLAN_HOME};
    for (size_t i = 0; i < COUNT_OF(temporary); i++)
        if (temporary[i] && is_writable(draft, temporary[i]))
            offer(filter, "TMPDIR", temporary[i]);
    if (draft->settings->network.mode == NETWORK_PROXIED)
        add_proxy(filter);
    EACH (entry, &draft->toolchain_variables)
        offer_entry(filter, *entry);
    add_for_tools(filter);
}

void environment_add(struct draft *draft)
{
    struct variable_filter filter = {.draft = draft};
    EACH (name, &draft->settings->block_env)
        map_put(draft->arena, &filter.blocked, text_upper(draft->arena, name->value), name);
    withhold_keys(&filter);
    add_asked(&filter);
    add_own(&filter);
    for (char **entry = environ; *entry; entry++)
        filter_entry(&filter, *entry);
    guard_name_stalled(draft);
}
