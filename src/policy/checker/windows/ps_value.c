#include "policy/checker/windows/ps_value.h"

#include "policy/checker/branch.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

/* Setting one fails, and the script goes on with the old value. */
static const char read_only[] = "home pid true false null host pshome psversiontable iswindows "
                                "islinux ismacos executioncontext shellid psculture error";
static const char automatic[] =
    "? ^ $ ps* pid host iswindows islinux ismacos iscoreclr executioncontext shellid error "
    "myinvocation matches lastexitcode this foreach switch outputencoding stacktrace "
    "nestedpromptlevel errorview formatenumerationlimit maximumhistorycount";
/* These change what later commands do. */
static const char obeyed[] = "psdefaultparametervalues psmodule* pssession* ofs";

struct strings ps_value_items(struct arena *arena, const char *value)
{
    if (*value != *PS_SIGN_HASH)
        return text_split(arena, value, PS_SIGN_ITEM);
    struct strings one = {0};
    strings_add(arena, &one, value);
    return one;
}

const char *ps_value_text(struct arena *arena, const char *value)
{
    if (*value == *PS_SIGN_HASH)
        return value_blurred(value);
    if (!strpbrk(value, PS_SIGNS))
        return value;
    value =
        text_exchange(arena_copy(arena, value + (*value == *PS_SIGN_BLOCK)), *PS_SIGN_ITEM, ' ');
    return strpbrk(value, PS_SIGNS) ? value_blurred(value) : value;
}

const char *ps_value_from_lines(struct arena *arena, const char *lines)
{
    struct strings items = text_split(arena, lines, "\n");
    return strings_join(arena, &items, PS_SIGN_ITEM);
}

void ps_value_print(struct judge *judge, const char *value)
{
    stream_print(judge, "");
    if (*value && judge->output)
        stream_print_line(
            judge, *value == *PS_SIGN_HASH
                       ? value_blurred(value)
                       : text_exchange(arena_copy(judge->arena, value), *PS_SIGN_ITEM, '\n'));
}

struct strings ps_value_entries(struct arena *arena, const char *value)
{
    struct strings entries = {0};
    while (*value == *PS_SIGN_HASH && value[1]) {
        size_t length = strcspn(++value, PS_SIGN_HASH);
        strings_add(arena, &entries, arena_copy_bytes(arena, value, length));
        value += length;
    }
    entries.count -= entries.count % 2;
    return entries;
}

/* In lower case, with no scope; a drive stays. */
static const char *plain_name(struct arena *arena, const char *variable)
{
    const char *name = text_lower(arena, variable);
    if (value_listed(name, "global:* script:* local:* private:* using:* variable:*"))
        name = strchr(name, ':') + 1;
    return text_equal(name, "psitem") ? "_" : name;
}

static const char *read_automatic(struct judge *judge, const char *name)
{
    if (text_equal(name, "home"))
        return windows_home(judge);
    if (text_equal(name, "profile"))
        return arena_format(judge->arena, "%s\\Documents\\PowerShell\\profile.ps1",
                            windows_home(judge));
    if (text_equal(name, "pwd"))
        return scope_folder(judge);
    if (text_equal(name, "args"))
        return strings_join(judge->arena, &scope_read(judge, SCOPE_ARGUMENTS)->items, PS_SIGN_ITEM);
    if (text_equal(name, "input"))
        return judge->input ? ps_value_from_lines(judge->arena, judge->input) : "";
    if (value_listed(name, "true false null"))
        return *name == 't' ? "True" : *name == 'f' ? "False" : "";
    bool is_set =
        strchr(name, ':') || value_listed(name, automatic) || text_ends_with(name, "preference");
    return is_set ? MARK_UNKNOWN : NULL;
}

const char *ps_value_read(struct judge *judge, const char *variable)
{
    const char *name = plain_name(judge->arena, variable);
    const char *in_environment = text_after(name, "env:");
    const char *value = in_environment ? windows_variable(judge, in_environment)
                                       : scope_get(judge, arena_format(judge->arena, "$%s", name));
    if (!value && !in_environment)
        value = read_automatic(judge, name);
    if (!value && judge->unreachable)
        return MARK_UNKNOWN;
    if (!value)
        scope_explain(
            judge, "",
            arena_format(judge->arena, "%s is not set", variable + (in_environment ? 4 : 0)));
    if (value && in_environment && strpbrk(value, PS_SIGNS))
        return MARK_UNKNOWN;
    return !value ? "" : judge_spend(judge, strlen(value)) ? value : MARK_UNKNOWN;
}

void ps_value_write(struct judge *judge, const char *variable, const char *value)
{
    const char *name = plain_name(judge->arena, variable);
    const char *in_environment = text_after(name, "env:");
    if (in_environment) {
        name = text_upper(judge->arena, in_environment);
        scope_set(judge, name, *value ? ps_value_text(judge->arena, value) : NULL);
        scope_export(judge, name);
    } else if (name[0] && name[1] == ':') {
        target_judge(judge, variable, ACTION_OVERWRITE);
    } else if (strchr(name, ':') || value_listed(name, obeyed) || !value_is_exact(name)) {
        report_problem(judge, "environment", "changing $%s may change what commands do", variable);
    } else if (!value_listed(name, read_only)) {
        scope_set(judge, arena_format(judge->arena, "$%s", name), value);
    }
}

void ps_value_run(struct judge *judge, const char *block, const char *subject,
                  struct strings arguments)
{
    const char *program = judge->program;
    const char *source = *block == *PS_SIGN_BLOCK ? block + 1 : value_blurred(block);
    struct shell_change outer_subject = scope_save(judge, "$_");
    struct shell_change outer_arguments = scope_save(judge, SCOPE_ARGUMENTS);
    if (subject)
        scope_set(judge, "$_", subject);
    scope_bind(judge, SCOPE_ARGUMENTS, &(struct binding){.items = arguments});
    bool unreachable = judge->unreachable;
    eval_text(judge, source);
    judge->unreachable = unreachable;
    scope_restore(judge, outer_arguments);
    scope_restore(judge, outer_subject);
    judge->program = program;
}

const char *ps_value_run_blocks(struct judge *judge, const char *value, const char *subject)
{
    if (*value == *PS_SIGN_HASH || !strchr(value, *PS_SIGN_BLOCK))
        return value;
    struct buffer *output = judge->output;
    bool printed = judge->printed;
    size_t mark = scope_mark(judge);
    struct strings items = ps_value_items(judge->arena, value);
    struct strings subjects = ps_value_items(judge->arena, *subject ? subject : MARK_UNKNOWN);
    judge->output = NULL;
    EACH (item, &items) {
        if (**item != *PS_SIGN_BLOCK)
            continue;
        EACH (each, &subjects)
            ps_value_run(judge, *item, *each, (struct strings){0});
        *item = MARK_UNKNOWN;
    }
    branch_blend(judge, mark);
    judge->output = output;
    judge->printed = printed;
    return strings_join(judge->arena, &items, PS_SIGN_ITEM);
}

const char *ps_value_replace(struct judge *judge, const char *text, const char *old,
                             const char *new)
{
    if (!value_is_exact(text) || !value_is_exact(old) || strpbrk(old, ".*+?^$|\\()[]{}") ||
        strchr(new, '$'))
        return value_blurred(text);
    for (const char *at = text; *old && (at = strcasestr(at, old)); at += strlen(old))
        if (!text_starts_with(at, old))
            return MARK_UNKNOWN;
    return windows_replace(judge, text, old, new);
}
