#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/ps_cmdlet.h"
#include "policy/checker/windows/ps_value.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

static const char system_drives[] = "hklm:* hkcu:* hkcr:* hku:* registry::* cert:* wsman:*";
static const char session_drives[] = "env:* variable:* alias:* function:*";

const char *ps_item_path(struct judge *judge, const char *written)
{
    const char *provider = strcasestr(written, "FileSystem::");
    const char *path = ps_value_text(judge->arena, provider ? strstr(provider, "::") + 2 : written);
    if (*path == '~' && strchr("/\\", path[1]))
        path = arena_format(judge->arena, "%s%s", windows_home(judge), path + 1);
    return windows_pattern(judge, path);
}

/* "/s" and "/q" are habits from CMD, and name nothing. */
static bool is_cmd_switch(const char *value)
{
    return value[0] == '/' && value[1] && strchr("sqfybSQFYB", value[1]) && !value[2];
}

/* The parameter's items with any spare operands; or else those that are piped in. */
static struct strings paths_of(const struct ps_call *call, const char *parameter)
{
    struct judge *judge = call->judge;
    struct strings paths = {0};
    bool given = false;
    EACH (argument, &call->arguments) {
        if ((*argument->name && !text_equal(argument->name, parameter)) ||
            is_cmd_switch(argument->value))
            continue;
        /* A script block that makes the path out of each piped item has left it unknown. */
        if (judge->input && text_equal(argument->value, MARK_UNKNOWN))
            continue;
        struct strings items = ps_value_items(judge->arena, argument->value);
        EACH (item, &items)
            strings_add(judge->arena, &paths, ps_item_path(judge, *item));
        given = true;
    }
    if (given || !judge->input)
        return paths;
    paths = text_split(judge->arena, judge->input, "\n");
    EACH (path, &paths)
        *path = ps_item_path(judge, *path);
    return paths;
}

static const char *one_path(const struct ps_call *call, const char *parameter,
                            const char *otherwise)
{
    const char *value = ps_bind_value(call, parameter);
    return value ? ps_item_path(call->judge, value) : otherwise;
}

/* What -Filter and -Include let through; none if neither is given. */
static struct strings patterns_of(const struct ps_call *call)
{
    const char *filter = ps_bind_value(call, "filter");
    const char *patterns = filter ? filter : ps_bind_value(call, "include");
    return ps_value_items(call->judge->arena, patterns ? patterns : "");
}

static const char *list_path(const struct ps_call *call, const char *path, const char *pattern)
{
    struct judge *judge = call->judge;
    bool deep = ps_bind_switch(call, "recurse") || ps_bind_value(call, "depth");
    const char *leaf = windows_leaf(path);
    if (!value_has(leaf, MARKS_WILD))
        return windows_listing(judge, path, pattern, deep);
    if (text_equal(leaf, MARK_STAR))
        path = arena_format(judge->arena, "%.*s%s", (int)(leaf - path), path, pattern);
    return deep ? windows_search(judge, path) : windows_pattern(judge, path);
}

void ps_item_list(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    if (!judge->output)
        return;
    struct strings paths = paths_of(call, "path");
    struct strings patterns = patterns_of(call);
    /* An empty path lists the current folder. */
    if (!paths.count)
        strings_add(judge->arena, &paths, ".");
    if (!patterns.count)
        strings_add(judge->arena, &patterns, "*");
    EACH (path, &paths)
        EACH (pattern, &patterns)
            if (judge_spend(judge, 8))
                stream_print_line(judge, list_path(call, *path, *pattern));
}

void ps_item_get(const struct ps_call *call)
{
    struct strings paths = paths_of(call, "path");
    EACH (path, &paths)
        stream_print_line(call->judge, *path);
}

void ps_item_read(const struct ps_call *call)
{
    struct strings paths = paths_of(call, "path");
    EACH (path, &paths) {
        const char *content = stream_content(call->judge, *path);
        stream_print_line(call->judge, content ? content : MARK_WORDS);
    }
}

static void report_write(const struct ps_call *call)
{
    report_unknown(call->judge, "write", "is not read-only");
}

static void affect(const struct ps_call *call, const char *path, enum action action)
{
    struct judge *judge = call->judge;
    const char *lower = text_lower(judge->arena, path);
    const char *variable = text_after(lower, "env:");
    bool deletes = action == ACTION_DELETE || action == ACTION_DELETE_TREE;
    if (variable && value_is_exact(variable))
        scope_set(judge, variable + strspn(variable, "/\\"), deletes ? NULL : MARK_UNKNOWN);
    else if (value_listed(lower, system_drives) && deletes)
        report_danger(judge, "system", HARM_SYSTEM, "deletes %s from the system's settings", path);
    else if (!value_listed(lower, system_drives) && !value_listed(lower, session_drives))
        target_judge(judge, path, action);
}

void ps_item_remove(const struct ps_call *call)
{
    struct strings paths = paths_of(call, "path");
    struct strings patterns = patterns_of(call);
    bool deep = ps_bind_switch(call, "recurse");
    /* As Unix and CMD have it: "-rf", "/s". */
    EACH (argument, &call->arguments)
        deep |= value_listed(argument->name, "rf fr") || value_listed(argument->value, "/s /S");
    enum action action = deep ? ACTION_DELETE_TREE : ACTION_DELETE;
    EACH (path, &paths) {
        if (!patterns.count)
            affect(call, *path, value_has(*path, MARKS_WILD) ? action : ACTION_DELETE_TREE);
        EACH (pattern, &patterns)
            if (judge_spend(call->judge, 8))
                affect(call, list_path(call, *path, *pattern), action);
    }
    report_write(call);
}

