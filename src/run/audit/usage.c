#include "run/audit/usage.h"

enum { MOST_ENTRIES = 400, LONGEST_ENTRY = 300 };

void usage_note(struct usage *usage, const struct event *event)
{
    struct arena *arena = &usage->arena;
    if ((event->type != EVENT_WITHHELD && event->type != EVENT_USED) ||
        usage->count == MOST_ENTRIES)
        return;
    const char *name = event->type == EVENT_WITHHELD    ? "withheld"
                       : text_equal(event->kind, "key") ? "keys"
                                                        : "reached";
    const char *entry = event->type == EVENT_WITHHELD ? arena_format(arena, "%s %.*s", event->kind,
                                                                     LONGEST_ENTRY, event->target)
                                                      : arena_copy(arena, event->target);
    usage->lists = usage->lists ?: json_new(arena, JSON_OBJECT);
    JSON_EACH (earlier, json_get(usage->lists, name))
        if (text_equal(earlier->text, entry))
            return;
    usage->count++;
    json_put_text(arena, json_get(usage->lists, name) ?: json_put_array(arena, usage->lists, name),
                  NULL, entry);
}

void usage_move(struct usage *usage, struct arena *arena, struct json *facts)
{
    JSON_EACH (list, usage->lists) {
        struct json *copy = json_put_array(arena, facts, list->key);
        JSON_EACH (entry, list)
            json_put_text(arena, copy, NULL, arena_copy(arena, entry->text));
    }
    arena_free(&usage->arena);
    *usage = (struct usage){0};
}
