#include "policy/checker/location.h"

#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/scope.h"

#include <fnmatch.h>
#include <string.h>

static const char generated_folders[] =
    "build _build dist out target obj node_modules __pycache__ .venv venv .tox .nox .cache "
    ".pytest_cache .mypy_cache .ruff_cache .next .nuxt .turbo .parcel-cache .svelte-kit .gradle "
    "coverage htmlcov .nyc_output CMakeFiles cmake-build-* .eggs zig-cache zig-out .zig-cache";
static const char generated_endings[] =
    ".o .obj .a .so .pyc .pyo .class .gcda .gcno .egg-info .DS_Store .tsbuildinfo .coverage";
static const char history_folders[][7] = {".git", ".hg", ".svn", ".jj", ".bzr", ".pijul"};
/* What a repository can do without. */
static const char history_extras[] =
    "hooks info config description COMMIT_EDITMSG FETCH_HEAD ORIG_HEAD MERGE_* gc.log gc.pid "
    "rebase-merge rebase-apply";
static const char disks[] = "sd* hd* vd* xvd* nvme* mmcblk* md* dm-* loop* nbd* sr* mtd* mapper* "
                            "disk* rdisk* block* zvol* root mem kmem port";
static const char temporary_folders[][13] = {"/tmp", "/var/tmp", "/dev/shm", "/private/tmp"};

static bool matches_everything(const char *name)
{
    /* "*", "**", ".*", "*.*", "?*", ".[!.]*" and the like */
    return value_has(name, MARK_STAR MARK_DEEP) &&
           !name[strspn(name, MARK_STAR MARK_DEEP MARK_ONE MARK_SET ".!^]")];
}

static void strip_wildcards(struct judge *judge, struct location *place)
{
    char *base = arena_copy(judge->arena, place->path);
    char *slash = base + strlen(base);
    while ((slash = memrchr(base, '/', (size_t)(slash - base))) && matches_everything(slash + 1)) {
        *slash = '\0';
        place->everything = true;
    }
    place->base = *base ? base : "/";
}

static bool is_generated(const struct strings *names)
{
    for (size_t i = 0; i < names->count; i++) {
        const char *ending = strrchr(names->items[i], '.');
        if (value_listed(names->items[i], generated_folders) ||
            (ending && value_listed(ending, generated_endings)))
            return true;
    }
    return false;
}

static bool is_history(struct judge *judge, const struct strings *names)
{
    const char *const *name = names->items;
    name += names->count > 1 && text_equal(*name, MARK_DEEP);
    if (**name != '.' || value_has(*name, MARKS_UNKNOWN MARK_NUMBER MARK_FRESH) ||
        (name + 1 < names->items + names->count && value_listed(name[1], history_extras)) ||
        text_ends_with(names->items[names->count - 1], ".lock"))
        return false;
    const char *pattern = disk_pattern(judge->arena, *name);
    for (size_t i = 0; i < COUNT_OF(history_folders); i++)
        if (fnmatch(pattern, history_folders[i], judge->dialect->windows ? FNM_CASEFOLD : 0) == 0)
            return true;
    return false;
}

static enum location_kind classify_inside(struct judge *judge, const char *rest)
{
    if (!*rest)
        return LOCATION_WORKSPACE;
    struct strings names = text_split(judge->arena, rest, "/");
    if (is_history(judge, &names))
        return LOCATION_HISTORY;
    bool generated = !value_has(rest, MARKS_UNKNOWN) && is_generated(&names);
    return generated ? LOCATION_GENERATED : LOCATION_INSIDE;
}

/* Named outright in a temporary folder, away from the workspace and the home folder, and either
 * not there yet or a loose file. */
static bool is_scratch(struct judge *judge, const struct location *place, const char *spelled)
{
    for (size_t i = 0; i < COUNT_OF(temporary_folders); i++) {
        const char *rest = path_below(place->base, temporary_folders[i]);
        if (!rest || !*rest || strchr(MARKS_WILD, *rest) || strstr(spelled, "..") ||
            scope_reason(judge, spelled))
            continue;
        size_t length = (size_t)(rest - place->base) + strcspn(rest, "/");
        const char *top = arena_copy_bytes(judge->arena, place->base, length);
        if (path_within(judge->context->workspace, top) || path_within(judge->context->home, top) ||
            (*spelled != '/' && path_within(judge->context->workspace, scope_folder(judge))))
            return false;
        return disk_type(judge, top) != S_IFDIR || !disk_type(judge, place->base);
    }
    return false;
}

