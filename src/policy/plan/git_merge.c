#include "policy/plan/git_merge.h"

#include "base/map.h"
#include "formats/scrub.h"
#include "policy/plan/git_harmless.h"

#include <string.h>

enum { MAX_CARRIED = 1000, MAX_HOST_FILE = 1024 * 1024 };

/* From each name to its values, as a struct strings. */
static struct map values_by_name(struct arena *arena, const struct gitconfig *config,
                                 struct strings *names)
{
    struct map values = {0};
    EACH (entry, config) {
        struct strings *list = map_get(&values, entry->name);
        if (!list) {
            map_put(arena, &values, entry->name, list = arena_alloc(arena, sizeof *list));
            strings_add(arena, names, entry->name);
        }
        strings_add(arena, list, entry->value);
    }
    return values;
}

static bool are_equal(const struct strings *one, const struct strings *other)
{
    if (!one || !other || one->count != other->count)
        return one == other;
    for (size_t i = 0; i < one->count; i++)
        if (!text_equal(one->items[i], other->items[i]))
            return false;
    return true;
}

struct strings git_merge_differences(struct arena *arena, const char *one, const char *other)
{
    struct strings names = {0};
    struct strings differing = {0};
    if (text_equal(one, other))
        return differing;
    struct gitconfig configs[] = {gitconfig_parse(arena, one), gitconfig_parse(arena, other)};
    struct map first = values_by_name(arena, &configs[0], &names);
    struct map second = values_by_name(arena, &configs[1], &names);
    EACH (name, &names)
        if (!are_equal(map_get(&first, *name), map_get(&second, *name)))
            strings_add(arena, &differing, *name);
    strings_sort(&differing);
    return differing;
}

struct merging {
    struct git_harmless judge;
    struct map values;    /* of the copy */
    struct strings moved; /* the host's remotes that lead elsewhere in the copy, or nowhere */
};

static bool are_harmless(const struct merging *merging, const char *name)
{
    const struct strings *values = map_get(&merging->values, name);
    if (!values)
        return git_harmless_is(&merging->judge, name, NULL);
    EACH (value, values)
        if (!git_harmless_is(&merging->judge, name, *value))
            return false;
    return true;
}

/* Half of a remote, or of a branch's upstream, would only mislead. */
static bool is_whole(const struct merging *merging, const char *name)
{
    struct arena *arena = merging->judge.arena;
    const char *part = gitconfig_subsection(arena, name);
    if (part && text_starts_with(name, "remote."))
        return strings_contain(&merging->judge.remotes, part) &&
               !strings_contain(&merging->moved, part);
    return !table_matches("branch.*.merge", name) ||
           are_harmless(merging, arena_format(arena, "branch.%s.remote", part));
}

/* A remote that the host has keeps its address. Another would get the user's next push, and with
 * none git would push to a folder of that name, and run its hooks. */
static void judge_remotes(struct merging *merging, const char *host, const struct strings *changed,
                          struct git_merged *merged)
{
    struct arena *arena = merging->judge.arena;
    struct gitconfig config = gitconfig_parse(arena, host);
    EACH (entry, &config) {
        const char *remote = git_harmless_remote_of(arena, entry->name);
        if (remote)
            strings_add(arena, &merging->judge.remotes, remote);
    }
    EACH (name, changed) {
        const char *remote = git_harmless_remote_of(arena, *name);
        if (remote && strings_contain(&merging->judge.remotes, remote))
            strings_add(arena, &merging->moved, remote);
        else if (remote && are_harmless(merging, *name))
            strings_add(arena, &merged->remotes, remote);
    }
    strings_add_all(arena, &merging->judge.remotes, &merged->remotes);
}

static struct strings choose_carried(struct arena *arena, const struct plan *plan, const char *host,
                                     const struct strings *changed, struct git_merged *merged)
{
    struct merging merging = {.judge = git_harmless_start(arena, plan, false),
                              .values = values_by_name(arena, &merged->copy, &(struct strings){0})};
    struct strings carried = {0};
    judge_remotes(&merging, host, changed, merged);
    EACH (name, changed)
        strings_add(arena,
                    are_harmless(&merging, *name) && is_whole(&merging, *name) ? &carried
                                                                               : &merged->kept,
                    *name);
    return carried;
}

struct git_merged git_merge(struct arena *arena, const struct plan *plan,
                            const struct git_merge *texts)
{
    struct git_merged merged = {.texts = *texts, .copy = gitconfig_parse(arena, texts->copy)};
    struct strings inside = git_merge_differences(arena, texts->base, texts->copy);
    struct strings outside =
        git_merge_differences(arena, texts->base, scrub_config(arena, texts->host));
    /* Where both changed a setting, the host wins. */
    struct strings changed = {0};
    EACH (name, &inside)
        if (!strings_search(&outside, *name))
            strings_add(arena, &changed, *name);
    if (changed.count && changed.count <= MAX_CARRIED) {
        struct strings carried = choose_carried(arena, plan, texts->host, &changed, &merged);
        merged.texts.host = gitconfig_take_over(arena, texts->host, &merged.copy, &carried);
    }
    if (changed.count > MAX_CARRIED || strlen(merged.texts.host) > MAX_HOST_FILE)
        merged = (struct git_merged){.texts = *texts, .copy = merged.copy, .kept = changed};
    merged.texts.base = scrub_config(arena, merged.texts.host);
    if (outside.count)
        merged.texts.copy =
            gitconfig_take_over(arena, merged.texts.base, &merged.copy, &merged.kept);
    return merged;
}
