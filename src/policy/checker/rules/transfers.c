/* Programs that use the network. What they fetch is followed to wherever it might be run. */
#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

#include <string.h>

static void save_under_own_names(struct judge *judge, const struct args *args, const char *folder)
{
    EACH (address, &args->operands) {
        size_t length = strcspn(*address, "?#" MARK_ONE);
        const char *name = path_name(arena_copy_bytes(judge->arena, *address, length));
        if (!*name)
            continue;
        name = path_join(judge->arena, folder ? folder : ".", name);
        target_judge(judge, name, ACTION_PLACE);
        stream_store(judge, name, MARK_DOWNLOAD);
    }
}

void transfers_fetch(struct judge *judge, UNUSED struct call *call)
{
    report_unknown(judge, "network", "uses the network");
    stream_print_line(judge, MARK_DOWNLOAD);
}

static void save_to_named_files(struct judge *judge, const struct args *args, const char *options)
{
    EACH (option, &args->options)
        if (option->value && args_is(option, options))
            stream_store(judge, option->value, MARK_DOWNLOAD);
}

void transfers_curl(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    save_to_named_files(judge, &args, "-o --output");
    if (args_has(&args, "-O --remote-name --remote-name-all"))
        save_under_own_names(judge, &args, args_value(&args, "--output-dir"));
    transfers_fetch(judge, call);
}

void transfers_wget(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    save_to_named_files(judge, &args, "-O --output-document");
    if (!args_has(&args, "-O --output-document --spider"))
        save_under_own_names(judge, &args, args_value(&args, "-P --directory-prefix"));
    transfers_fetch(judge, call);
}

static bool is_remote(const struct judge *judge, const char *place)
{
    size_t length = strcspn(place, ":/");
    return place[length] == ':' && !(judge->dialect->windows && length == 1);
}

void transfers_rsync(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (args.operands.count < 2 || args_has(&args, "-n --dry-run --list-only"))
        return;
    const char *target = args.operands.items[--args.operands.count];
    bool deletes = args_has(&args, "--del --delete*");
    if (deletes && is_remote(judge, target))
        report_danger(judge, "delete-remote", HARM_REMOTE, "deletes files in %s", target);
    EACH (source, &args.operands) {
        bool contents = !*path_name(*source) || text_equal(path_name(*source), ".");
        if (args_has(&args, "--remove-source-files") && !is_remote(judge, *source))
            target_judge(judge, *source, ACTION_DELETE_TREE);
        if (is_remote(judge, target) || !*target)
            continue;
        const char *folder =
            contents ? target : path_join(judge->arena, target, path_name(*source));
        if (deletes)
            target_judge(judge, path_join(judge->arena, folder, MARK_STAR), ACTION_DELETE_TREE);
        else if (contents || target_is_folder(judge, target))
            files_place(judge, contents ? path_join(judge->arena, *source, ".") : *source, target);
        else
            target_judge(judge, target, ACTION_PLACE);
    }
}

/* The command runs on another machine: whatever it would destroy, it destroys there. */
static void judge_remotely(struct judge *judge, const char *host, const char *script)
{
    struct verdict *verdict = judge->verdict;
    struct isolation isolation = eval_isolate(judge);
    size_t first = verdict->findings.count;
    bool destroys = verdict->destroys_workspace_files;
    scope_change_folder(judge, MARK_UNKNOWN);
    judge->unreachable = true;
    size_t unseen = judge->unseen.count;
    disk_distrust(judge, "/");
    eval_shell(judge, SHELL_BASH, script, NULL);
    judge->unseen.count = unseen;
    eval_release(judge, &isolation);
    verdict->destroys_workspace_files = destroys;
    for (size_t i = first; i < verdict->findings.count && judge_spend(judge, 64); i++) {
        struct finding *finding = &verdict->findings.items[i];
        finding->message = arena_format(judge->arena, "on %.100s, %s",
                                        value_show(judge->arena, host), finding->message);
        finding->harm = finding->class == CLASS_DANGEROUS ? HARM_REMOTE : HARM_NONE;
        finding->targets = (struct strings){0};
    }
}

void transfers_ssh(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    struct call after_host = {.words = args.operands.items, .count = args.operands.count};
    struct strings command = args_parse_leading(judge, &after_host, call->rule->valued).operands;
    report_unknown(judge, "network", "uses the network");
    if (command.count || (judge->input && args.operands.count))
        judge_remotely(judge, args_operand(&args, 0),
                       command.count ? strings_join(judge->arena, &command, " ") : judge->input);
    stream_print_line(judge, MARK_UNKNOWN);
}
