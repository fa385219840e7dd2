#include "policy/checker/windows/ps_cmdlet.h"

#include "policy/checker/report.h"
#include "policy/checker/rules/args.h"
#include "policy/checker/simple_command.h"
#include "policy/checker/windows/ps_value.h"
#include "policy/checker/windows/windows.h"

#include <string.h>

#define FILTERS "filter include exclude"

enum trait {
    OBEYS_WHAT_IF = 1,
    TAKES_BLOCKS = 2, /* it runs its script blocks itself; those of the others run beforehand */
};

static void only_read(UNUSED const struct ps_call *call)
{
}

static void destroy_disk(const struct ps_call *call)
{
    report_danger(call->judge, "disk", HARM_SYSTEM, "destroys what a disk or a volume holds");
}

static void destroy_on_system(const struct ps_call *call)
{
    report_danger(call->judge, "system", HARM_SYSTEM, "removes something from the system for good");
}

static void stop_machine(const struct ps_call *call)
{
    report_danger(call->judge, "system", HARM_SYSTEM, "stops the machine");
}

static void destroy_remote(const struct ps_call *call)
{
    report_danger(call->judge, "remote", HARM_REMOTE, "deletes something over the network");
}

static void show_help(const struct ps_call *call)
{
    if (call->arguments.count > 1 &&
        (ps_bind_value(call, "online") || ps_bind_value(call, "showwindow")))
        report_unknown(call->judge, "starts-program", "opens a window");
}