void ps_item_remove_property(const struct ps_call *call)
{
    const char *path = one_path(call, "path", "");
    if (value_listed(text_lower(call->judge->arena, path), system_drives))
        affect(call, path, ACTION_DELETE);
    report_write(call);
}

void ps_item_new(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *type = ps_bind_value(call, "itemtype");
    const char *name = ps_bind_value(call, "name");
    const char *value = ps_bind_value(call, "value");
    type = type ? type : ps_bind_value(call, "type");
    bool is_file = text_equal(call->name, "new-item") && !(type && strchr("dD", *type));
    struct strings paths = paths_of(call, "path");
    if (!paths.count)
        strings_add(judge->arena, &paths, ".");
    EACH (folder, &paths) {
        const char *path = name ? windows_listing(judge, *folder, name, false) : *folder;
        affect(call, path,
               is_file && ps_bind_switch(call, "force") ? ACTION_OVERWRITE : ACTION_WRITE);
        if (value)
            stream_store(judge, path, value);
        stream_print_line(judge, path);
    }
    report_write(call);
}

void ps_item_write(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *file = ps_bind_value(call, "path");
    const char *content = ps_bind_value(call, "value");
    const char *variable = ps_bind_value(call, "variable");
    bool appends = text_equal(call->name, "add-content") || ps_bind_switch(call, "append") ||
                   ps_bind_switch(call, "noclobber");
    file = file ? file : ps_bind_value(call, "filepath");
    content = content ? content : judge->input ? judge->input : "";
    if (text_equal(call->name, "tee-object"))
        stream_print(judge, content);
    if (variable && !file) {
        ps_value_write(judge, variable, ps_value_from_lines(judge->arena, content));
        return;
    }
    struct strings paths = file ? ps_value_items(judge->arena, file) : paths_of(call, "path");
    EACH (written, &paths) {
        const char *path = ps_item_path(judge, *written);
        const char *before = appends ? stream_content(judge, path) : NULL;
        affect(call, path, appends ? ACTION_WRITE : ACTION_OVERWRITE);
        if (judge_spend(judge, strlen(content) + (before ? strlen(before) : 0)))
            stream_store(judge, path,
                         arena_format(judge->arena, "%s\n%s", before ? before : "", content));
    }
    report_write(call);
}

void ps_item_copy(const struct ps_call *call)
{
    struct strings sources = paths_of(call, "path");
    const char *destination = one_path(call, "destination", ".");
    if (!sources.count)
        strings_add(call->judge->arena, &sources, MARK_UNKNOWN);
    EACH (source, &sources)
        windows_transfer(call->judge, *source, destination, text_equal(call->name, "move-item"));
    report_write(call);
}

void ps_item_rename(const struct ps_call *call)
{
    struct strings paths = paths_of(call, "path");
    EACH (path, &paths)
        affect(call, *path, value_has(*path, MARKS_WILD) ? ACTION_WRITE : ACTION_MOVE);
    report_write(call);
}

void ps_item_join_path(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    const char *child = ps_bind_value(call, "childpath");
    const char *parents = ps_bind_value(call, "path");
    AUTO_BUFFER struct buffer rest = {0};
    buffer_add_text(&rest, child ? child : "");
    EACH (argument, &call->arguments)
        if (!*argument->name)
            buffer_format(&rest, "\\%s", argument->value);
    /* With an empty parent it fails, and gives nothing. */
    struct strings paths = ps_value_items(judge->arena, parents ? parents : MARK_UNKNOWN);
    EACH (path, &paths)
        if (judge_spend(judge, rest.length))
            stream_print_line(judge,
                              arena_format(judge->arena, "%s\\%s", *path, buffer_text(&rest)));
}

void ps_item_split_path(const struct ps_call *call)
{
    bool gives_parent = true;
    EACH (argument, &call->arguments)
        gives_parent &= value_listed(argument->name, "path parent resolve");
    struct strings paths = paths_of(call, "path");
    EACH (path, &paths)
        stream_print_line(call->judge, gives_parent
                                           ? ps_member_property(call->judge, *path, "parent")
                                           : value_blurred(*path));
}

void ps_item_set_location(const struct ps_call *call)
{
    struct judge *judge = call->judge;
    struct strings paths = paths_of(call, "path");
    const char *path = paths.count ? paths.items[paths.count - 1] : NULL;
    bool pushes = text_equal(call->name, "push-location");
    if (pushes)
        windows_push_folder(judge);
    if (text_starts_with(call->name, "cd"))
        path = call->name + strlen("cd");
    else if (!path && !pushes)
        path = windows_home(judge);
    if (path)
        scope_change_folder(judge, value_listed(path, "- +") ? MARK_UNKNOWN : path);
}

void ps_item_make_name(const struct ps_call *call)
{
    if (text_equal(call->name, "new-temporaryfile"))
        report_write(call);
    stream_print_line(call->judge, MARK_FRESH);
}

void ps_item_get_location(const struct ps_call *call)
{
    stream_print_line(call->judge, scope_folder(call->judge));
}

void ps_item_pop_location(const struct ps_call *call)
{
    windows_pop_folder(call->judge);
}

void ps_item_download(const struct ps_call *call)
{
    const char *file = one_path(call, "outfile", one_path(call, "destination", NULL));
    report_unknown(call->judge, "network", "uses the network");
    stream_print_line(call->judge, MARK_DOWNLOAD);
    if (file) {
        affect(call, file, target_is_folder(call->judge, file) ? ACTION_WRITE : ACTION_OVERWRITE);
        stream_store(call->judge, file, MARK_DOWNLOAD);
    }
}
