/* What git inside learns of the user's own configuration: who they are, and nothing that runs a
 * program or holds a credential. */
#include "base/file.h"
#include "base/past_workspace.h"
#include "base/path.h"
#include "formats/gitconfig.h"
#include "formats/secret.h"
#include "formats/table.h"
#include "policy/plan/draft.h"
#include "policy/plan/place.h"

#include <fnmatch.h>
#include <string.h>

enum { MAX_FILE = 1024 * 1024, MAX_FILES = 32 };

static const char *const carried[] = {"user.name",     "user.email", "init.defaultbranch",
                                      "core.autocrlf", "core.eol",   "pull.rebase"};

struct git_user {
    struct draft *draft;
    const char *values[COUNT_OF(carried)];
    const char *ignore_file;
    unsigned files_read;
};

static bool applies(const struct draft *draft, const char *folder, const char *condition)
{
    struct arena *arena = draft->arena;
    const char *folded = text_after(condition, "gitdir/i:");
    const char *pattern = folded ? folded : text_after(condition, "gitdir:");
    if (!pattern)
        return !*condition;
    const char *tail = text_ends_with(pattern, "/") ? "/*" : "";
    if (text_starts_with(pattern, "~/") || text_starts_with(pattern, "./") || *pattern == '/')
        pattern = path_resolve(arena, gitconfig_path(arena, folder, pattern));
    else
        pattern = arena_format(arena, "*%s", path_clean(arena, pattern));
    return fnmatch(arena_format(arena, "%s%s", pattern, tail),
                   path_join(arena, draft->workspace->identity, ".git"),
                   folded ? FNM_CASEFOLD : 0) == 0;
}

/* NULL for a file that a sandbox could have redirected to one that it cannot read itself. */
static const char *read_file(struct draft *draft, const char *path, struct place *place)
{
    if (!path || !place_find(draft, path, place))
        return NULL;
    const char *link = place_untrusted_link(draft, place);
    if (link && !path_within_any(place->real, &draft->changeable)) {
        const char *workspace = past_workspace_around(draft->arena, link);
        if (!workspace || !path_within(place->real, workspace))
            return NULL;
    }
    return file_read_no_links(draft->arena, place->real, MAX_FILE, NULL);
}

static void read_config(struct git_user *user, const char *path)
{
    struct draft *draft = user->draft;
    struct place place;
    const char *text = user->files_read++ < MAX_FILES ? read_file(draft, path, &place) : NULL;
    if (!text)
        return;
    /* A file that a sandbox can write or redirect may not name others for us to read. */
    bool may_name_files =
        !path_within_any(place.real, &draft->changeable) && !place_untrusted_link(draft, &place);
    const char *folder = path_parent(draft->arena, path);
    struct gitconfig config = gitconfig_parse(draft->arena, text);
    EACH (entry, &config) {
        const char *condition = gitconfig_include_condition(draft->arena, entry);
        if (may_name_files && condition && applies(draft, folder, condition))
            read_config(user, gitconfig_path(draft->arena, folder, entry->value));
        if (may_name_files && text_equal(entry->name, "core.excludesfile"))
            user->ignore_file = gitconfig_path(draft->arena, folder, entry->value);
        for (size_t i = 0; i < COUNT_OF(carried); i++)
            if (text_equal(entry->name, carried[i]))
                user->values[i] = entry->value;
    }
}

static void add_entry(struct buffer *text, const char *name, const char *value)
{
    int dot = (int)strcspn(name, ".");
    buffer_format(text, "[%.*s]\n\t%s = \"", dot, name, name + dot + 1);
    for (; *value; value++) {
        if (strchr("\"\\\n", *value))
            buffer_add_char(text, '\\');
        buffer_add_char(text, (char)(*value == '\n' ? 'n' : *value));
    }
    buffer_add_text(text, "\"\n");
}

static void add_home_file(struct draft *draft, const char *name, const char *text)
{
    home_put_file(draft, name, text, strlen(text));
}

void git_user_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    const char *home = draft->settings->home;
    const char *folder = table_path(arena, home, "${XDG_CONFIG_HOME:-~/.config}/git");
    struct git_user user = {.draft = draft, .ignore_file = path_join(arena, folder, "ignore")};
    const char *chosen = table_path(arena, home, "$GIT_CONFIG_GLOBAL");
    read_config(&user, chosen ? chosen : path_join(arena, folder, "config"));
    if (!chosen)
        read_config(&user, path_join(arena, home, ".gitconfig"));

    /* Inside, the files of other users have no owner that git knows. */
    AUTO_BUFFER struct buffer text = {0};
    add_entry(&text, "safe.directory", "*");
    for (size_t i = 0; i < COUNT_OF(carried); i++)
        if (user.values[i])
            add_entry(&text, carried[i], user.values[i]);
    struct place place;
    const char *ignored = read_file(draft, user.ignore_file, &place);
    if (ignored && !place_untrusted_link(draft, &place) && !secret_has_shape(ignored)) {
        add_entry(&text, "core.excludesfile", "~/.gitignore-host");
        add_home_file(draft, ".gitignore-host", ignored);
    }
    add_home_file(draft, ".gitconfig", buffer_text(&text));
}
