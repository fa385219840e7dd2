/* The host's time zone, for a container, whose own /etc/localtime knows nothing of it. */
#include "base/file.h"
#include "base/path.h"
#include "policy/plan/draft.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_ZONE_FILE = 1024 * 1024, MAX_RULE = 128 };

/* From version 2 on, a zone's file ends with a line that gives its present rule as POSIX writes
 * it, such as "JST-9". */
static const char *read_rule(struct arena *arena, const char *path)
{
    size_t length;
    char *bytes = file_read(arena, path, MAX_ZONE_FILE, &length);
    if (!bytes || !text_starts_with(bytes, "TZif") || bytes[length - 1] != '\n')
        return NULL;
    bytes[length - 1] = '\0';
    const char *newline = memrchr(bytes, '\n', length);
    return newline && newline[1] && strlen(newline) < MAX_RULE ? newline + 1 : NULL;
}

static const char *asked_for(const struct settings *settings)
{
    const char *zone = NULL;
    EACH (entry, &settings->set_env)
        if (text_starts_with(entry->value, "TZ="))
            zone = text_after(entry->value, "TZ=");
    return zone;
}

void zone_add(struct draft *draft)
{
    struct arena *arena = draft->arena;
    if (draft->plan->target.root == ROOT_HOST)
        return;
    const char *zone = asked_for(draft->settings);
    if (!zone && !(zone = getenv("TZ")))
        zone = "/etc/localtime";
    zone += *zone == ':';
    if (*zone != '/') {
        const char *folder = text_from_environment("TZDIR");
        draft->plan->zone_rule =
            read_rule(arena, path_join(arena, folder ? folder : PLAN_ZONES, zone));
        return;
    }
    const char *real = path_real(arena, zone);
    const char *rule = real ? read_rule(arena, real) : NULL;
    if (!rule || text_equal(rule, "UTC0") || asked_for(draft->settings))
        return;
    /* The name also gives past rules, and Node and Java know nothing else. */
    const char *name = strstr(real, "/zoneinfo/");
    draft->plan->zone_rule = name ? rule : NULL;
    strings_add(arena, &draft->toolchain_variables,
                arena_format(arena, "TZ=%s", name ? name + strlen("/zoneinfo/") : rule));
}
