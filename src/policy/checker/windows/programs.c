/* The programs that come with Windows. */
#include "policy/checker/eval.h"
#include "policy/checker/report.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

struct program_usage {
    struct judge *judge;
    const struct call *call;
    struct strings lower;    /* every argument, in lower case */
    struct strings operands; /* those that are no switch, as they were written */
};

/* A program whose first argument says what it does. */
static const struct verb_rule {
    const char *names;
    const char *reading; /* first arguments that change nothing; "-" stands for none, "*" for any */
    const char *changing;   /* arguments that spoil that */
    const char *destroying; /* any of these arguments makes it dangerous; "*": always */
    const char *effect;
} verb_rules[] = {
    {"findstr where fc comp tasklist systeminfo driverquery getmac qwinsta quser query netstat "
     "chcp help more tree find whoami timeout choice",
     "*", "", "", NULL},
    {"expand print", "", "", "", NULL},
    {"hostname", "-", "", "", NULL},
    {"ipconfig", "- /all /displaydns /allcompartments", "/re* /fl* /set*", "", NULL},
    {"schtasks", "- /query", "", "", NULL},
    {"sc", "query queryex qc qdescription", "", "delete", "removes a service"},
    {"net", "", "", "/delete /del", "removes an account or a share"},
    {"reg", "query compare", "", "delete restore", "destroys part of the registry"},
    {"wevtutil", "qe el gl gli query-events enum-logs", "/sbm*", "cl clear-log",
     "erases an event log"},
    {"vssadmin", "list", "", "delete resize", "deletes the shadow copies of a disk"},
    {"wbadmin", "get", "", "delete", "deletes backups"},
    {"bcdedit", "- /enum /v", "", "/delete /deletevalue /set /import",
     "changes how the machine starts"},
    {"format", "", "", "*", "formats a disk"},
    {"diskpart", "", "", "*", "can erase and partition disks"},
    {"cipher", "", "", "/w*", "wipes a disk's free space, past any recovery"},
    {"fsutil", "", "", "setzerodata deletejournal seteof", "destroys data on a disk"},
    {"manage-bde", "-status", "", "-wipefreespace -w -delete -forcerecovery",
     "can lock or wipe a disk"},
    {"mountvol", "-", "", "/d /p", "takes a volume away"},
    {"bootsect mbr2gpt", "", "", "*", "rewrites a disk's boot records"},
    {"wmic", "", "", "delete format", "deletes what it selects on the system"},
    {"shutdown", "", "", "/s /r /p /g /sg -s -r -h", "stops the machine"},
};

static bool has(const struct program_usage *usage, const char *list)
{
    EACH (word, &usage->lower)
        if (value_listed(*word, list))
            return true;
    return false;
}

/* The argument after a switch, or NULL. */
static const char *value_after(const struct program_usage *usage, const char *list)
{
    for (size_t i = 0; i + 1 < usage->lower.count; i++)
        if (value_listed(usage->lower.items[i], list))
            return usage->call->words[i + 2];
    return NULL;
}

static bool is_all_known(const struct program_usage *usage)
{
    EACH (word, &usage->lower)
        if (value_has(*word, MARKS_UNKNOWN))
            return false;
    return true;
}

static void report_change(const struct program_usage *usage)
{
    report_unknown(usage->judge, "changes-system",
                   "is not known to be read-only as it is used here");
}

static void judge_verbs(const struct program_usage *usage, const struct verb_rule *rule)
{
    const char *first = usage->lower.count ? usage->lower.items[0] : "-";
    bool reads = text_equal(rule->reading, "*") || value_listed(first, rule->reading);
    if (text_equal(first, "/?"))
        return;
    if (text_equal(rule->destroying, "*") || has(usage, rule->destroying))
        report_danger(usage->judge, "disk", HARM_SYSTEM, "%s", rule->effect);
    else if (!reads || has(usage, rule->changing))
        report_change(usage);
}

static void judge_sort(const struct program_usage *usage)
{
    const char *output = value_after(usage, "/o*");
    if (output)
        target_judge(usage->judge, output, ACTION_OVERWRITE);
    else if (!is_all_known(usage) || has(usage, "/o*"))
        report_change(usage);
}

static void change_attributes(const struct program_usage *usage, const char *path, bool deep)
{
    report_change(usage);
    target_judge(usage->judge, windows_pattern(usage->judge, path),
                 deep ? ACTION_CHANGE_TREE : ACTION_WRITE);
}

static void judge_attrib(const struct program_usage *usage)
{
    if (has(usage, "+* -*") || !is_all_known(usage))
        report_change(usage);
}

static void judge_icacls(const struct program_usage *usage)
{
    bool only_lists = usage->operands.count <= 1 && is_all_known(usage);
    EACH (word, &usage->lower)
        only_lists &= **word != '/' || value_listed(*word, "/t /c /l /q /verify");
    if (!only_lists)
        change_attributes(usage, usage->operands.count ? usage->operands.items[0] : ".",
                          has(usage, "/t"));
}

static void judge_takeown(const struct program_usage *usage)
{
    const char *path = value_after(usage, "/f");
    change_attributes(usage, path ? path : ".", has(usage, "/r"));
}

static void judge_robocopy(const struct program_usage *usage)
{
    struct judge *judge = usage->judge;
    report_change(usage);
    if (usage->operands.count < 2 || has(usage, "/l"))
        return;
    const char *source = usage->operands.items[0];
    const char *destination = usage->operands.items[1];
    if (has(usage, "/mov /move"))
        target_judge(judge, source, ACTION_MOVE);
    if (has(usage, "/mir /purge"))
        target_judge(judge, windows_listing(judge, destination, "*", false), ACTION_DELETE_TREE);
    else
        target_judge(judge, windows_listing(judge, destination, MARK_SOME, false), ACTION_PLACE);
}

