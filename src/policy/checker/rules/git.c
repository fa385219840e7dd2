/* git: which subcommands only read, and which discard work or history. */

#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/eval.h"
#include "policy/checker/location.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

#include <string.h>

static const char quiet_options[] =
    "-C -c -P --no-pager --no-optional-locks --literal-pathspecs --no-replace-objects --version -v";
static const char quiet_settings[] =
    "color.* core.quotepath* core.quotePath* core.pager=cat core.pager= core.abbrev=* log.date=* "
    "diff.renames=* diff.noprefix=* diff.algorithm=* status.short=* core.fsmonitor=false";
static const char listing_options[] =
    "-l --list --contains --no-contains --merged --no-merged --points-at";

static void report_change(struct judge *judge, const struct call *call)
{
    report_unknown(judge, "git-change", "%s is not read-only", call->name);
}

static const char *repository(struct judge *judge)
{
    const char *named = scope_get(judge, "GIT_DIR");
    if (!named && path_within(scope_folder(judge), judge->context->workspace))
        return path_join(judge->arena, judge->context->workspace, ".git");
    return target_path(judge, named ? named : ".git");
}

static void destroy_history(struct judge *judge, const struct call *call, const char *effect)
{
    const char *path = repository(judge);
    struct finding *finding = report_danger(judge, "git-history", HARM_HISTORY, "%s %s (%s)",
                                            call->name, effect, location_spell(judge, path));
    if (*path == '/')
        strings_add(judge->arena, &finding->targets,
                    value_show(judge->arena, location_spell(judge, path)));
}

/* Work in the paths from `first` on, or with none in the whole work tree. */
static void discard(struct judge *judge, const struct call *call, const struct args *args,
                    size_t first, const char *what)
{
    const char *tree = scope_get(judge, "GIT_WORK_TREE");
    const char *folder = tree ? target_path(judge, tree) : scope_folder(judge);
    struct strings paths = {0};
    bool generated = true;
    for (size_t i = first; i < args->operands.count; i++) {
        const char *operand = args->operands.items[i];
        const char *path = target_path(judge, *operand == ':' ? "." : operand);
        generated &= location_classify(judge, path, operand).kind == LOCATION_GENERATED;
        strings_add(judge->arena, &paths, value_show(judge->arena, location_spell(judge, path)));
    }
    if (paths.count && generated) {
        report_change(judge, call);
        return;
    }
    if (!paths.count)
        strings_add(judge->arena, &paths,
                    path_within(folder, judge->context->workspace)
                        ? judge->context->workspace
                        : value_show(judge->arena, location_spell(judge, folder)));
    struct finding *finding =
        report_danger(judge, "git-discard", HARM_FILES, "%s %s in %s%s", call->name, what,
                      paths.items[0], paths.count > 1 ? " and more" : "");
    EACH (path, &paths)
        if (**path != '.')
            strings_add(judge->arena, &finding->targets, *path);
    judge->verdict->destroys_workspace_files = true;
}

static void discard_changes(struct judge *judge, const struct call *call, const struct args *args,
                            size_t first)
{
    discard(judge, call, args, first, "discards uncommitted changes");
}

static void judge_reader(struct judge *judge, struct call *call)
{
    args_read(judge, call);
}

static void judge_revision(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (args_has(&args, "--show-toplevel") && call->count == 2)
        stream_print_line(judge, path_within(scope_folder(judge), judge->context->workspace)
                                     ? value_from_text(judge->arena, judge->context->workspace)
                                     : MARK_UNKNOWN);
    else if (!args_other(&args, "--short --verify -q --count --fork-point --max-parents"))
        stream_print_line(judge, MARK_NUMBER);
    else if (!args_other(&args, "--abbrev-ref --tags --abbrev --always"))
        stream_print_line(judge, MARK_SOME);
}

