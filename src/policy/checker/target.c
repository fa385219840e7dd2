#include "policy/checker/target.h"

#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/location.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"

#include <ctype.h>
#include <string.h>

static const struct effect {
    char verb[40];
    char rule[16];
    char outside[24]; /* the rule, where it is dangerous outside the workspace */
    bool follows;     /* a link at the end of the path */
    bool destroys;
} effects[] = {
    [ACTION_WRITE] = {"writes to", "write", "", true, false},
    [ACTION_PLACE] = {"writes", "write", "", true, false},
    [ACTION_PLANT] = {"adds to what the host runs or obeys:", "write", "autorun-outside", true,
                      false},
    [ACTION_OVERWRITE] = {"overwrites", "overwrite", "overwrite-outside", true, true},
    [ACTION_EDIT] = {"rewrites", "overwrite", "overwrite-outside", true, true},
    [ACTION_DELETE] = {"deletes", "delete", "delete-outside", false, true},
    [ACTION_DELETE_TREE] = {"deletes", "delete", "delete-outside", false, true},
    [ACTION_MOVE] = {"moves away", "move", "move-outside", false, true},
    [ACTION_CHANGE_TREE] = {"changes owners or permissions all over", "permissions",
                            "permissions-outside", true, false},
};

/* Slashes for backslashes, and a slash before a drive. */
static const char *from_windows(struct judge *judge, const char *value)
{
    char *path = text_exchange(arena_format(judge->arena, "/%s", value), '\\', '/');
    if (text_starts_with(path, "///?/"))
        path += 4;
    if (!isalpha((unsigned char)path[1]) || path[2] != ':')
        return path + 1;
    return arena_format(judge->arena, "/%c:/%s", toupper((unsigned char)path[1]), path + 3);
}

static const char *joined_path(struct judge *judge, const char *value)
{
    if (judge->dialect->windows)
        value = from_windows(judge, value);
    if (*value == '/' || (*value && strchr(MARKS_UNKNOWN, *value)))
        return value;
    const char *folder = scope_folder(judge);
    judge_spend(judge, 2 * strlen(folder));
    return path_join(judge->arena, folder, value);
}

const char *target_path(struct judge *judge, const char *value)
{
    const char *path = joined_path(judge, value);
    if (*path != '/')
        return path;
    const char *clean = path_clean(judge->arena, path);
    bool on_drive = judge->dialect->windows && path[1] && path[2] == ':';
    return on_drive && strncmp(clean, path, 3) != 0
               ? arena_format(judge->arena, "%.3s%s", path, clean[1] ? clean : "")
               : clean;
}

static bool is_spelled_as_folder(struct judge *judge, const char *value)
{
    const char *name = path_name(value);
    return !*name || text_equal(name, ".") || text_equal(name, "..") ||
           (judge->dialect->windows && text_ends_with(value, "\\"));
}

bool target_is_folder(struct judge *judge, const char *value)
{
    const char *path = target_path(judge, value);
    return is_spelled_as_folder(judge, value) || location_is_home(judge, path) ||
           disk_type(judge, path) == S_IFDIR;
}

bool target_is_sink(struct judge *judge, const char *value)
{
    if (judge->dialect->windows)
        return !strcasecmp(value, "nul") || !strcasecmp(value, "nul:") || !strcasecmp(value, "con");
    const char *device = text_after(value, "/dev/");
    return device && value_listed(device, "null stdout stderr tty zero fd/1 fd/2 fd/63");
}

/* Links count where they lead into the workspace or out of it; elsewhere the spelling stays. */
static const char *resolve(struct judge *judge, const char *value, bool follows)
{
    const char *path = target_path(judge, value);
    const char *workspace = judge->context->workspace;
    if (*path != '/')
        return path;
    bool climbs = !judge->dialect->windows && strstr(value, "..");
    const char *real = disk_resolve(judge, climbs ? joined_path(judge, value) : path,
                                    follows || is_spelled_as_folder(judge, value));
    bool matters = path_within(path, workspace) || path_within(real, workspace) ||
                   path_within(workspace, real);
    return matters || text_starts_with(path, "/tmp/") ? real : path;
}

/* Moving a download into the project is routine; moving what a system or its user lives on is not.
 */
static bool is_vital(struct judge *judge, const struct location *place)
{
    const char *in_home = path_below(place->base, judge->context->home);
    if (path_within(judge->context->workspace, place->base) || location_is_home(judge, place->base))
        return true;
    if (in_home)
        return *in_home == '.' || (!strchr(in_home, '/') && !strchr(in_home, '.'));
    if (judge->dialect->windows && place->base[1] && place->base[2] == ':')
        return !strchr(path_name(place->base), '.') || strcasestr(place->base, ":/Windows/");
    return !strchr(place->base + 1, '/') ||
           value_listed(place->base, "/etc/* /usr/* /bin/* /sbin/* /lib* /boot/* /var/lib/*");
}