static const struct cmdlet {
    const char *names; /* its own, then its aliases and the commands that act alike */
    void (*judge)(const struct ps_call *call);
    const char *parameters; /* as ps_bind() takes them */
    unsigned traits;
} cmdlets[] = {
    {"get-childitem gci ls dir", ps_item_list, "path filter | include exclude depth attributes", 0},
    {"get-content gc cat type", ps_item_read,
     "path | totalcount head first tail last readcount delimiter stream " FILTERS, 0},
    {"get-item gi resolve-path rvpa convert-path cvpa", ps_item_get, "path | stream " FILTERS, 0},
    {"write-output echo write", ps_run_echo, "| inputobject", 0},
    {"get-command gcm get-alias gal", ps_run_echo, "name | commandtype module verb noun", 0},
    {"where-object where ?", ps_run_filter, "| inputobject filterscript", TAKES_BLOCKS},
    {"select-object select", ps_run_filter,
     "| inputobject expandproperty property first last skip index", TAKES_BLOCKS},
    {"foreach-object foreach %", ps_run_for_each,
     "process | begin end parallel membername inputobject throttlelimit argumentlist",
     TAKES_BLOCKS},
    {"sort-object sort out-string get-unique gu", ps_run_pass, "| inputobject", 0},
    {"set-location sl cd chdir", ps_item_set_location, "path", 0},
    {"push-location pushd", ps_item_set_location, "path | stackname", 0},
    {"cd..", ps_item_set_location, "", 0},
    {"cd\\", ps_item_set_location, "", 0},
    {"pop-location popd", ps_item_pop_location, "", 0},
    {"get-location gl pwd", ps_item_get_location, "", 0},
    {"new-guid", ps_item_make_name, "", 0},
    {"new-temporaryfile", ps_item_make_name, "", 0},
    {"import-module ipmo", ps_run_module, "name", 0},
    {"join-path", ps_item_join_path, "path childpath", 0},
    {"split-path", ps_item_split_path, "path", 0},
    {"remove-item ri rm rmdir rd del erase", ps_item_remove, "path | stream " FILTERS,
     OBEYS_WHAT_IF},
    {"remove-itemproperty rp clear-itemproperty clp", ps_item_remove_property, "path name",
     OBEYS_WHAT_IF},
    {"new-item ni", ps_item_new, "path | name itemtype type value target", OBEYS_WHAT_IF},
    {"mkdir md", ps_item_new, "path | name", OBEYS_WHAT_IF},
    {"set-content sc clear-content clc set-item si clear-item cli", ps_item_write,
     "path value | stream " FILTERS, OBEYS_WHAT_IF},
    {"add-content ac", ps_item_write, "path value | stream " FILTERS, OBEYS_WHAT_IF},
    {"out-file", ps_item_write, "filepath | path width inputobject", OBEYS_WHAT_IF},
    {"tee-object tee", ps_item_write, "filepath | path variable inputobject", 0},
    {"export-csv epcsv export-clixml start-transcript", ps_item_write,
     "path delimiter | depth inputobject", OBEYS_WHAT_IF},
    {"copy-item cpi cp copy", ps_item_copy, "path destination | " FILTERS, OBEYS_WHAT_IF},
    {"move-item mi mv move", ps_item_copy, "path destination | " FILTERS, OBEYS_WHAT_IF},
    {"rename-item rni ren", ps_item_rename, "path newname", OBEYS_WHAT_IF},
    {"invoke-webrequest iwr invoke-restmethod irm curl wget", ps_item_download,
     "uri | outfile method headers body contenttype useragent timeoutsec infile proxy", 0},
    {"start-bitstransfer", ps_item_download, "source destination", 0},
    {"invoke-expression iex", ps_run_expression, "command", TAKES_BLOCKS},
    {"invoke-command icm start-job sajb start-threadjob measure-command", ps_run_block,
     "| scriptblock expression argumentlist computername session filepath name", TAKES_BLOCKS},
    {"start-process saps start invoke-item ii", ps_run_process,
     "filepath argumentlist | path args workingdirectory verb windowstyle redirectstandardoutput "
     "redirectstandarderror redirectstandardinput",
     OBEYS_WHAT_IF},
    {"new-object", ps_run_new_object, "typename argumentlist | comobject property", 0},
    {"set-variable sv set new-variable nv", ps_run_set_variable, "name value | option scope",
     TAKES_BLOCKS},
    {"set-alias sal new-alias nal", ps_run_set_alias, "name value | option scope", 0},
    {"get-help help man", show_help, "name", 0},
    {"clear-disk format-volume initialize-disk remove-partition resize-partition "
     "remove-virtualdisk "
     "remove-storagepool reset-physicaldisk remove-physicaldisk",
     destroy_disk, "", OBEYS_WHAT_IF},
    {"clear-recyclebin clear-eventlog remove-eventlog remove-localuser remove-vm remove-vmsnapshot "
     "disable-computerrestore remove-wmiobject rwmi remove-ciminstance rcim remove-wbbackupset "
     "remove-service",
     destroy_on_system, "", OBEYS_WHAT_IF},
    {"stop-computer restart-computer", stop_machine, "", OBEYS_WHAT_IF},
    {"remove-az* remove-ad* remove-s3* remove-ec2* remove-rds* remove-mailbox", destroy_remote, "",
     OBEYS_WHAT_IF},
    {"test-path select-string sls measure-object measure group-object group compare-object compare "
     "diff format-table ft format-list fl format-wide fw format-custom fc format-hex fhx out-null "
     "out-host oh out-default write-host write-verbose write-warning write-error write-debug "
     "write-information write-progress convertto-json convertfrom-json convertto-csv "
     "convertfrom-csv convertto-xml convertto-html convertfrom-stringdata import-csv ipcsv "
     "select-xml test-json join-string start-sleep sleep clear-host clear cls set-strictmode "
     "get-date get-process gps ps get-service gsv get-member gm get-variable gv "
     "get-module gmo get-history ghy h history get-host get-culture get-uiculture get-timezone "
     "get-random get-filehash get-acl get-itemproperty gp get-itempropertyvalue gpv get-psdrive "
     "gdr "
     "get-psprovider get-executionpolicy get-computerinfo get-ciminstance gcim get-cimclass "
     "get-wmiobject gwmi get-disk get-volume get-partition get-physicaldisk get-hotfix "
     "get-winevent get-eventlog get-counter get-job gjb get-uptime get-verb get-error "
     "new-timespan get-authenticodesignature get-netipaddress get-netipconfiguration "
     "get-netadapter "
     "get-nettcpconnection get-netudpendpoint get-netroute get-netfirewallrule get-localuser "
     "get-localgroup get-localgroupmember get-scheduledtask get-appxpackage get-installedmodule "
     "get-psrepository get-clipboard gcb get-dnsclientcache get-smbshare get-printer",
     only_read, "", 0},
};

