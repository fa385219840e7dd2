/* Who the command is. The name service is not asked: loading it costs more than the whole plan. */
#include "base/file.h"
#include "policy/plan/mounts.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_DATABASE = 16 * 1024 * 1024 };

/* Whether a line of passwd or group, NAME:PASSWORD:ID:..., has this id. */
static bool has_id(const char *line, unsigned id)
{
    const char *colon = strchr(line, ':');
    colon = colon ? strchr(colon + 1, ':') : NULL;
    char *end = NULL;
    return colon && strtoul(colon + 1, &end, 10) == id && end != colon + 1 && *end == ':';
}

static bool has_name(const char *line, const char *name)
{
    const char *rest = text_after(line, name);
    return rest && *rest == ':';
}

static const char *find_name(struct arena *arena, const char *passwd, uid_t uid)
{
    struct strings lines = text_split(arena, passwd, "\n");
    EACH (line, &lines)
        if (has_id(*line, uid))
            return arena_copy_bytes(arena, *line, strcspn(*line, ":"));
    const char *name = text_from_environment("USER");
    if (uid == 0)
        return "root";
    return name && !strpbrk(name, ":\n") && !text_equal(name, "root") ? name : "user";
}

const char *plan_passwd(struct arena *arena, const struct plan *plan, const char *original)
{
    const struct plan_user *user = &plan->user;
    AUTO_BUFFER struct buffer text = {0};
    buffer_format(&text, "%s:x:%u:%u:%s:%s:/bin/sh\n", user->name, user->uid, user->gid, user->name,
                  PLAN_HOME);
    struct strings lines = text_split(arena, original, "\n");
    EACH (line, &lines) {
        if (!has_id(*line, user->uid) && !has_name(*line, user->name)) {
            buffer_add_text(&text, *line);
            buffer_add_char(&text, '\n');
        }
    }
    return buffer_copy(arena, &text);
}

const char *plan_group(struct arena *arena, const struct plan *plan, const char *original)
{
    const char *name = plan->user.name;
    struct strings lines = text_split(arena, original, "\n");
    EACH (line, &lines) {
        if (has_id(*line, plan->user.gid))
            return original;
        if (has_name(*line, name))
            name = arena_format(arena, "group%u", plan->user.gid);
    }
    strings_add(arena, &lines, arena_format(arena, "%s:x:%u:\n", name, plan->user.gid));
    return strings_join(arena, &lines, "\n");
}

static void replace_database(struct draft *draft, const char *path, const char *content)
{
    struct place place;
    if (!place_find(draft, path, &place) || !mounts_is_shown(draft, place.real))
        return;
    struct mount mount = mounts_own_file(draft, place.real, content, "names the sandbox's user");
    mount.copy_of = place.real;
    mount.is_guard = true;
    mounts_put(draft, mount);
}

static void find_groups(struct arena *arena, struct plan_user *user)
{
    int count = getgroups(0, NULL);
    if (count <= 0)
        return;
    gid_t *groups = arena_alloc(arena, (size_t)count * sizeof *groups);
    count = getgroups(count, groups);
    for (int i = 0; i < count; i++)
        PUSH(arena, &user->groups, groups[i]);
}

void user_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    struct plan *plan = draft->plan;
    const char *passwd = file_read(arena, "/etc/passwd", MAX_DATABASE, NULL);
    plan->user.uid = geteuid();
    plan->user.gid = getegid();
    plan->user.name = find_name(arena, passwd ? passwd : "", plan->user.uid);
    find_groups(arena, &plan->user);
    if (plan->target.root != ROOT_HOST)
        return;
    if (passwd)
        replace_database(draft, "/etc/passwd", plan_passwd(arena, plan, passwd));
    const char *group = file_read(arena, "/etc/group", MAX_DATABASE, NULL);
    const char *completed = group ? plan_group(arena, plan, group) : NULL;
    if (completed != group)
        replace_database(draft, "/etc/group", completed);
}
