#include "policy/checker/stream.h"

#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/target.h"

#include <string.h>

void stream_print(struct judge *judge, const char *value)
{
    judge->printed = true;
    if (judge->output && judge_spend(judge, strlen(value)))
        buffer_add_text(judge->output, value);
}

void stream_print_line(struct judge *judge, const char *value)
{
    stream_print(judge, value);
    stream_print(judge, "\n");
}

void stream_store(struct judge *judge, const char *file, const char *content)
{
    if (!target_is_sink(judge, file))
        map_put(judge->arena, &judge->files, target_path(judge, file), (void *)content);
}

const char *stream_content(struct judge *judge, const char *file)
{
    if (value_listed(file, "- /dev/stdin /dev/fd/0 /proc/self/fd/0"))
        return judge->input;
    const char *content =
        judge->files.count ? map_get(&judge->files, target_path(judge, file)) : NULL;
    return content && judge_spend(judge, strlen(content) / 2) ? content : NULL;
}

const char *stream_pipe(struct judge *judge, const char *content)
{
    const char *name = arena_format(judge->arena, "/dev/fd/%zu", 64 + judge->files.count);
    stream_store(judge, name, content);
    return name;
}

static void read_from(struct judge *judge, const struct redirect *redirect, const char *file)
{
    bool network = value_listed(file, "/dev/tcp/* /dev/udp/*");
    const char *content = network ? MARK_DOWNLOAD : stream_content(judge, file);
    if (network)
        report_unknown(judge, "network", "connects to %s", file);
    if (redirect->fd == 1 || redirect->fd == 2)
        report_unknown(judge, "redirect", "opens %s in place of its output", file);
    if (redirect->fd == 0)
        judge->input = content ? content : text_equal(file, "/dev/null") ? "" : MARK_UNKNOWN;
}

static void write_to(struct judge *judge, const struct redirect *redirect, const char *file,
                     struct redirection *saved)
{
    bool appends = redirect->kind == REDIRECT_APPEND || redirect->kind == REDIRECT_UPDATE;
    bool sink = target_is_sink(judge, file);
    target_judge(judge, file, appends ? ACTION_WRITE : ACTION_OVERWRITE);
    if (!sink)
        strings_add(judge->arena, &saved->shown,
                    arena_format(judge->arena, "%s%s %s", redirect->fd == 2 ? "2" : "",
                                 appends ? ">>" : ">",
                                 text_quote(judge->arena, value_show(judge->arena, file))));
    if (redirect->fd != 1 || value_listed(file, "/dev/stdout /dev/fd/1"))
        return;
    saved->file = sink || !*file ? NULL : target_path(judge, file);
    saved->appends = appends;
    judge->output = saved->file ? &saved->written : NULL;
}

static void duplicate(struct judge *judge, const struct redirect *redirect, const char *target,
                      struct redirection *saved)
{
    if (target[strspn(target, "0123456789-" MARK_NUMBER)] && redirect->fd != 0) {
        write_to(judge, redirect, target, saved);
    } else if (redirect->fd == 0) {
        judge->input = MARK_UNKNOWN;
    } else if (judge->output && (redirect->fd == 1 || *target == '1')) {
        /* Either the output goes elsewhere, or something else joins it. */
        buffer_add_text(judge->output, MARK_UNKNOWN "\n");
    }
}

static void apply(struct judge *judge, const struct redirect *redirect, struct redirection *saved)
{
    if (redirect->fd == REDIRECT_NAMED_FD)
        report_unknown(judge, "redirect", "puts a new descriptor's number into a variable");
    if (redirect->kind == REDIRECT_TEXT) {
        const char *text = eval_word(judge, redirect->target);
        if (redirect->fd == 0)
            judge->input = text;
        return;
    }
    struct strings files = {0};
    judge->dialect->expand(judge, redirect->target, false, &files);
    if (!files.count)
        report_unknown(judge, "redirect", "is redirected to an empty name");
    EACH (file, &files) {
        if (redirect->kind == REDIRECT_READ)
            read_from(judge, redirect, *file);
        else if (redirect->kind == REDIRECT_DUPLICATE)
            duplicate(judge, redirect, *file, saved);
        else
            write_to(judge, redirect, *file, saved);
    }
}

void stream_redirect(struct judge *judge, const struct redirect *redirects,
                     struct redirection *saved)
{
    *saved = (struct redirection){.input = judge->input, .output = judge->output};
    for (judge->group = NULL; redirects; redirects = redirects->next)
        apply(judge, redirects, saved);
}

void stream_restore(struct judge *judge, struct redirection *saved)
{
    judge->input = saved->input;
    judge->output = saved->output;
    if (saved->file) {
        const char *before = saved->appends ? stream_content(judge, saved->file) : "";

        stream_store(judge, saved->file,
                     arena_format(judge->arena, "%s%s", before ? before : MARK_UNKNOWN "\n",
                                  buffer_text(&saved->written)));
    }
    buffer_free(&saved->written);
}