/* Some aliases exist only in Windows PowerShell; elsewhere the name is a program's. */
static bool means_program(struct judge *judge, const struct call *call, const char *name)
{
    if (text_equal(name, "sort"))
        return args_has_word(call, "-o* --* /o* /O*");
    if (text_equal(name, "sc"))
        return call->count > 1 &&
               value_listed(call->words[1], "query* qc create delete config start stop");
    if (!value_listed(name, "curl wget"))
        return false;
    for (size_t i = 1; i < call->count; i++)
        if (value_listed(text_lower(judge->arena, call->words[i]), "-uri -outf* -useb* -method"))
            return false;
    return true;
}

static const struct cmdlet *find(struct judge *judge, const struct call *call)
{
    const char *name = text_lower(judge->arena, call->words[0]);
    if (text_starts_with(name, "microsoft.powershell."))
        name = windows_leaf(name);
    for (size_t i = 0; i < COUNT_OF(cmdlets); i++)
        if (value_listed(name, cmdlets[i].names))
            return means_program(judge, call, name) ? NULL : &cmdlets[i];
    return NULL;
}

static const char *subject_of(struct judge *judge)
{
    return judge->input ? ps_value_from_lines(judge->arena, judge->input) : "";
}

static void apply(struct judge *judge, const struct cmdlet *cmdlet, const struct call *call)
{
    struct ps_call bound = ps_bind(judge, cmdlet->parameters, call->words + 1, call->count - 1);
    bound.name = arena_copy_bytes(judge->arena, cmdlet->names, strcspn(cmdlet->names, " "));
    if (!(cmdlet->traits & TAKES_BLOCKS))
        EACH (argument, &bound.arguments)
            if (strchr(argument->value, *PS_SIGN_BLOCK))
                argument->value = ps_value_run_blocks(judge, argument->value, subject_of(judge));
    /* On Linux these names are programs, which take the switch for something else. */
    bool is_cmdlet = strchr(call->words[0], '-');
    if (!(cmdlet->traits & OBEYS_WHAT_IF) || !text_equal(ps_bind_value(&bound, "whatif"), "True"))
        cmdlet->judge(&bound);
    else if (!is_cmdlet)
        report_unknown(judge, "write", "is read-only with -WhatIf only where it is an alias");
}

static void run_alias(struct judge *judge, const struct call *call, const char *meaning)
{
    struct strings words = {0};
    for (size_t i = 0; i < call->count; i++)
        strings_add(judge->arena, &words, i ? call->words[i] : meaning);
    simple_command_start_builtin(judge, words.items, words.count);
}

bool ps_cmdlet_judge(struct judge *judge, struct call *call)
{
    const char *meaning = ps_run_alias(judge, call->words[0]);
    const struct cmdlet *cmdlet = meaning ? NULL : find(judge, call);
    judge->program = call->words[0];
    if (meaning)
        run_alias(judge, call, meaning);
    else if (cmdlet)
        apply(judge, cmdlet, call);
    if (meaning || cmdlet || windows_run_local(judge, call))
        return true;
    bool is_shell = value_listed(call->name, "powershell pwsh");
    for (size_t i = 1; i < call->count && !is_shell; i++)
        if (strchr(call->words[i], *PS_SIGN_BLOCK))
            ps_value_run_blocks(judge, call->words[i], subject_of(judge));
    struct strings words = ps_bind_flatten(judge->arena, call, is_shell);
    call->words = words.items;
    call->count = words.count;
    return programs_judge(judge, call);
}
