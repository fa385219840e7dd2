#include "guest/init/region.h"

#include "policy/plan/plan.h"

#include <fcntl.h>
#include <string.h>

#define LOCALES "/usr/lib/locale"

/* The archive's table of names lies at its start. */
enum { ARCHIVE_HEAD = 128 * 1024 };

static bool exists(struct arena *arena, const char *folder, const char *name)
{
    return access(arena_format(arena, "%s/%s", folder, name), F_OK) == 0;
}

/* As the C library stores it: "ja_JP.UTF-8" is "ja_JP.utf8". */
static const char *stored_name(struct arena *arena, const char *name)
{
    char *stored = arena_copy(arena, name);
    char *next = stored + strcspn(name, ".");
    for (const char *from = text_lower(arena, next); *from; from++)
        if (*from != '-')
            *next++ = *from;
    *next = '\0';
    return stored;
}

static bool has_locale(struct arena *arena, const char *name)
{
    const char *stored = stored_name(arena, name);
    if (exists(arena, LOCALES, stored) || exists(arena, LOCALES, name))
        return true;
    char head[ARCHIVE_HEAD];
    AUTO_CLOSE int archive = open(LOCALES "/locale-archive", O_RDONLY | O_CLOEXEC);
    ssize_t length = read(archive, head, sizeof head);
    return length > 0 && memmem(head, (size_t)length, stored, strlen(stored) + 1);
}

/* "C", "POSIX" and values such as LC_TERMINAL's have no underscore. An image without C.UTF-8 gains
 * nothing by it, and musl needs no files. */
static bool needs_other_locale(struct arena *arena, const char *name)
{
    return strchr(name, '_') && !has_locale(arena, name) && has_locale(arena, "C.UTF-8");
}

void region_adapt(struct arena *arena, struct strings *environment, const char *zone_rule)
{
    bool has_own_locales = strings_lookup(environment, "LOCPATH") != NULL;
    EACH (entry, environment) {
        const char *zone = text_after(*entry, "TZ=");
        const char *value = strchr(*entry, '=');
        bool is_locale = text_starts_with(*entry, "LANG=") || text_starts_with(*entry, "LC_");
        if (zone && *zone_rule && !exists(arena, PLAN_ZONES, zone + (*zone == ':')))
            *entry = arena_format(arena, "TZ=%s", zone_rule);
        else if (is_locale && value && !has_own_locales && needs_other_locale(arena, value + 1))
            *entry = arena_format(arena, "%.*s=C.UTF-8", (int)(value - *entry), *entry);
    }
}
