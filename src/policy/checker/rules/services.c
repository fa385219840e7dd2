/* Programs that are judged by their subcommand: engines, clouds, databases, volumes, the machine.
 */
#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/rules/rules.h"

#include <string.h>

/* `words` are lists parted by "|"; each must hold one of the command's words, in any order. */
static const struct hazard {
    char names[56];
    char words[96];
    enum harm harm;
    char effect[48];
} hazards[] = {
    {"docker podman nerdctl", "volume|rm remove prune", HARM_SYSTEM,
     "deletes volumes and their data"},
    {"docker podman nerdctl", "system|prune reset|--volumes -a* -fa --all reset", HARM_SYSTEM,
     "deletes the engine's data"},
    {"kubectl oc", "delete|namespace* ns pv pvc persistentvolume* --all -A", HARM_REMOTE,
     "deletes from a cluster"},
    {"terraform tofu terragrunt pulumi cdk", "destroy", HARM_REMOTE, "destroys infrastructure"},
    {"terraform tofu", "apply|-destroy", HARM_REMOTE, "destroys infrastructure"},
    {"aws", "s3|rm rb --delete", HARM_REMOTE, "deletes stored objects"},
    {"aws", "delete-* terminate-*", HARM_REMOTE, "deletes cloud resources"},
    {"gcloud az doctl", "delete", HARM_REMOTE, "deletes cloud resources"},
    {"gsutil", "rm rb", HARM_REMOTE, "deletes stored objects"},
    {"rclone", "purge delete", HARM_REMOTE, "deletes stored files"},
    {"gh glab", "repo release|delete", HARM_REMOTE, "deletes from the forge"},
    {"npm pnpm", "unpublish", HARM_REMOTE, "deletes a published package"},
    {"dropdb", "", HARM_REMOTE, "deletes a database"},
    {"mysqladmin", "drop", HARM_REMOTE, "deletes a database"},
    {"hg", "purge revert -C --clean|purge revert update up checkout", HARM_FILES,
     "discards uncommitted changes"},
    {"hg", "strip", HARM_HISTORY, "deletes commits"},
    {"svn", "revert", HARM_FILES, "discards uncommitted changes"},
    {"zfs zpool", "destroy labelclear", HARM_SYSTEM, "destroys a volume"},
    {"lvremove vgremove", "", HARM_SYSTEM, "destroys a volume"},
    {"btrfs", "subvolume|delete", HARM_SYSTEM, "destroys a volume"},
    {"cryptsetup", "luksFormat luksErase erase", HARM_SYSTEM, "erases a disk"},
    {"mdadm", "--zero-superblock --create", HARM_SYSTEM, "erases a disk"},
    {"hdparm", "--security-erase* --trim-sector-ranges --write-sector", HARM_SYSTEM,
     "erases a disk"},
    {"nvme", "format sanitize delete-ns write-zeroes", HARM_SYSTEM, "erases a disk"},
    {"diskutil", "erase* zeroDisk randomDisk secureErase partitionDisk reformat", HARM_SYSTEM,
     "erases a disk"},
    {"crontab", "-r", HARM_SYSTEM, "deletes all of the user's scheduled jobs"},
    {"userdel deluser", "-r -rf -fr --remove --remove-home", HARM_SYSTEM,
     "deletes a user's home folder"},
    {"shutdown reboot halt poweroff", "", HARM_SYSTEM, "stops the machine"},
    {"systemctl", "poweroff reboot halt kexec", HARM_SYSTEM, "stops the machine"},
};

/* Read-only as "program:subcommand", with no option but these. */
static const char queries[] =
    "docker:ps docker:images docker:version docker:logs docker:inspect podman:ps podman:images "
    "go:version pip:list pip:show pip:freeze pip3:list pip3:show pip3:freeze npm:ls npm:list "
    "systemctl:status systemctl:is-active systemctl:is-enabled systemctl:list-units crontab:-l "
    "dpkg:-l dpkg:-L dpkg:-s";
static const char query_options[] = "-a -q --all --quiet --no-pager --depth=* --tail --format";

static bool applies(struct judge *judge, const struct call *call, const struct hazard *hazard)
{
    if (!value_listed(call->name, hazard->names) ||
        args_has_word(call, "--help --dry-run* --dryrun"))
        return false;
    struct strings lists = text_split(judge->arena, hazard->words, "|");
    EACH (list, &lists)
        if (!args_has_word(call, *list))
            return false;
    return true;
}

static bool is_query(struct judge *judge, const struct call *call)
{
    if (call->count < 2 ||
        !value_listed(arena_format(judge->arena, "%s:%s", call->name, call->words[1]), queries))
        return false;
    for (size_t i = 2; i < call->count; i++)
        if (!value_is_exact(call->words[i]) ||
            (*call->words[i] == '-' && !value_listed(call->words[i], query_options)))
            return false;
    return true;
}

void services_judge(struct judge *judge, struct call *call)
{
    for (const struct hazard *hazard = hazards; hazard < hazards + COUNT_OF(hazards); hazard++) {
        if (!applies(judge, call, hazard))
            continue;
        struct finding *finding =
            report_danger(judge, "destroy-data", hazard->harm, "%s", hazard->effect);
        if (hazard->harm == HARM_FILES) {
            strings_add(judge->arena, &finding->targets, judge->context->workspace);
            judge->verdict->destroys_workspace_files = true;
        }
        return;
    }
    if (!is_query(judge, call))
        report_unknown(judge, "unknown-program", "is not known to be read-only");
}

static bool drops_data(const char *text)
{
    static const char statements[][16] = {"drop database",  "drop schema",   "drop table",
                                          "truncate table", "dropDatabase(", "flushall",
                                          "flushdb"};
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        const char *found = strcasestr(text, statements[i]);
        if (found && (found == text || found[-1] != '\'') && !strcasestr(text, "select "))
            return true;
    }
    return false;
}

void services_database(struct judge *judge, struct call *call)
{
    bool drops = judge->input && drops_data(judge->input);
    for (size_t i = 1; i < call->count; i++)
        drops |= drops_data(call->words[i]);
    if (drops)
        report_danger(judge, "destroy-data", HARM_REMOTE, "deletes a database or its tables");
}
