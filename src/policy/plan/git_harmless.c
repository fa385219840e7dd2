#include "policy/plan/git_harmless.h"

#include "base/past_workspace.h"
#include "base/path.h"
#include "formats/secret.h"
#include "policy/plan/mounts.h"

#include <ctype.h>
#include <string.h>

enum { MAX_TEXT = 1000 };

struct git_harmless git_harmless_start(struct arena *arena, const struct plan *plan,
                                       bool is_new_repository)
{
    return (struct git_harmless){.arena = arena,
                                 .plan = plan,
                                 .is_new_repository = is_new_repository,
                                 .rules = table_read(arena, "config/git-harmless.txt")};
}

/* It is no option, and no part of it reads as a setting, should git see the file half written. */
static bool is_plain(const char *text)
{
    for (const char *at = text; *at; at++)
        if (iscntrl((unsigned char)*at) || strchr("=\"\\", *at))
            return false;
    return *text != '-' && strlen(text) <= MAX_TEXT && !secret_has_shape(text);
}

static bool is_made_of(const char *text, const char *others)
{
    return isalnum((unsigned char)*text) && !text[text_name_length(text, others)];
}

/* A push runs that repository's hooks on this machine. */
static bool is_out_of_reach(const struct git_harmless *judge, const char *path)
{
    struct arena *arena = judge->arena;
    const char *real = *path == '/' ? path_real(arena, path) : NULL;
    if (!text_equal(real, path) || path_within(real, judge->plan->notes->state) ||
        past_workspace_around(arena, real))
        return false;
    /* Git looks in PATH/.git first. */
    const char *inner = path_join(arena, real, ".git");
    return !mounts_can_write(arena, judge->plan, inner) &&
           (path_has_entry(arena, real, "HEAD") || path_has_entry(arena, inner, "HEAD"));
}

static bool is_address(const struct git_harmless *judge, const char *url)
{
    static const char *const schemes[] = {"https://", "http://", "git://", "ssh://"};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        const char *rest = text_after(url, schemes[i]);
        /* In a web address even a user name alone may be a token. */
        if (rest)
            return is_made_of(rest, *url == 'h' ? "-._~:/+" : "-._~:/+@") && !strstr(rest, "@-");
    }
    /* [USER@]HOST:PATH. With "::" or "://" it would name a helper program. */
    const char *colon = url + text_name_length(url, "-._@");
    if (*colon == ':')
        return is_made_of(url, "-._~:/+@") && !strchr(colon + 1, ':') && colon[1] != '-' &&
               !strstr(url, "://") && !strstr(url, "@-");
    const char *file = text_after(url, "file://");
    return !strchr(url, '%') && is_out_of_reach(judge, file ? file : url);
}

static bool fits(const struct git_harmless *judge, const char *kind, const char *value)
{
    if (text_equal(kind, "url"))
        return !value || is_address(judge, value);
    if (text_equal(kind, "remote"))
        return !value || text_equal(value, ".") || strings_contain(&judge->remotes, value);
    return text_equal(kind, "any") || judge->is_new_repository;
}

bool git_harmless_is(const struct git_harmless *judge, const char *name, const char *value)
{
    const char *part = gitconfig_subsection(judge->arena, name);
    if ((value && !is_plain(value)) || (part && !is_plain(part)) ||
        (part && text_starts_with(name, "remote.") && !is_made_of(part, "-._")))
        return false;
    EACH (row, &judge->rules)
        if (table_matches(row->word[1], name))
            return fits(judge, row->word[0], value);
    return false;
}

const char *git_harmless_remote_of(struct arena *arena, const char *name)
{
    return table_matches("remote.*.url", name) ? gitconfig_subsection(arena, name) : NULL;
}
