/* What git inside gets of the user's own configuration: all of it but the credentials, with the
 * files that it names. */
#include "base/path.h"
#include "formats/gitconfig.h"
#include "formats/gitrepo.h"
#include "formats/scrub.h"
#include "formats/secret.h"
#include "formats/table.h"
#include "policy/managed/bounds.h"
#include "policy/plan/guard.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_FILES = 32, MAX_VARIABLES = 256 };

struct git_setting {
    struct gitconfig_entry entry;
    const struct row *rule;       /* or NULL */
    const char *path;             /* on the host, if the rule is for a path and it may be used */
    struct git_settings *include; /* of a condition that git inside is to test */
};

struct git_settings {
    VECTOR(struct git_setting);
};

struct git_user {
    struct draft *draft;
    struct table rules;
    struct git_settings settings;
    unsigned files_read;
    unsigned files_put;
    bool signs_by_ssh;
};

static bool is_kind(const struct git_setting *setting, const char *kind)
{
    return setting->rule && text_equal(setting->rule->word[0], kind);
}

static bool is_in_folder(const struct draft *draft, const char *folder, const char *pattern,
                         int flags)
{
    struct arena *arena = draft->arena;
    const char *tail = text_ends_with(pattern, "/") ? "/*" : "";
    if (text_starts_with(pattern, "~/") || text_starts_with(pattern, "./") || *pattern == '/')
        pattern = path_resolve(arena, gitconfig_path(arena, folder, pattern));
    else
        pattern = arena_format(arena, "*%s", path_clean(arena, pattern));
    struct gitrepo repo;
    if (!gitrepo_find(arena, draft->workspace->identity, &repo) ||
        !gitrepo_points_back(arena, &repo))
        repo.git_folder = path_join(arena, draft->workspace->identity, ".git");
    return fnmatch(arena_format(arena, "%s%s", pattern, tail), repo.git_folder, flags) == 0;
}

static void read_config(struct git_user *user, const char *path, struct git_settings *settings);

/* Other projects' files stay out, so a condition on the folder is settled here. */
static void read_include(struct git_user *user, const struct gitconfig_entry *entry,
                         const char *condition, const char *folder, struct git_settings *settings)
{
    struct arena *arena = user->draft->arena;
    const char *path = gitconfig_path(arena, folder, entry->value);
    const char *folded = text_after(condition, "gitdir/i:");
    const char *pattern = folded ? folded : text_after(condition, "gitdir:");
    if (*condition && !pattern) {
        struct git_settings *include = arena_alloc(arena, sizeof *include);
        read_config(user, path, include);
        PUSH(arena, settings, (struct git_setting){.entry = *entry, .include = include});
    } else if (!pattern || is_in_folder(user->draft, folder, pattern, folded ? FNM_CASEFOLD : 0)) {
        read_config(user, path, settings);
    }
}

/* `folder` is where the entry's file lies, or NULL if it may not name other files. */
static void add_setting(struct git_user *user, const struct gitconfig_entry *entry,
                        const char *folder, struct git_settings *settings)
{
    struct arena *arena = user->draft->arena;
    const char *condition = gitconfig_include_condition(arena, entry);
    if (condition) {
        if (folder)
            read_include(user, entry, condition, folder, settings);
        return;
    }
    struct git_setting setting = {.entry = *entry};
    EACH (row, &user->rules)
        if (!setting.rule && table_matches(row->word[1], entry->name))
            setting.rule = row;
    /* A relative path starts in the project. */
    if (folder && (*entry->value == '/' || text_starts_with(entry->value, "~/")))
        setting.path = gitconfig_path(arena, folder, entry->value);
    if (text_equal(entry->name, "gpg.format"))
        user->signs_by_ssh = text_equal(entry->value, "ssh");
    PUSH(arena, settings, setting);
}

