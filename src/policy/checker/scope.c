#include "policy/checker/scope.h"

#include "policy/checker/report.h"
#include "policy/checker/target.h"

#include <string.h>

enum { MOST_COMBINATIONS = 32, CAUSES_SEARCHED = 32 };

static const struct binding unset;

static const struct binding *initial_binding(struct judge *judge, const char *name)
{
    bool exported;
    const char *value = shell_environment_initial(judge, name, &exported);
    if (!value)
        return &unset;
    struct binding *binding = arena_alloc(judge->arena, sizeof *binding);
    strings_add(judge->arena, &binding->items, value);
    binding->exported = exported;
    return binding;
}

static struct symbol *slot_of(struct judge *judge, const char *name)
{
    if (judge->dialect->windows)
        name = text_upper(judge->arena, name);
    struct symbol *slot = map_get(&judge->variables, name);
    if (!slot) {
        slot = arena_alloc(judge->arena, sizeof *slot);
        *slot = (struct symbol){name, initial_binding(judge, name)};
        map_put(judge->arena, &judge->variables, name, slot);
    }
    return slot;
}

static const struct binding *choose(struct judge *judge, const struct symbol *slot)
{
    const struct binding *binding = slot->value;
    struct choice *choice = judge->choice;
    unsigned count = 0;
    unsigned i = 0;
    for (const struct binding *each = binding; each; each = each->other)
        count++;
    if (count < 2 || !choice)
        return binding;
    while (i < choice->count && choice->varied[i].slot != slot)
        i++;
    if (i == choice->count) {
        if (choice->total * count > MOST_COMBINATIONS) {
            report_problem(judge, "too-complex", "its variables have too many possible values");
            return binding;
        }
        choice->varied[i].slot = slot;
        choice->varied[i].stride = choice->total;
        choice->total *= count;
        choice->count++;
    }
    for (unsigned steps = choice->number / choice->varied[i].stride % count; steps; steps--)
        binding = binding->other;
    return binding;
}

static const struct binding *if_visible(struct judge *judge, const char *name,
                                        const struct binding *binding)
{
    if (binding->shell_level == judge->shell_level ||
        (binding->exported && binding->shell_level >= judge->oldest_level))
        return binding;
    const struct binding *initial = initial_binding(judge, name);
    return initial->exported ? &unset : initial;
}

const struct binding *scope_read(struct judge *judge, const char *name)
{
    const struct symbol *slot = slot_of(judge, name);
    const struct binding *binding = choose(judge, slot);
    if (binding == &unset)
        map_add(judge->arena, &judge->verdict->missed, slot->key);
    return if_visible(judge, name, binding);
}

const char *scope_get(struct judge *judge, const char *name)
{
    const struct binding *binding = scope_read(judge, name);
    return binding->items.count ? binding->items.items[0] : NULL;
}

struct shell_change scope_save(struct judge *judge, const char *name)
{
    struct symbol *slot = slot_of(judge, name);
    return (struct shell_change){slot, slot->value};
}

void scope_restore(struct judge *judge, struct shell_change saved)
{
    PUSH(judge->arena, &judge->journal, (struct shell_change){saved.slot, saved.slot->value});
    saved.slot->value = saved.binding;
}

void scope_bind(struct judge *judge, const char *name, const struct binding *binding)
{
    struct binding *copy = arena_alloc(judge->arena, sizeof *copy);
    *copy = *binding;
    copy->shell_level = judge->shell_level;
    judge_spend(judge, 16);
    scope_restore(judge, (struct shell_change){slot_of(judge, name), copy});
}

void scope_set_items(struct judge *judge, const char *name, struct strings items)
{
    struct binding binding = {.items = items};
    for (const struct binding *old = slot_of(judge, name)->value; old; old = old->other) {
        binding.exported |= if_visible(judge, name, old)->exported;
        if (old->read_only)
            report_problem(judge, "variable", "%s is read-only, so setting it fails", name);
    }
    if (items.count)
        binding.reason = scope_reason(judge, items.items[0]);
    shell_environment_judge(judge, name, &binding);
    scope_bind(judge, name, &binding);
}

void scope_set(struct judge *judge, const char *name, const char *value)
{
    struct strings items = {0};
    if (value)
        strings_add(judge->arena, &items, value);
    scope_set_items(judge, name, items);
}

void scope_export(struct judge *judge, const char *name)
{
    struct binding binding = *scope_read(judge, name);
    if (binding.exported)
        return;
    binding.exported = true;
    binding.other = NULL;
    shell_environment_judge(judge, name, &binding);
    scope_bind(judge, name, &binding);
}

void scope_clear_environment(struct judge *judge)
{
    judge->oldest_level = ++judge->shell_level;
}

static const char *function_key(struct judge *judge, const char *name)
{
    return arena_format(judge->arena, SCOPE_FUNCTION "%s", name);
}

struct node *scope_function(struct judge *judge, const char *name)
{
    return judge->functions.count ? scope_read(judge, function_key(judge, name))->function : NULL;
}

void scope_define(struct judge *judge, const char *name, struct node *body)
{
    if (body)
        PUSH(judge->arena, &judge->functions, body);
    scope_bind(judge, function_key(judge, name), &(struct binding){.function = body});
}

const char *scope_folder(struct judge *judge)
{
    const struct binding *binding = choose(judge, slot_of(judge, SCOPE_FOLDER));
    return binding->items.count ? binding->items.items[0] : MARK_UNKNOWN;
}

static void bind_quietly(struct judge *judge, const char *name, const char *value)
{
    struct binding binding = {.exported = true, .reason = scope_reason(judge, value)};
    strings_add(judge->arena, &binding.items, value);
    scope_bind(judge, name, &binding);
}

void scope_change_folder(struct judge *judge, const char *value)
{
    const char *folder = target_path(judge, value);
    if (!judge->dialect->windows) {
        bind_quietly(judge, "OLDPWD", scope_folder(judge));
        bind_quietly(judge, "PWD", folder);
    }
    bind_quietly(judge, SCOPE_FOLDER, folder);
}

void scope_explain(struct judge *judge, const char *value, const char *reason)
{
    PUSH(judge->arena, &judge->causes, (struct cause){value, reason});
}

const char *scope_reason(struct judge *judge, const char *value)
{
    size_t count = judge->causes.count;
    for (size_t i = count; i && count - i < CAUSES_SEARCHED; i--) {
        const struct cause *cause = &judge->causes.items[i - 1];
        if (!judge_spend(judge, strlen(cause->value) / 8))
            break;
        if (*value && *cause->value ? strstr(cause->value, value) || strstr(value, cause->value)
                                    : *value == *cause->value)
            return cause->reason;
    }
    return NULL;
}

size_t scope_mark(const struct judge *judge)
{
    return judge->journal.count;
}

void scope_undo(struct judge *judge, size_t mark)
{
    while (judge->journal.count > mark) {
        const struct shell_change *change = &judge->journal.items[--judge->journal.count];
        change->slot->value = change->binding;
    }
}
