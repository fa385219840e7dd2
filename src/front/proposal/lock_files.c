/* Presets and hosts, from the lock files in a project's top folders. */
#include "front/proposal/proposal.h"

#include "base/dirents.h"
#include "base/path.h"
#include "base/stalled.h"
#include "formats/domain.h"
#include "formats/table.h"
#include "policy/plan/names.h"
#include "policy/settings/preset.h"

#include <string.h>

enum { MAX_DEPTH = 2, MAX_LOCK_BYTES = 64 * 1024 * 1024, MAX_URL_START = 2048 };

struct lock_file {
    const char *path; /* relative */
    const struct row *row;
};

struct lock_search {
    struct proposal *proposal;
    struct table table;
    VECTOR(struct lock_file) files;
    VECTOR(struct domain_pattern) allowed; /* by the presets */
};

static void find_files(struct lock_search *search, const char *folder, unsigned depth)
{
    struct arena *arena = search->proposal->arena;
    struct strings files = dirents_paths(arena, folder, DT_REG);
    struct strings links = dirents_paths(arena, folder, DT_LNK);
    strings_add_all(arena, &files, &links);
    strings_sort(&files);
    EACH (row, &search->table)
        EACH (file, &files)
            if (table_matches(row->word[0], path_name(*file)))
                PUSH(arena, &search->files,
                     (struct lock_file){path_below(*file, search->proposal->workspace), row});
    if (depth == MAX_DEPTH)
        return;
    struct strings folders = dirents_paths(arena, folder, DT_DIR);
    strings_sort(&folders);
    EACH (path, &folders)
        if (*path_name(*path) != '.' && names_find_path(arena, *path).kind == NAME_PLAIN &&
            !stalled_at(*path))
            find_files(search, *path, depth + 1);
}

static bool add_preset(struct lock_search *search, const struct lock_file *file,
                       struct error *error)
{
    struct proposal *proposal = search->proposal;
    const char *name = file->row->word[1];
    size_t count = proposal->items.count;
    if (!text_equal(name, "-"))
        proposal_add(proposal, KEY_PRESETS, name, file->path);
    struct preset preset;
    if (count == proposal->items.count)
        return true;
    if (!preset_load(proposal->arena, name, &preset, error))
        return false;
    EACH (domain, &preset.layer->values[KEY_ALLOW_DOMAINS].items) {
        struct domain_pattern pattern;
        if (domain_parse_pattern(domain->value, &pattern, error))
            PUSH(proposal->arena, &search->allowed, pattern);
    }
    return true;
}

/* `url` is what follows a key. */
static void add_host(struct lock_search *search, const char *url, const char *origin)
{
    url += strspn(url, " \t\"'=:");
    url = text_after(url, "git+") ?: url;
    const char *host = text_after(url, "https://") ?: text_after(url, "http://");
    if (!host)
        return;
    size_t length = SMALLER(strcspn(host, "/\"' \t\r#?"), (size_t)MAX_URL_START);
    const char *at = memrchr(host, '@', length); /* a password may come before it */
    size_t skipped = at ? (size_t)(at + 1 - host) : 0;
    struct domain domain;
    if (!domain_parse(host + skipped, length - skipped, 0, &domain))
        return;
    const char *name = arena_copy(search->proposal->arena, domain_format(&domain, 0).text);
    if (!domain.port)
        domain.port = text_starts_with(url, "https") ? 443 : 80;
    EACH (pattern, &search->allowed)
        if (domain_matches(pattern, &domain))
            return;
    /* Or a stranger's lock file could open the user's own services. */
    if (domain.is_address || !strchr(domain.name, '.') || text_ends_with(domain.name, ".localhost"))
        proposal_note(search->proposal,
                      "%s: not taken: %s, which is no public name; --allow-domain %s allows it",
                      origin, name, name);
    else
        proposal_add(search->proposal, KEY_ALLOW_DOMAINS, name, origin);
}

static void add_hosts(struct lock_search *search, const struct lock_file *file)
{
    AUTO_ARENA struct arena scratch = {0};
    struct proposal reader = {.arena = &scratch, .workspace = search->proposal->workspace};
    struct error error;
    const char *text = proposal_read(&reader, file->path, MAX_LOCK_BYTES, &error);
    if (!text)
        proposal_note(search->proposal, "%s; its hosts are not taken", error.text);
    struct strings words = text_split(&scratch, file->row->word[2], "|");
    struct strings lines = text_split(&scratch, text ? text : "", "\n");
    EACH (line, &lines) {
        if ((*line)[strspn(*line, " \t\xef\xbb\xbf")] == '#')
            continue;
        EACH (word, &words)
            for (const char *rest = *line; (rest = strstr(rest, *word));)
                add_host(search, rest += strlen(*word), file->path);
    }
}

bool lock_files_propose(struct proposal *proposal, struct error *error)
{
    struct lock_search search = {.proposal = proposal,
                                 .table = table_read(proposal->arena, "config/lock-files.txt")};
    find_files(&search, proposal->workspace, 0);
    EACH (file, &search.files)
        if (!add_preset(&search, file, error))
            return false;
    EACH (file, &search.files)
        if (file->row->word[2])
            add_hosts(&search, file);
    return true;
}
