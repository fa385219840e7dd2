/* `allow` and `revoke`. */
#include "formats/domain.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "policy/managed/bounds.h"
#include "policy/settings/saved_domains.h"
#include "run/audit/audit.h"
#include "run/sandbox/network_grants.h"

#include <stdio.h>
#include <stdlib.h>

struct grant_job {
    struct arena *arena;
    struct invocation invocation;
    const char *workspace;
    struct strings patterns;
    struct strings saved; /* those that were added to the saved ones, or taken from them */
    struct grant_answers answers;
};

static bool check_pattern(struct grant_job *job, const char *text, bool allows, struct error *error)
{
    struct arena *arena = job->arena;
    struct domain_pattern pattern;
    if (!domain_parse_pattern(text, &pattern, error))
        return false;
    if (text_equal(pattern.base.name, "localhost"))
        return error_set(error, "%s is a port of the host, which only --host-port opens", text);
    const char *option = arena_format(arena, "--allow-domain %s", text_quote(arena, text));
    const char *breach = allows ? bounds_forbid(arena, &job->invocation.settings, option) : NULL;
    strings_add_once(arena, &job->patterns, text_lower(arena, text));
    return !breach || error_set(error, "%s", breach);
}

static bool begin(struct grant_job *job, char **arguments, const struct own_option *own,
                  bool allows, struct error *error)
{
    unsigned traits = OPTIONS_AMONG_WORDS | OPTIONS_ANY_FOLDER;
    if (getenv("QODERSBX_POLICY"))
        return error_set(error, "a sandbox cannot change what it may reach; run this outside");
    /* Broken settings must not keep anyone from revoking. */
    if (!options_read_as(job->arena, arguments, own, traits, &job->invocation, error) &&
        (allows || !options_read_as(job->arena, arguments, own, traits | OPTIONS_FOLDERS_ONLY,
                                    &job->invocation, error)))
        return false;
    if (job->invocation.dry_run)
        return error_set(error, "there is no --dry-run here; `qodersbx why HOST` tells of a host");
    job->workspace = job->invocation.settings.workspace.identity;
    EACH (word, &job->invocation.words)
        if (!check_pattern(job, *word, allows, error))
            return false;
    return true;
}

/* A warm sandbox is told which changes its next call's settings will have too. */
static bool tell_sandboxes(struct grant_job *job, bool allows, struct error *error)
{
    struct grant_answers again = {0};
    if (!network_grants_tell(job->arena, job->workspace, allows ? GRANT_ALLOW : GRANT_REVOKE,
                             &job->patterns, &job->answers, error) ||
        (job->saved.count && !network_grants_tell(job->arena, job->workspace,
                                                  allows ? GRANT_ALLOW_SAVED : GRANT_REVOKE_SAVED,
                                                  &job->saved, &again, error)))
        return false;
    audit_configure(&job->invocation.settings.audit);
    if (job->patterns.count && (job->answers.sandboxes || job->saved.count))
        audit_grant(job->workspace, allows ? "allow" : "revoke", &job->patterns);
    return true;
}

static void print_list(struct grant_job *job, bool as_json)
{
    struct arena *arena = job->arena;
    const struct grant_answers *answers = &job->answers;
    struct json *list = json_new(arena, JSON_ARRAY);
    for (int waits = 1; waits >= 0; waits--) {
        EACH (host, waits ? &answers->waiting : &answers->refused) {
            struct json *item = json_put_object(arena, list, NULL);
            json_put_text(arena, item, "host", *host);
            json_put_text(arena, item, "state", waits ? "waiting" : "refused");
            if (!as_json)
                printf("%-8s %s\n", waits ? "waiting" : "refused", *host);
        }
    }
    if (as_json)
        subcommand_print_json(list, JSON_ONE_LINE);
    else if (!list->first)
        puts(answers->sandboxes ? "Nothing waits, and nothing was refused."
                                : "No sandbox with a proxy is running in this workspace.");
}

static const char *sandboxes(const struct grant_job *job)
{
    size_t count = job->answers.sandboxes;
    return arena_format(job->arena, "%zu running sandbox%s", count, count == 1 ? "" : "es");
}

static int run_allow(struct arena *arena, char **arguments)
{
    struct grant_job job = {.arena = arena};
    bool saves = false;
    bool as_json = false;
    const struct own_option own[] = {
        {.name = "--save", .present = &saves}, {.name = "--json", .present = &as_json}, {0}};
    struct error error;
    if (!begin(&job, arguments, own, true, &error) ||
        (saves && !job.patterns.count && !error_set(&error, "name the hosts to save")) ||
        (saves &&
         !saved_domains_change(arena, job.workspace, &job.patterns, true, &job.saved, &error)) ||
        !tell_sandboxes(&job, true, &error))
        return say_error(&error);
    if (!job.patterns.count) {
        print_list(&job, as_json);
        return 0;
    }
    EACH (denial, &job.answers.denials)
        event_warning("%s", *denial);
    if (!job.answers.sandboxes && !saves)
        event_warning("no sandbox with a proxy is running in this workspace, and one whose network "
                      "is off stays so; start it with --network ask, or add --save for later runs");
    if (job.answers.denials.count || (!job.answers.sandboxes && !saves))
        return STATUS_FAILED;
    if (!say_is_quiet())
        printf("Allowed in %s%s.\n", sandboxes(&job), saves ? ", and saved for later runs" : "");
    return 0;
}

static int run_revoke(struct arena *arena, char **arguments)
{
    struct grant_job job = {.arena = arena};
    struct error error;
    if (!begin(&job, arguments, NULL, false, &error) ||
        (!job.patterns.count && !error_set(&error, "name the hosts to revoke")) ||
        !saved_domains_change(arena, job.workspace, &job.patterns, false, &job.saved, &error) ||
        !tell_sandboxes(&job, false, &error))
        return say_error(&error);
    if (!say_is_quiet())
        printf("Revoked in %s%s; closed %zu connection%s.\n", sandboxes(&job),
               job.saved.count ? ", and no longer saved" : "", job.answers.closed,
               job.answers.closed == 1 ? "" : "s");
    return 0;
}

const struct subcommand cmd_allow = {
    .name = "allow",
    .usage = "[--save] [--json] [--workspace DIR] [HOST...]",
    .summary = "Let running sandboxes reach hosts, or list those they wanted",
    .details = "  --save           For this workspace's later runs too\n"
               "  --json           List as JSON\n"
               "  --workspace DIR  The project's folder\n",
    .run = run_allow,
};

const struct subcommand cmd_revoke = {
    .name = "revoke",
    .usage = "[--workspace DIR] HOST...",
    .summary = "Take hosts from running sandboxes, and close the connections",
    .details = "  --workspace DIR  The project's folder\n",
    .run = run_revoke,
};
