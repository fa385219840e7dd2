/* What variables hold at the start, and which of them change what programs do. */
#include "policy/checker/report.h"
#include "policy/checker/scope.h"

#include <ctype.h>
#include <string.h>

static const char shell_numbers[] =
    "RANDOM SRANDOM SECONDS LINENO BASHPID PPID UID EUID GROUPS EPOCHSECONDS SHLVL OPTIND "
    "PIPESTATUS BASH_SUBSHELL HISTCMD $ ? !";
static const char shell_texts[] =
    "0 _ - BASH BASH_SOURCE BASH_VERSION BASH_VERSINFO BASH_REMATCH BASH_COMMAND BASH_LINENO "
    "BASH_ARGV BASH_ARGV0 BASH_EXECUTION_STRING BASHOPTS SHELLOPTS FUNCNAME HOSTNAME HOSTTYPE "
    "MACHTYPE OSTYPE DIRSTACK EPOCHREALTIME ZSH_VERSION PS4";

/* The shell or a common reader obeys these, and they may be exported without our knowing. */
static const char obeyed[] =
    "PATH HOME CDPATH ENV BASH_* BASHOPTS SHELLOPTS PS0 PS4 PROMPT_COMMAND GLOBIGNORE EXECIGNORE "
    "POSIXLY_CORRECT HISTFILE OPTIND SECONDS RANDOM SRANDOM HISTCMD LD_* DYLD_* GCONV_PATH ZDOTDIR "
    "NULLCMD "
    "READNULLCMD";
static const char obeyed_by_zsh[] = "path cdpath fpath module_path commands functions aliases";

/* Any other exported name may be a hook of some program: GIT_EXTERNAL_DIFF, LESSOPEN, ... */
static const char harmless[] =
    "LANG LANGUAGE LC_* TZ TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR CLICOLOR_FORCE "
    "COLORTERM LS_COLORS GREP_COLOR GREP_COLORS JQ_COLORS TIME_STYLE QUOTING_STYLE BLOCK_SIZE "
    "BLOCKSIZE TIMEFORMAT MANWIDTH IFS CI DEBUG VERBOSE NODE_ENV RUST_LOG RUST_BACKTRACE "
    "PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE GIT_OPTIONAL_LOCKS GIT_TERMINAL_PROMPT "
    "GIT_CONFIG_NOSYSTEM GIT_LITERAL_PATHSPECS FOO BAR BAZ NAME FILE DIR PATTERN VAR";
static const char pagers[] = "PAGER GIT_PAGER MANPAGER SYSTEMD_PAGER GH_PAGER";

static const char *look_up(struct judge *judge, const char *name)
{
    const struct strings *environment = judge->context->environment;
    size_t length = strlen(name);
    if (!environment || !judge_spend(judge, environment->count / 4))
        return NULL;
    if (!judge->dialect->windows)
        return strings_lookup(environment, name);
    EACH (entry, environment)
        if (strncasecmp(*entry, name, length) == 0 && (*entry)[length] == '=')
            return *entry + length + 1;
    return NULL;
}

const char *shell_environment_initial(struct judge *judge, const char *name, bool *exported)
{
    *exported = false;
    if (text_equal(name, SCOPE_FOLDER) || text_equal(name, "PWD"))
        return value_from_text(judge->arena, judge->context->folder);
    if (!judge->dialect->windows) {
        if (text_equal(name, "IFS"))
            return " \t\n";
        if (value_listed(name, shell_numbers))
            return MARK_NUMBER;
        if (value_listed(name, shell_texts))
            return MARK_UNKNOWN;
    }
    const char *value = look_up(judge, name);
    if (!value && text_equal(name, "HOME"))
        value = judge->context->home;
    *exported = value != NULL;
    return value ? value_from_text(judge->arena, value) : NULL;
}

/* Programs read upper-case names; the few that read others are not read-only anyway. */
static bool is_private(const char *name)
{
    const char *at = name;
    while (*at && !isupper((unsigned char)*at))
        at++;
    return !*at || !name[1] || text_starts_with(name, SCOPE_FUNCTION);
}

void shell_environment_judge(struct judge *judge, const char *name, const struct binding *binding)
{
    const char *value = binding->items.count ? binding->items.items[0] : "";
    bool windows = judge->dialect->windows;
    bool matters =
        !windows && (value_listed(name, obeyed) || (judge->dialect == judge_dialect(SHELL_ZSH) &&
                                                    value_listed(name, obeyed_by_zsh)));
    if (!matters && binding->exported && binding->items.count)
        matters = (windows || !is_private(name)) && !value_listed(name, harmless) &&
                  !(value_listed(name, pagers) && (!*value || text_equal(value, "cat")));
    if (matters)
        report_problem(judge, "environment", "changing %s may change what programs run or write",
                       name);
}