static void rate(struct judge *judge, const struct location *place, enum action action,
                 struct target_report *report)
{
    const struct effect *effect = &effects[action];
    bool deletes = action == ACTION_DELETE || action == ACTION_DELETE_TREE;
    const char *rule = NULL;
    report->harm = effect->destroys || *effect->outside ? HARM_FILES : HARM_NONE;
    if (place->kind == LOCATION_DISK && action != ACTION_CHANGE_TREE) {
        rule = "disk";
        report->harm = HARM_SYSTEM;
    } else if (place->kind == LOCATION_OUTSIDE && *effect->outside) {
        rule = action != ACTION_MOVE || is_vital(judge, place) ? effect->outside : NULL;
    } else if (place->kind == LOCATION_HISTORY && effect->destroys) {
        rule = "destroy-history";
        report->harm = HARM_HISTORY;
    } else if (place->kind == LOCATION_WORKSPACE) {
        bool whole = action == ACTION_DELETE_TREE || (action == ACTION_MOVE && !place->everything);
        if (whole || (place->everything && (deletes || action == ACTION_OVERWRITE)))
            rule = deletes ? "delete-workspace" : "destroy-workspace";
    }
    report->class = rule ? CLASS_DANGEROUS : CLASS_UNKNOWN;
    report->rule = rule ? rule : effect->rule;
}

static bool reaches_workspace_files(struct judge *judge, const struct location *place)
{
    if (place->kind == LOCATION_OUTSIDE) {
        size_t known = strcspn(place->base, MARKS_ALL);
        return place->base[known] ? strncmp(judge->context->workspace, place->base, known) == 0
                                  : path_within(judge->context->workspace, place->base);
    }
    /* Had a `cd` to a missing folder failed, the command would run where it was. */
    if (place->kind == LOCATION_GENERATED)
        return !text_equal(scope_folder(judge), judge->context->folder) &&
               disk_type(judge, scope_folder(judge)) != S_IFDIR;
    return place->kind != LOCATION_SCRATCH && place->kind != LOCATION_DISK;
}

/* A glob inside the workspace may pass through a link that leads out of it. */
static void judge_linked_matches(struct judge *judge, const struct strings *matches,
                                 enum action action, bool follows)
{
    EACH (match, matches) {
        const char *real = disk_resolve(judge, value_from_text(judge->arena, *match), follows);
        if (!path_within(real, judge->context->workspace) && value_is_exact(real))
            target_judge(judge, real, action);
    }
}

static bool is_run_by_host(struct judge *judge, const char *path)
{
    bool is_run =
        autorun_covers(judge, path) || autorun_covers(judge, disk_resolve(judge, path, true));
    EACH (alias, &judge->context->aliases)
        if (path_within(path, alias->path))
            is_run |=
                autorun_covers(judge, path_rebase(judge->arena, path, alias->path, alias->source));
    return is_run;
}

/* Making a new file destroys nothing. */
static enum action refine_write(struct judge *judge, const struct location *place,
                                const char *value, enum action action)
{
    const char *path = place->path;
    bool inside = path_within(path, judge->context->workspace);
    bool exists = value_is_exact(path) ? disk_type(judge, path) != 0 : inside;
    if (exists || place->kind == LOCATION_HISTORY)
        return ACTION_OVERWRITE;
    if (inside)
        return ACTION_PLACE;
    /* What this disk lacks says nothing of Windows's, nor of the kernel's own files. */
    if (place->kind != LOCATION_OUTSIDE || !value_is_exact(path) || judge->dialect->windows ||
        value_listed(path, "/dev/* /proc/* /sys/*"))
        return action;
    /* After a link, ".." leads elsewhere than its spelling says. */
    if (action == ACTION_OVERWRITE &&
        !(disk_lacks(judge, path) && disk_lacks(judge, joined_path(judge, value))))
        return action;
    return is_run_by_host(judge, path) ? ACTION_PLANT : ACTION_PLACE;
}

void target_judge(struct judge *judge, const char *value, enum action action)
{
    if (!*value) {
        report_unknown(judge, effects[action].rule, "is given an empty name");
        return;
    }
    if ((action <= ACTION_OVERWRITE && target_is_sink(judge, value)) ||
        !judge_spend(judge, 128 + 4 * strlen(value)))
        return;
    struct location place =
        location_classify(judge, resolve(judge, value, effects[action].follows), value);
    bool inside = path_within(place.path, judge->context->workspace);
    struct target_report report = {.reason = scope_reason(judge, value)};
    bool wild = value_has(place.path, MARKS_WILD);
    if (wild)
        disk_glob(judge, place.path, &report.matches);

    if (action == ACTION_PLACE || action == ACTION_OVERWRITE)
        action = refine_write(judge, &place, value, action);
    rate(judge, &place, action, &report);
    report.verb = effects[action].verb;
    report.what = location_describe(judge, &place);
    report.path = place.kind == LOCATION_UNKNOWN ? NULL : location_spell(judge, place.path);
    report_target(judge, &report);
    if (effects[action].destroys && reaches_workspace_files(judge, &place))
        judge->verdict->destroys_workspace_files = true;

    bool follows = effects[action].follows || is_spelled_as_folder(judge, value);
    if (inside && wild && (follows || value_has(path_parent(judge->arena, place.path), MARKS_WILD)))
        judge_linked_matches(judge, &report.matches, action, follows);
}
