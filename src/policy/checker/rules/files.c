/* Programs that make, change and delete files. */
#include "base/path.h"
#include "policy/checker/disk.h"
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/stream.h"
#include "policy/checker/target.h"

#include <string.h>

static void judge_each(struct judge *judge, const struct args *args, size_t first,
                       enum action action)
{

    for (size_t i = first; i < args->operands.count; i++)
        target_judge(judge, args->operands.items[i], action);
}

void files_remove(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    bool recursive = !value_listed(call->name, "rm unlink") || args_has(&args, "-r -R --recursive");
    if (args_has(&args, "--help --version"))
        args.operands.count = 0;
    EACH (word, &args.unsure)
        recursive |= value_has(*word, MARKS_UNKNOWN);
    judge_each(judge, &args, 0, recursive ? ACTION_DELETE_TREE : ACTION_DELETE);
}

void files_overwrite(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *size = args_value(&args, "-s --size");
    bool grows = *call->name == 't' && size && (*size == '+' || *size == '>');
    /* Whoever shreds or empties a file expects it to be there. */
    if (*call->name != 't' || text_equal(size, "0"))
        EACH (file, &args.operands)
            disk_distrust(judge, target_path(judge, *file));
    judge_each(judge, &args, 0, grows ? ACTION_WRITE : ACTION_OVERWRITE);
}

void files_create(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    report_unknown(judge, "write", "%s %s%s",
                   *call->name == 'r' ? "removes the empty folder" : "makes",
                   args.operands.count ? args_operand(&args, 0) : "nothing",
                   args.operands.count > 1 ? " and more" : "");
    stream_print(judge, "");
}

void files_tee(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *content = judge->input ? judge->input : MARK_UNKNOWN;
    args_check_unsure(judge, &args);
    EACH (file, &args.operands) {
        target_judge(judge, *file,
                     args_has(&args, "-a --append") ? ACTION_WRITE : ACTION_OVERWRITE);
        stream_store(judge, *file, content);
    }
    stream_print(judge, content);
}

void files_place(struct judge *judge, const char *source, const char *folder)
{
    const char *path = target_path(judge, source);
    struct strings matches = {0};
    if (text_equal(path_name(source), "."))
        path = path_join(judge->arena, path, MARK_STAR);
    if (value_is_exact(path_name(path)))
        strings_add(judge->arena, &matches, path);
    else
        disk_glob(judge, path, &matches);
    if (!matches.count)
        target_judge(judge, folder, ACTION_WRITE);
    EACH (match, &matches) {
        const char *placed = path_join(judge->arena, *folder ? folder : ".", path_name(*match));
        const char *content = stream_content(judge, *match);
        target_judge(judge, placed, ACTION_PLACE);
        if (content)
            stream_store(judge, placed, content);
    }
}

/* Folders that are there on any machine, so that a copy to one goes into it. */
static bool is_folder(struct judge *judge, const char *value)
{
    return target_is_folder(judge, value) ||
           value_listed(value, "/tmp /opt /usr/bin /usr/local/bin /usr/local/lib /mnt /srv");
}

static void copy_to(struct judge *judge, const struct call *call, const struct args *args,
                    const char *source, const char *target)
{
    bool keeps = args_has(args, "-n -b --no-clobber --backup") ||
                 (*call->name == 'l' && !args_has(args, "-f --force"));
    bool is_tree =
        args_has(args, "-r -R -a --recursive --archive") && !value_listed(source, "/dev/*");
    const char *content = stream_content(judge, source);
    if (*call->name == 'm' && target_is_sink(judge, target))
        target_judge(judge, source, ACTION_DELETE_TREE);
    target_judge(judge, target, keeps ? ACTION_WRITE : is_tree ? ACTION_PLACE : ACTION_OVERWRITE);
    if (content)
        stream_store(judge, target, content);
}

void files_copy(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    const char *target = args_value(&args, "-t --target-directory");
    bool into = target != NULL;
    if (args.operands.count < 2U - into || (*call->name == 'i' && args_has(&args, "-d")))
        return;
    if (!into) {
        target = args.operands.items[--args.operands.count];
        into = args.operands.count > 1 || value_has(args.operands.items[0], MARKS_WILD) ||
               (!args_has(&args, "-T --no-target-directory") && is_folder(judge, target));
        into &= !target_is_sink(judge, target);
    }
    if (*call->name == 'm')
        judge_each(judge, &args, 0, ACTION_MOVE);
    EACH (source, &args.operands) {
        if (into && args_has(&args, "-n --no-clobber"))
            target_judge(judge, target, ACTION_WRITE);
        else if (into)
            files_place(judge, *source, target);
        else
            copy_to(judge, call, &args, *source, target);
        /* What arrives there may be, or lead to, the only copy of something. */
        if (*call->name == 'm' || *call->name == 'l' ||
            args_has(&args, "-s -l --link --symbolic-link"))
            disk_distrust(
                judge, target_path(judge, into ? path_join(judge->arena, target, path_name(*source))
                                               : target));
    }
}

void files_dd(struct judge *judge, struct call *call)
{
    for (size_t i = 1; i < call->count; i++) {
        const char *output = text_after(call->words[i], "of=");
        if (output)
            target_judge(judge, output, ACTION_OVERWRITE);
        else if (!value_listed(call->words[i],
                               "if=* bs=* count=* skip=* status=* conv=* iflag=*") ||
                 value_has(call->words[i], MARK_WORDS MARK_DOWNLOAD))
            report_unknown(judge, "operand", "is given %s", call->words[i]);
    }
}

void files_permissions(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    /* The mode may look like an option, as -x does. */
    bool has_mode = !args_has(&args, "-r -w -x -s -t --reference");
    bool recursive = args_has(&args, "-R --recursive");
    if (args.operands.count <= has_mode || !recursive)
        report_unknown(judge, "permissions", "changes owners or permissions");
    for (size_t i = has_mode; recursive && i < args.operands.count; i++)
        target_judge(judge, args.operands.items[i], ACTION_CHANGE_TREE);
}

void files_edit(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (args_has(&args, *call->name == 's' ? "-w --write" : "-i -w --write --in-place"))
        judge_each(judge, &args, 0, ACTION_EDIT);
}

static bool only_lists(const struct call *call, const struct args *args)
{
    if (text_equal(call->name, "wipefs"))
        return !args_has(args, "-a -o --all --offset") || args_has(args, "-n --no-act");
    if (text_equal(call->name, "badblocks"))
        return !args_has(args, "-w");
    if (text_equal(call->name, "parted") && text_equal(args_operand(args, 1), "print"))
        return args->operands.count < 4;
    const char *listing = *call->name == 's' ? "-l -p -d -s --list --print --dump" : "-l --list";
    return value_listed(call->name, "fdisk sfdisk gdisk sgdisk parted") && args->options.count &&
           !args_other(args, listing);
}

void files_disk(struct judge *judge, struct call *call)
{
    struct args args = args_read(judge, call);
    if (only_lists(call, &args))
        return;
    EACH (operand, &args.operands) {
        if (value_listed(*operand, "/dev/*") || value_has(*operand, MARKS_UNKNOWN)) {
            struct finding *finding = report_danger(judge, "disk", HARM_SYSTEM,
                                                    "erases what is on the disk %s", *operand);
            strings_add(judge->arena, &finding->targets, value_show(judge->arena, *operand));
        } else if (strpbrk(*operand, "/.")) {
            target_judge(judge, *operand, ACTION_OVERWRITE);
        }
    }
}
