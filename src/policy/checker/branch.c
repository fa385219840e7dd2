#include "policy/checker/branch.h"

#include "policy/checker/report.h"

#include <string.h>

enum { MOST_VALUES = 8 };

static bool is_same(const struct binding *a, const struct binding *b)
{
    if (a->function != b->function || a->exported != b->exported ||
        a->items.count != b->items.count)
        return false;
    for (size_t i = 0; a->items.items != b->items.items && i < a->items.count; i++)
        if (strcmp(a->items.items[i], b->items.items[i]) != 0)
            return false;
    return true;
}

static bool holds(const struct binding *list, const struct binding *one)
{
    while (list && !is_same(list, one))
        list = list->other;
    return list != NULL;
}

static bool is_number(const struct binding *binding)
{
    return binding->items.count == 1 && value_is_number(binding->items.items[0]);
}

/* A binding that stands for this one and for any like it. */
static struct binding blurred(struct judge *judge, const struct binding *binding)
{
    const char *value = is_number(binding)          ? MARK_NUMBER
                        : binding->items.count == 1 ? value_blurred(binding->items.items[0])
                                                    : MARK_WORDS;
    struct binding any = {.exported = binding->exported, .shell_level = binding->shell_level};
    strings_add(judge->arena, &any.items, value);
    return any;
}

static const struct binding *with(struct judge *judge, const struct binding *list,
                                  struct binding one)
{
    size_t length = 0;
    for (const struct binding *each = list; each; each = each->other)
        length++;
    size_t bytes = one.items.count ? strlen(one.items.items[0]) : 0;
    if (!judge_spend(judge, 16 + one.items.count + bytes) && list)
        return list;
    if (length >= MOST_VALUES && !holds(list, &one)) {
        if (one.function)
            report_problem(judge, "too-complex", "a function has too many definitions to follow");
        one = blurred(judge, &one);
    }
    if (holds(list, &one))
        return list;
    struct binding *added = arena_alloc(judge->arena, sizeof *added);
    *added = one;
    added->other = list;
    return added;
}

static const struct binding *united(struct judge *judge, const struct binding *list,
                                    const struct binding *more)
{
    for (; more; more = more->other)
        list = with(judge, list, *more);
    return list;
}

struct shell_changes branch_take(struct judge *judge, size_t mark)
{
    struct shell_changes results = {0};
    struct map seen = {0};
    judge_spend(judge, 8 * (judge->journal.count - mark));
    for (size_t i = mark; i < judge->journal.count; i++) {
        struct symbol *slot = judge->journal.items[i].slot;
        if (map_add(judge->arena, &seen, slot->key))
            PUSH(judge->arena, &results, (struct shell_change){slot, slot->value});
    }
    scope_undo(judge, mark);
    return results;
}

struct branch_tally {
    struct shell_change change;
    size_t ways;
};

void branch_join(struct judge *judge, const struct shell_changes *ways, size_t count)
{
    VECTOR(struct branch_tally *) tallies = {0};
    struct map by_name = {0};
    for (const struct shell_changes *way = ways; way < ways + count; way++) {
        EACH (change, way) {
            struct branch_tally *tally = map_get(&by_name, change->slot->key);
            if (!tally) {
                tally = arena_alloc(judge->arena, sizeof *tally);
                map_put(judge->arena, &by_name, change->slot->key, tally);
                tally->change = *change;
                PUSH(judge->arena, &tallies, tally);
            }
            if (tally->ways++)
                tally->change.binding = united(judge, tally->change.binding, change->binding);
        }
    }
    EACH (tally, &tallies) {
        struct shell_change change = (*tally)->change;
        if ((*tally)->ways < count)
            change.binding = united(judge, change.binding, change.slot->value);
        scope_restore(judge, change);
    }
}

void branch_blend(struct judge *judge, size_t mark)
{
    for (size_t i = mark, end = judge->journal.count; i < end && !judge->gave_up; i++) {
        struct shell_change change = judge->journal.items[i];
        change.binding = united(judge, change.slot->value, change.binding);
        if (change.binding != change.slot->value)
            scope_restore(judge, change);
    }
}

bool branch_widen(struct judge *judge, size_t mark)
{
    struct shell_changes results = branch_take(judge, mark);
    bool news = false;
    EACH (change, &results) {
        const struct binding *before = change->slot->value;
        const struct binding *after = before;
        for (const struct binding *one = change->binding; one; one = one->other) {
            if (holds(before, one))
                continue;
            struct binding any = blurred(judge, one);
            news |= !holds(before, &any);
            after = with(judge, is_number(one) ? after : with(judge, after, *one), any);
        }
        scope_restore(judge, (struct shell_change){change->slot, after});
    }
    return news;
}

void branch_set_any(struct judge *judge, const char *name, const struct strings *values)
{
    const struct binding *any = NULL;
    EACH (value, values) {
        scope_set(judge, name, *value);
        any = united(judge, any, scope_save(judge, name).binding);
    }
    if (any)
        scope_bind(judge, name, any);
}
