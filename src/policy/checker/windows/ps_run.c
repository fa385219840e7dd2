#include "policy/checker/branch.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/windows/ps_cmdlet.h"
#include "policy/checker/windows/ps_value.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

static const char *value_or(const struct ps_call *call, const char *name, const char *otherwise)
{
    const char *value = ps_bind_value(call, name);
    return value ? value : otherwise;
}

static const char *input_of(const struct ps_call *call)
{
    const char *input = call->judge->input;
    return value_or(call, "inputobject",
                    input ? ps_value_from_lines(call->judge->arena, input) : MARK_UNKNOWN);
}

void ps_run_echo(const struct ps_call *call)
{
    EACH (argument, &call->arguments)
        if (!*argument->name || value_listed(argument->name, "inputobject name"))
            ps_value_print(call->judge, argument->value);
    if (!call->arguments.count)
        ps_run_pass(call);
}

void ps_run_pass(const struct ps_call *call)
{
    ps_value_print(call->judge, input_of(call));
}

/* A lone test that names what to spare lets nearly everything through. */
static bool spares_few(const struct ps_call *call)
{
    static const char *const signs[] = {" -ne ",    " -notlike ",     " -notmatch ",
                                        " -notin ", " -notcontains ", "psiscontainer"};
    EACH (argument, &call->arguments) {
        if (value_listed(argument->name, "ne not* skip* unique"))
            return true;
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            if (strcasestr(argument->value, signs[i]) && !strcasestr(argument->value, " -and "))
                return true;
    }
    return !call->arguments.count;
}

void ps_run_filter(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *input = input_of(call);
    const char *property = ps_bind_value(call, "expandproperty");
    bool narrows = !spares_few(call) && !(property && call->arguments.count == 1);
    if (text_equal(call->name, "where-object") && call->arguments.count == 1 &&
        *call->arguments.items[0].value != *PS_SIGN_BLOCK &&
        !value_is_exact(call->arguments.items[0].value))
        report_unknown(judge, "unknown-script", "runs a test that is not known until it runs");
    EACH (argument, &call->arguments)
        ps_value_run_blocks(judge, argument->value, input);
    struct strings items = ps_value_items(judge->arena, input);
    EACH (item, &items) {
        if (narrows && text_equal(windows_leaf(*item), MARK_STAR))
            *item = arena_format(judge->arena, "%.*s" MARK_SOME, (int)strlen(*item) - 1, *item);
        if (property)
            *item = ps_member_property(judge, *item, text_lower(judge->arena, property));
        ps_value_print(judge, *item);
    }
}

/* "ForEach-Object Name" reads a property, and "ForEach-Object Delete" calls a method. */
static void use_member(const struct ps_call *call, const char *input, const char *name)
{
    static const char properties[] =
        "name fullname basename extension length path line linenumber filename directory* "
        "parent count value key id processname source version lastwritetime creationtime content";
    name = text_lower(call->judge->arena, name);
    ps_value_print(call->judge,
                   value_listed(name, properties)
                       ? ps_member_property(call->judge, input, name)
                       : ps_member_call(call->judge, input, false, name, &(struct strings){0}));
}

static void run_for_items(struct judge *judge, const char *block, const struct strings *items)
{
    const char *input = judge->input;
    judge->input = NULL;
    EACH (item, items) {
        /* An item that is not exact stands for many, so what the block changes is seen again. */
        for (bool again = true; again && !judge->gave_up;) {
            size_t mark = scope_mark(judge);
            ps_value_run(judge, block, *item, (struct strings){0});
            again = !value_is_exact(*item) && branch_widen(judge, mark);
        }
    }
    judge->input = input;
}

void ps_run_for_each(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *input = input_of(call);
    struct strings items = ps_value_items(judge->arena, *input ? input : MARK_UNKNOWN);
    EACH (argument, &call->arguments) {
        struct strings blocks =
            ps_value_items(judge->arena, *argument->value ? argument->value : MARK_UNKNOWN);
        EACH (block, &blocks) {
            if (**block == *PS_SIGN_BLOCK)
                run_for_items(judge, *block, &items);
            else if (!*argument->name ||
                     value_listed(argument->name, "process membername begin end parallel"))
                use_member(call, input, *block);
        }
    }
}

void ps_run_expression(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *input = judge->input;
    const char *script = value_or(call, "command", input ? input : MARK_UNKNOWN);
    judge->input = NULL;
    eval_text(judge, ps_value_text(judge->arena, script));
    judge->input = input;
}

void ps_run_block(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    struct strings arguments = ps_value_items(judge->arena, value_or(call, "argumentlist", ""));
    bool ran = false;
    size_t mark = scope_mark(judge);
    EACH (argument, &call->arguments) {
        if (*argument->value == *PS_SIGN_BLOCK || text_equal(argument->name, "scriptblock")) {
            ps_value_run(judge, argument->value, NULL, arguments);
            ran = true;
        } else if (!text_equal(argument->name, "argumentlist")) {
            report_unknown(judge, "unknown-script", "runs code in a way that is not followed");
        }
    }
    if (!ran)
        report_unknown(judge, "unknown-script", "runs code that is not in the command");
    branch_blend(judge, mark);
}

void ps_run_module(const struct ps_call *call)
{
    if (!nested_run_file(call->judge, value_or(call, "name", MARK_UNKNOWN)))
        report_unknown(call->judge, "unknown-script", "runs a module's code");
}

void ps_run_process(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *folder = ps_bind_value(call, "workingdirectory");
    const char *program = value_or(call, "filepath", value_or(call, "path", MARK_UNKNOWN));
    size_t mark = scope_mark(judge);
    report_unknown(judge, "starts-program", "opens a program or a file");
    EACH (argument, &call->arguments)
        if (value_listed(argument->name, "redirectstandardoutput redirectstandarderror"))
            target_judge(judge, ps_item_path(judge, argument->value), ACTION_OVERWRITE);
    if (folder)
        scope_change_folder(judge, ps_item_path(judge, folder));
    const char *line = value_or(call, "argumentlist", value_or(call, "args", ""));
    windows_start(judge, ps_item_path(judge, program), ps_value_text(judge->arena, line));
    scope_undo(judge, mark);
}

void ps_run_new_object(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *type = text_lower(judge->arena, value_or(call, "typename", MARK_UNKNOWN));
    struct strings arguments = ps_value_items(judge->arena, value_or(call, "argumentlist", ""));
    type = text_starts_with(type, "system.") ? type + strlen("system.") : type;
    if (ps_bind_value(call, "property") && !value_listed(type, "psobject pscustomobject"))
        report_unknown(judge, "method", "sets properties whose effects are not known");
    ps_value_print(judge,
                   ps_member_call(judge, "", false, arena_format(judge->arena, "[%s]::new", type),
                                  &arguments));
}

void ps_run_set_variable(const struct ps_call *call)
{
    ps_value_write(call->judge, value_or(call, "name", MARK_UNKNOWN),
                   value_or(call, "value", input_of(call)));
    if (ps_bind_value(call, "option") || ps_bind_value(call, "scope"))
        report_unknown(call->judge, "variable", "sets a variable in a way that is not followed");
}

void ps_run_set_alias(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    report_unknown(judge, "alias", "changes what a name stands for");
    scope_set(judge, arena_format(judge->arena, "alias:%s", value_or(call, "name", "")),
              value_or(call, "value", MARK_UNKNOWN));
}

const char *ps_run_alias(struct judge *judge, const char *name)
{
    return scope_get(judge, arena_format(judge->arena, "alias:%s", name));
}
