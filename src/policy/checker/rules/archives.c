/* Archivers and compressors. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/target.h"

#include <string.h>

/* "tar czf a b" as "tar -c -z -f a b". */
static struct call with_dashes(struct judge *judge, const struct call *call)
{
    struct strings words = {0};
    size_t next = 2;
    if (call->count < 2 || *call->words[1] == '-')
        return *call;
    strings_add(judge->arena, &words, call->words[0]);
    for (const char *letter = call->words[1]; *letter; letter++) {
        const char *option = arena_format(judge->arena, "-%c", *letter);
        strings_add(judge->arena, &words, option);
        if (value_listed(option, call->rule->valued) && next < call->count)
            strings_add(judge->arena, &words, call->words[next++]);
    }
    while (next < call->count)
        strings_add(judge->arena, &words, call->words[next++]);
    return (struct call){
        .name = call->name, .words = words.items, .count = words.count, .rule = call->rule};
}

static void unpack_into(struct judge *judge, const char *folder)
{
    if (text_equal(target_path(judge, folder ? folder : "."), "/"))
        target_judge(judge, "/" MARK_SOME, ACTION_OVERWRITE);
    report_unknown(judge, "write", "unpacks files into %s, over any that are there",
                   folder ? folder : "this folder");
}

void archives_tar(struct judge *judge, struct call *call)
{
    struct call dashed = with_dashes(judge, call);
    struct args args = args_read(judge, &dashed);
    const char *archive = args_value(&args, "-f --file");
    EACH (option, &args.options) {
        const char *command = option->value ? option->value : "";
        const char *action = text_after(command, "exec=");
        if (args_is(option, "-I --to-command --use-compress-program") || action)
            eval_shell(judge, SHELL_BASH, action ? action : command, NULL);
    }
    if (args_has(&args, "--remove-files"))
        EACH (operand, &args.operands)
            target_judge(judge, *operand, ACTION_DELETE_TREE);
    if (args_has(&args, "-c --create") && archive && !text_equal(archive, "-"))
        target_judge(judge, archive, ACTION_PLACE);
    if (args_has(&args, "-x --extract --get"))
        unpack_into(judge, args_value(&args, "-C --directory"));
    else if (!args_has(&args, "-t --list") || (archive && strchr(archive, ':')) ||
             args_other(&args, "-t -f -v -z -j -J -a --list --file --verbose --gzip --xz --zstd "
                               "--bzip2 --wildcards --exclude"))
        report_unknown(judge, "not-read-only", "is not read-only");
    else
        args_check_unsure(judge, &args);
}

void archives_zip(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    for (size_t i = 1; i < args.operands.count && args_has(&args, "-m --move"); i++)
        target_judge(judge, args.operands.items[i], ACTION_DELETE_TREE);
}

void archives_unzip(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    args_check_unsure(judge, &args);
    if (call->count < 2 || *call->words[1] != '-' || !args_has(&args, "-l -t -p -v -Z") ||
        args_other(&args, "-l -t -p -v -Z -q -1"))
        unpack_into(judge, args_value(&args, "-d"));
}

void archives_compress(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    bool keeps_files = args_has(&args, "-c -l -t --stdout --to-stdout --list --test") ||
                       text_ends_with(call->name, "cat");
    if (!keeps_files && (args.operands.count || args_has(&args, "--files --files0 --filelist")))
        report_unknown(judge, "write", "replaces the files that it is given");
}