static void read_config(struct git_user *user, const char *path, struct git_settings *settings)
{
    struct draft *draft = user->draft;
    struct place place;
    const char *text =
        user->files_read++ < MAX_FILES ? home_read_file(draft, path, &place, NULL) : NULL;
    if (!text)
        return;
    /* A file that a sandbox can write or redirect may not name others for us to read. */
    bool may_name_files =
        !path_within_any(place.real, &draft->changeable) && !place_untrusted_link(draft, &place);
    const char *folder = may_name_files ? path_parent(draft->arena, path) : NULL;
    struct gitconfig config = gitconfig_parse(draft->arena, text);
    EACH (entry, &config)
        add_setting(user, entry, folder, settings);
}

/* GIT_CONFIG_COUNT and its fellows. They may hold credentials, so they do not pass as variables. */
static void read_variables(struct git_user *user)
{
    struct arena *arena = user->draft->arena;
    const char *count = text_from_environment("GIT_CONFIG_COUNT");
    struct gitconfig given = {0};
    for (unsigned long i = 0; count && i < strtoul(count, NULL, 10) && i < MAX_VARIABLES; i++) {
        const char *name = getenv(arena_format(arena, "GIT_CONFIG_KEY_%lu", i));
        const char *value = getenv(arena_format(arena, "GIT_CONFIG_VALUE_%lu", i));
        if (name && value && strchr(name, '.'))
            PUSH(arena, &given, (struct gitconfig_entry){.name = name, .value = value});
    }
    /* This spells the names as a file's are. */
    struct gitconfig config = gitconfig_parse(arena, gitconfig_write(arena, &given));
    EACH (entry, &config)
        add_setting(user, entry, "/", &user->settings);
}

static struct git_user *read_all(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const char *home = draft->settings->home;
    struct git_user *user = arena_alloc(arena, sizeof *user);
    *user =
        (struct git_user){.draft = draft, .rules = table_read(arena, "config/git-settings.txt")};
    /* An image has its own, without what the host's packages have added, such as git-lfs. */
    if (draft->plan->target.root != ROOT_HOST && !text_from_environment("GIT_CONFIG_NOSYSTEM"))
        read_config(user, table_path(arena, home, "${GIT_CONFIG_SYSTEM:-/etc/gitconfig}"),
                    &user->settings);
    const char *chosen = table_path(arena, home, "$GIT_CONFIG_GLOBAL");
    read_config(
        user, chosen ? chosen : table_path(arena, home, "${XDG_CONFIG_HOME:-~/.config}/git/config"),
        &user->settings);
    if (!chosen)
        read_config(user, path_join(arena, home, ".gitconfig"), &user->settings);
    read_variables(user);
    return user;
}

/* The host's programs come with it, and an image has its own. */
static bool is_of_the_system(struct arena *arena, const char *path)
{
    return system_has_folder(arena, arena_copy_bytes(arena, path, 1 + strcspn(path + 1, "/")));
}

static void show_folders(struct draft *draft, const struct git_settings *settings)
{
    EACH (setting, settings) {
        struct place place;
        if (setting->include)
            show_folders(draft, setting->include);
        if (!is_kind(setting, "folder") || !setting->path ||
            !place_find(draft, setting->path, &place) || !S_ISDIR(place.status.st_mode) ||
            place_untrusted_link(draft, &place) || path_within(draft->settings->home, place.real) ||
            workspace_lies_in(draft->workspace, place.real) || mounts_is_reserved(place.real) ||
            mounts_is_state(draft, place.real) || is_of_the_system(draft->arena, place.real) ||
            !bounds_lets_in(draft->arena, draft->settings, place.real))
            continue;
        mounts_show_if_absent(draft, &place,
                              arena_format(draft->arena, "git's %s", setting->entry.name));
    }
}

void git_user_show(struct draft *draft)
{
    draft->git_user = read_all(draft);
    show_folders(draft, &draft->git_user->settings);
}

static const char *put_file(struct git_user *user, const char *name, const char *text,
                            size_t length)
{
    struct arena *arena = user->draft->arena;
    name = arena_format(arena, ".git-host/%u-%s", ++user->files_put, strrchr(name, '.') + 1);
    home_put_file(user->draft, name, text, length);
    return path_join(arena, PLAN_HOME, name);
}