static void judge_lister(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (*call->name == 'l' &&
        !args_other(&args, "-z -c -o -m --others --modified --exclude-standard"))
        stream_print_line(judge,
                          args.operands.count ? MARK_DEEP "/" MARK_SOME : MARK_DEEP "/" MARK_STAR);
    else if (args_has(&args, "--name-only") && *call->name == 'd')
        stream_print_line(judge, MARK_DEEP "/" MARK_SOME);
}

static void judge_references(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    bool deletes =
        args_has(&args, "-D") || (args_has(&args, "-d --delete") && args_has(&args, "-f --force"));
    const char *other =
        args_other(&args, "-l -a -r -v -i -n --list --all --remotes --verbose --show-current "
                          "--contains --no-contains --merged --no-merged --points-at "
                          "--sort --format --color --no-color --column --no-column --abbrev");
    args_check_unsure(judge, &args);
    if (deletes && *call->name == 'b' && !args_has(&args, "-r --remotes"))
        destroy_history(judge, call, "deletes a branch even if its commits are nowhere else");
    else if (other || (args.operands.count && !args_has(&args, listing_options)))
        report_change(judge, call);
    else if (args_has(&args, "--show-current"))
        stream_print_line(judge, MARK_SOME);
}

static void judge_symbolic_reference(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (args.operands.count > 1 || !value_is_exact(args_operand(&args, 0)))
        report_change(judge, call);
    stream_print_line(judge, MARK_SOME);
}

static void judge_config(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *first = args_operand(&args, 0);
    bool gets = args_has(&args, "-l --list --get --get-all --get-regexp") ||
                value_listed(first, "get list") ||
                (args.operands.count == 1 && strchr(first, '.') && value_is_exact(first));
    args_check_unsure(judge, &args);
    if (!gets ||
        args_other(&args, "-l -z -f --list --get --get-all --get-regexp --global --local --system "
                          "--worktree --file --show-origin --show-scope --name-only --bool --int "
                          "--type --null --default --all"))
        report_change(judge, call);
}

/* Subcommands with subcommands of their own. */
static void judge_family(struct judge *judge, struct call *call)
{
    static const char reading[] =
        "stash:list stash:show remote: remote:get-url reflog: reflog:show reflog:exists "
        "reflog:HEAD* "
        "worktree:list submodule: submodule:status submodule:summary notes: notes:list notes:show "
        "bisect:log sparse-checkout:list";
    struct args args = args_read(judge, call);
    const char *pair = arena_format(judge->arena, "%s:%s", call->name, args_operand(&args, 0));
    bool forced = args_has(&args, "-f --force");
    if (value_listed(pair, "stash:drop stash:clear"))
        destroy_history(judge, call, "deletes stashed work");
    else if (value_listed(pair, "reflog:expire reflog:delete reflog:drop") &&
             !args_has(&args, "-n --dry-run"))
        destroy_history(judge, call, "deletes the record by which lost commits are found");
    else if (value_listed(pair, "worktree:remove submodule:deinit submodule:update") && forced)
        discard_changes(judge, call, &args, 1);
    else if (!value_listed(pair, reading) ||
             (*call->name != 'r' && call->count > 1 && call->words[1] != args_operand(&args, 0)))
        report_change(judge, call);
    if (!value_listed(pair, "submodule:foreach bisect:run"))
        return;
    size_t first = 2;
    while (first < call->count && value_listed(call->words[first], "-* foreach"))
        first++;
    struct strings command = {(const char **)call->words + first, call->count - first, 0};
    eval_shell(judge, SHELL_BASH, strings_join(judge->arena, &command, " "), NULL);
}

static void judge_reset(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    bool hard = text_equal(call->name, "reset") ? args_has(&args, "--hard")
                : text_equal(call->name, "read-tree")
                    ? args_has(&args, "--reset") && args_has(&args, "-u")
                    : args_has(&args, "-f --force --discard-changes");
    if (hard)
        discard_changes(judge, call, &args, args.operands.count);
    else
        report_change(judge, call);
}