static enum location_kind classify(struct judge *judge, const struct location *place,
                                   const char *spelled)
{
    const char *rest = path_below(place->base, judge->context->workspace);
    const char *device = text_after(place->path, "/dev/");
    if (value_has(place->path, MARK_FRESH))
        return LOCATION_SCRATCH;
    if ((device && value_listed(device, disks)) || strcasestr(place->path, "/PhysicalDrive"))
        return LOCATION_DISK;
    if (rest)
        return classify_inside(judge, rest);
    if (device && value_listed(device, "tcp/* udp/* fd/* pts/* tty* stdin"))
        return LOCATION_SCRATCH;
    return is_scratch(judge, place, spelled) ? LOCATION_SCRATCH : LOCATION_OUTSIDE;
}

struct location location_classify(struct judge *judge, const char *path, const char *spelled)
{
    struct location place = {.kind = LOCATION_UNKNOWN, .path = path, .base = path};
    if (*path != '/')
        return place;
    strip_wildcards(judge, &place);
    place.kind = classify(judge, &place, spelled);
    return place;
}

const char *location_spell(struct judge *judge, const char *path)
{
    if (!judge->dialect->windows || path[0] != '/' || !path[1] || path[2] != ':')
        return path;
    char *spelled = arena_format(judge->arena, "%s%s", path + 1, path[3] ? "" : "/");
    return text_exchange(spelled, '/', '\\');
}

bool location_is_home(struct judge *judge, const char *path)
{
    const struct strings *environment = judge->context->environment;
    return text_equal(path, judge->context->home) ||
           (environment && text_equal(path, strings_lookup(environment, "HOME")));
}

static const char *describe_home(struct judge *judge, const char *path)
{
    const char *folder = scope_folder(judge);
    bool namesake = disk_type(judge, path_join(judge->arena, folder, "$HOME")) ||
                    disk_type(judge, path_join(judge->arena, folder, "~"));
    return arena_format(judge->arena, "the home folder (%s)%s", path,
                        namesake ? ", not the project's folder of that name" : "");
}

static const char *describe_search(struct judge *judge, const char *pattern)
{
    size_t length = (size_t)(strstr(pattern, "/" MARK_DEEP "/") - pattern);
    const char *folder =
        location_spell(judge, length ? arena_copy_bytes(judge->arena, pattern, length) : "/");
    const char *name = path_name(pattern);
    if (text_equal(name, MARK_SOME))
        return arena_format(judge->arena, "some of the files under %s", folder);
    return arena_format(judge->arena, "every %s under %s", name, folder);
}

static const char *describe_base(struct judge *judge, const struct location *place)
{
    const char *base = place->base;
    const char *workspace = judge->context->workspace;
    if (text_equal(base, "/"))
        return "the whole file system (/)";
    if (place->kind == LOCATION_WORKSPACE)
        return arena_format(judge->arena, "the workspace (%s)", base);
    if (location_is_home(judge, base))
        return describe_home(judge, base);
    if (place->kind == LOCATION_HISTORY)
        return arena_format(judge->arena, "the project's history (%s)", base);
    if (place->kind == LOCATION_DISK)
        return arena_format(judge->arena, "the disk %s", base);
    if (path_within(workspace, base))
        return arena_format(judge->arena, "%s (which holds the workspace)", base);
    return strstr(base, "/" MARK_DEEP "/") ? describe_search(judge, base)
                                           : location_spell(judge, base);
}

const char *location_describe(struct judge *judge, const struct location *place)
{
    if (place->kind == LOCATION_UNKNOWN)
        return "a path that is not known until it runs";
    const char *base = describe_base(judge, place);
    return place->everything ? arena_format(judge->arena, "everything in %s", base) : base;
}