/* Where git inside finds the file or folder; NULL if nowhere. */
static const char *bring_in(struct git_user *user, const char *name, const char *path)
{
    struct draft *draft = user->draft;
    struct place place;
    size_t length = 0;
    if (!place_find(draft, path, &place))
        return NULL;
    if (mounts_is_shown(draft, place.real))
        return workspace_to_inside(draft->arena, draft->workspace, place.real);
    /* With the public half, ssh-keygen asks the agent. */
    if (text_equal(name, "user.signingkey") && !text_ends_with(path, ".pub"))
        path = arena_format(draft->arena, "%s.pub", path);
    const char *text = home_read_file(draft, path, &place, &length);
    if (!text || place_untrusted_link(draft, &place))
        return NULL;
    if (!secret_has_shape(text))
        return put_file(user, name, text, length);
    DRAFT_WARN(draft,
               "%s (git's %s) seems to hold a secret, and stays outside; --read-path %s shows it",
               path, name, text_quote(draft->arena, place.real));
    return NULL;
}

static bool has_signer(const struct git_user *user)
{
    const struct draft *draft = user->draft;
    const char *socket = text_from_environment("SSH_AUTH_SOCK");
    EACH (path, &draft->notes->granted)
        if (user->signs_by_ssh ? strstr(*path, "/.ssh/id_") || text_ends_with(*path, "/.ssh") ||
                                     (socket && text_equal(*path, path_real(draft->arena, socket)))
                               : strstr(*path, "gnupg") != NULL)
            return true;
    return false;
}

static bool stays_out(struct git_user *user, const struct git_setting *setting)
{
    struct draft *draft = user->draft;
    if (is_kind(setting, "signs") && !has_signer(user)) {
        static const char off[] = " false no off 0  ";
        if (text_equal(setting->entry.name, "commit.gpgsign"))
            draft->notes->signing_remedy =
                strcasestr(off, arena_format(draft->arena, " %s ", setting->entry.value)) ? NULL
                : user->signs_by_ssh ? "--preset git-ssh"
                                     : "--preset gpg";
        return true;
    }
    return is_kind(setting, "host") || secret_has_shape(setting->entry.value) ||
           (is_kind(setting, "proxy") && draft->settings->network.mode != NETWORK_FULL) ||
           (is_kind(setting, "program") && draft->plan->target.root != ROOT_HOST);
}

/* `config` holds the entries that come first. */
static const char *write_settings(struct git_user *user, const struct git_settings *settings,
                                  struct gitconfig config)
{
    struct arena *arena = user->draft->arena;
    EACH (setting, settings) {
        struct gitconfig_entry entry = setting->entry;
        if (stays_out(user, setting))
            continue;
        if (setting->include) {
            const char *text = write_settings(user, setting->include, (struct gitconfig){0});
            entry.value = put_file(user, ".include", text, strlen(text));
        } else if (setting->path && (is_kind(setting, "file") || is_kind(setting, "folder"))) {
            const char *inside = bring_in(user, entry.name, setting->path);
            entry.value = inside ? inside : entry.value;
            if (text_ends_with(entry.name, "sslcainfo"))
                strings_add_once(arena, &user->draft->plan->certificates, setting->path);
        }
        PUSH(arena, &config, entry);
    }
    return scrub_config(arena, gitconfig_write(arena, &config));
}

void git_user_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    /* Only now is it known which files are denied. */
    struct git_user *user = draft->notes->denied.count ? read_all(draft) : draft->git_user;
    /* Inside, the files of other users have no owner that git knows. */
    struct gitconfig first = {0};
    PUSH(arena, &first, (struct gitconfig_entry){.name = "safe.directory", .value = "*"});
    EACH (row, &user->rules) {
        const char *inside = row->word[2]
                                 ? bring_in(user, row->word[1],
                                            table_path(arena, draft->settings->home, row->word[2]))
                                 : NULL;
        if (inside)
            PUSH(arena, &first, (struct gitconfig_entry){.name = row->word[1], .value = inside});
    }
    const char *text = write_settings(user, &user->settings, first);
    home_put_file(draft, ".gitconfig", text, strlen(text));
}