/* A branch and a file can have the same name, so this goes by the disk and then by the look. */
static bool names_file(struct judge *judge, const char *operand)
{
    const char *ending = strrchr(path_name(operand), '.');
    size_t letters = ending ? strspn(ending + 1, "abcdefghijklmnopqrstuvwyz") : 0;
    return *operand == '.' || *operand == ':' || text_ends_with(operand, "/") ||
           value_has(operand, MARK_STAR) || strchr(operand, '*') ||
           value_listed(path_name(operand), "Makefile Dockerfile README LICENSE") ||
           (letters && letters < 5 && !ending[letters + 1]) ||
           (*operand && disk_type(judge, target_path(judge, operand)));
}

static void judge_checkout(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    size_t count = args.operands.count;
    bool branches = args_has(&args, "-b -B -t --orphan --track --detach");
    size_t first = args.has_dashes ? args.before_dashes
                   : branches      ? count
                                   : !names_file(judge, args_operand(&args, 0));
    if (args_has(&args, "-p --patch --ours --theirs")) {
        judge->verdict->destroys_workspace_files = true;
        report_change(judge, call);
    } else if (first < count || args_has(&args, "-f --force --pathspec-from-file")) {
        discard_changes(judge, call, &args, first);
    } else {
        report_change(judge, call);
    }
}

static void judge_restore(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (args_has(&args, "-S --staged") && !args_has(&args, "-W --worktree"))
        report_change(judge, call);
    else
        discard_changes(judge, call, &args, 0);
}

static void judge_clean(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    args_check_unsure(judge, &args);
    if (args_has(&args, "-n --dry-run") && !args_has(&args, "--no-dry-run"))
        return;
    if (args_has(&args, "-f --force") && !args_has(&args, "-i --interactive")) {
        discard(judge, call, &args, 0, "deletes the untracked files");
    } else {
        judge->verdict->destroys_workspace_files = true;
        report_change(judge, call);
    }
}

static void judge_remove(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    report_change(judge, call);
    if (args_has(&args, "--cached -n --dry-run"))
        return;
    /* Unless it is forced, it deletes only what a commit holds. */
    bool whole = args_has(&args, "-f --force") && args_has(&args, "-r");
    EACH (path, &args.operands)
        target_judge(judge, *path, whole ? ACTION_DELETE_TREE : ACTION_DELETE);
}

static void judge_push(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    bool deletes = args_has(&args, "-d --delete --prune --mirror");
    bool forces = args_has(&args, "-f --force --force-with-lease");
    EACH (operand, &args.operands) {
        deletes |= **operand == ':' && (*operand)[1];
        forces |= **operand == '+';
    }
    if ((!deletes && !forces) || args_has(&args, "-n --dry-run"))
        report_change(judge, call);
    else
        report_danger(judge, "git-history", HARM_REMOTE, "push %s on %s",
                      deletes ? "deletes branches or tags" : "overwrites history",
                      args.operands.count ? args_operand(&args, 0) : "the remote");
}

static void judge_maintenance(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *age = args_value(&args, "--prune");
    if (args_has(&args, "-n --dry-run --analyze") ||
        (*call->name == 'g' && !(age && value_listed(age, "now all"))) ||
        (*call->name == 'u' && !args_has(&args, "-d")))
        report_change(judge, call);
    else
        destroy_history(judge, call,
                        *call->name == 'f'   ? "rewrites the whole history"
                        : *call->name == 'u' ? "deletes a reference"
                                             : "deletes unreachable commits for good");
}

static void judge_rebase(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    report_change(judge, call);
    EACH (option, &args.options)
        if (option->value && args_is(option, "-x --exec"))
            eval_shell(judge, SHELL_BASH, option->value, NULL);
}