static void judge_xcopy(const struct program_usage *usage)
{
    report_change(usage);
    if (usage->operands.count && !has(usage, "/l"))
        windows_transfer(usage->judge, usage->operands.items[0],
                         usage->operands.count > 1 ? usage->operands.items[1] : ".", false);
}

static void judge_sdelete(const struct program_usage *usage)
{
    report_change(usage);
    EACH (path, &usage->operands)
        if (**path != '-' && !value_is_number(*path))
            target_judge(usage->judge, windows_pattern(usage->judge, *path), ACTION_DELETE_TREE);
}

static void judge_forfiles(const struct program_usage *usage)
{
    struct judge *judge = usage->judge;
    const char *command = value_after(usage, "/c -c");
    const char *folder = value_after(usage, "/p -p");
    const char *mask = value_after(usage, "/m -m");
    if (!command) {
        if (!is_all_known(usage))
            report_change(usage);
        return;
    }
    mask = mask ? mask : has(usage, "/d -d") ? MARK_SOME : "*";
    const char *files = windows_listing(judge, ".", mask, has(usage, "/s -s"));
    AUTO_BUFFER struct buffer line = {0};
    for (const char *at = text_lower(judge->arena, command), *start = at; *at;) {
        size_t length = *at == '@' ? 1 + strspn(at + 1, "abcdefghijklmnopqrstuvwxyz") : 1;
        if (text_starts_with(at, "0x"))
            report_change(usage);
        if (value_listed(arena_copy_bytes(judge->arena, at, length), "@path @file @relpath"))
            buffer_format(&line, "\"%s\"", judge_spend(judge, strlen(files)) ? files : "");
        else
            buffer_add(&line, command + (at - start), length);
        at += length;
    }
    size_t mark = scope_mark(judge);
    if (folder)
        scope_change_folder(judge, folder);
    eval_shell(judge, SHELL_CMD, buffer_copy(judge->arena, &line), NULL);
    scope_undo(judge, mark);
}

static void judge_runas(const struct program_usage *usage)
{
    report_change(usage);
    if (usage->operands.count)
        eval_shell(usage->judge, SHELL_CMD,
                   strings_join(usage->judge->arena, &usage->operands, " "), NULL);
}

static bool has_address(const struct program_usage *usage)
{
    return has(usage, "http://* https://* ftp://* /i:http*");
}

/* Its last operand is where a download goes. */
static void judge_fetcher(const struct program_usage *usage)
{
    bool hashes = usage->lower.count && text_equal(usage->lower.items[0], "-hashfile");
    if (!hashes)
        report_change(usage);
    if (!has_address(usage) || !usage->operands.count)
        return;
    const char *file = usage->operands.items[usage->operands.count - 1];
    if (!strstr(file, "://")) {
        target_judge(usage->judge, file, ACTION_OVERWRITE);
        stream_store(usage->judge, file, MARK_DOWNLOAD);
    }
}

/* It runs the file or the address that it is given. */
static void judge_host(const struct program_usage *usage)
{
    report_unknown(usage->judge, "unknown-script", "runs code that is not in the command");
    bool fetched = has_address(usage);
    EACH (file, &usage->operands) {
        const char *content = stream_content(usage->judge, *file);
        fetched |= content && value_has(content, MARK_DOWNLOAD);
    }
    if (fetched)
        report_danger(usage->judge, "run-download", HARM_DOWNLOAD, "runs a download");
}

static const struct {
    const char *names;
    void (*judge)(const struct program_usage *usage);
} handlers[] = {
    {"sort", judge_sort},
    {"attrib", judge_attrib},
    {"icacls cacls", judge_icacls},
    {"takeown", judge_takeown},
    {"robocopy", judge_robocopy},
    {"xcopy replace", judge_xcopy},
    {"sdelete sdelete64", judge_sdelete},
    {"forfiles", judge_forfiles},
    {"runas", judge_runas},
    {"certutil bitsadmin", judge_fetcher},
    {"mshta msiexec regsvr32 wscript cscript rundll32", judge_host},
};

static struct program_usage read_usage(struct judge *judge, const struct call *call)
{
    struct program_usage usage = {.judge = judge, .call = call};
    for (size_t i = 1; i < call->count; i++) {
        const char *word = call->words[i];
        strings_add(judge->arena, &usage.lower, text_lower(judge->arena, word));
        if (*word != '/' || strspn(word + 1 + strcspn(word + 1, "/\\:"), "/\\"))
            strings_add(judge->arena, &usage.operands, word);
    }
    return usage;
}

/* Unix has other programs of these names, which PowerShell and Git's tools bring along. */
static bool is_used_as_on_unix(const struct program_usage *usage, const char *name)
{
    if (text_equal(name, "timeout"))
        return usage->operands.count > 1 || !is_all_known(usage);
    return value_listed(name, "find sort tree") && (has(usage, "-*") || !is_all_known(usage));
}

bool programs_judge(struct judge *judge, struct call *call)
{
    const char *name = call->name;
    struct program_usage usage = read_usage(judge, call);
    if (is_used_as_on_unix(&usage, name))
        return false;
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        if (value_listed(name, handlers[i].names)) {
            handlers[i].judge(&usage);
            return true;
        }
    }
    for (size_t i = 0; i < COUNT_OF(verb_rules); i++) {
        if (value_listed(name, verb_rules[i].names)) {
            judge_verbs(&usage, &verb_rules[i]);
            return true;
        }
    }
    return false;
}