static const struct rule subcommands[] = {
    {"status ls-tree show-ref for-each-ref name-rev count-objects check-ignore check-attr "
     "check-ref-format cherry show-branch var version",
     judge_reader, .traits = 0},
    {"log show blame annotate shortlog whatchanged diff-tree diff-index diff-files range-diff",
     judge_reader, .valued = "-S -G -L --grep --author --since --until", .unsafe = "--ext-diff",
     .writes = "--output"},
    {"diff", judge_lister, .valued = "-S -G", .unsafe = "--ext-diff", .writes = "--output"},
    {"ls-files", judge_lister, .traits = 0},
    {"rev-parse merge-base describe", judge_revision, .traits = 0},
    {"rev-list", judge_revision, .writes = "--output"},
    {"cat-file", judge_reader, .unsafe = "--filters --textconv"},
    {"grep", judge_reader, .valued = "-e -f -A -B -C -m", .unsafe = "-O --open-files-in-pager"},
    {"hash-object", judge_reader, .unsafe = "-w --path"},
    {"symbolic-ref", judge_symbolic_reference, .unsafe = "-d -m --delete"},
    {"fsck", judge_reader, .unsafe = "--lost-found"},
    {"branch tag", judge_references, .valued = "-n= -m --sort --format"},
    {"config", judge_config, .valued = "-f --file --type --default", .traits = RULE_LEADING},
    {"stash remote reflog worktree submodule notes bisect sparse-checkout", judge_family,
     .valued = "-m -n --message", .unsafe = "--ext-diff", .writes = "--output"},
    {"reset read-tree checkout-index", judge_reset, .traits = 0},
    {"switch", judge_reset, .valued = "-c -C --create --orphan"},
    {"checkout", judge_checkout, .valued = "-b -B --orphan"},
    {"restore", judge_restore, .valued = "-s --source"},
    {"clean", judge_clean, .valued = "-e --exclude"},
    {"rm", judge_remove, .traits = 0},
    {"push", judge_push, .valued = "-o --push-option --repo"},
    {"gc prune update-ref filter-branch filter-repo", judge_maintenance, .traits = 0},
    {"rebase", judge_rebase, .valued = "-x -s -X --exec --onto"},
};

static void judge_setting(struct judge *judge, const char *setting)
{
    const char *value = strchrnul(setting, '=');
    if (value_listed(setting, quiet_settings))
        return;
    report_unknown(judge, "option-executes", "is given the setting %.*s, which may run a program",
                   (int)(value - setting), setting);
    if (text_starts_with(value, "=!") ||
        value_listed(
            setting,
            "core.pager=* core.editor=* core.sshCommand=* core.fsmonitor=* diff.external=*"))
        eval_shell(judge, SHELL_BASH, value + 1 + (value[1] == '!'), NULL);
}

void git_judge(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    struct isolation isolation = eval_isolate(judge);
    args_check_unsure(judge, &args);
    if (scope_get(judge, "GIT_EXTERNAL_DIFF"))
        report_unknown(judge, "environment", "may run the program in GIT_EXTERNAL_DIFF");
    EACH (option, &args.options) {
        if (!value_listed(option->name, quiet_options))
            report_unknown(judge, "option", "may do more than read with %s", option->name);
        if (option->value && value_listed(option->name, "-C --work-tree"))
            scope_change_folder(judge, option->value);
        if (option->value && text_equal(option->name, "--git-dir"))
            scope_set(judge, "GIT_DIR", option->value);
        if (option->value && text_equal(option->name, "-c"))
            judge_setting(judge, option->value);
    }
    struct call inner = {
        .name = args_operand(&args, 0), .words = args.operands.items, .count = args.operands.count};
    for (size_t i = 0; i < COUNT_OF(subcommands) && !inner.rule; i++)
        if (value_listed(inner.name, subcommands[i].names))
            inner.rule = &subcommands[i];
    if (inner.rule && !(inner.count == 2 && value_listed(inner.words[1], "-h --help")))
        inner.rule->judge(judge, &inner);
    else if (inner.count)
        report_change(judge, &inner);
    eval_release(judge, &isolation);
}
