#include "base/path.h"
#include "formats/request_rule.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "network/domain_rules.h"
#include "policy/managed/bounds.h"
#include "run/run.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum subject { SUBJECT_PATH, SUBJECT_HOST, SUBJECT_VARIABLE };

static bool is_variable_name(const char *word)
{
    return !word[text_name_length(word, "_")] && !isdigit((unsigned char)*word);
}

static enum subject find_subject(const char *word, struct domain *domain)
{
    struct stat status;
    bool is_url = strstr(word, "://");
    if (getenv(word))
        return SUBJECT_VARIABLE;
    if (lstat(word, &status) == 0 || strchr(".~/", *word) || (!is_url && strchr(word, '/')))
        return SUBJECT_PATH;
    if (is_variable_name(word) && !text_equal(word, "localhost"))
        return SUBJECT_VARIABLE;
    return domain_parse_loosely(word, domain) ? SUBJECT_HOST : SUBJECT_PATH;
}

static const char *with_origin(struct arena *arena, const char *text, const char *origin)
{
    return arena_format(arena, "%s (%s)", text, origin ? origin : "the default");
}

static bool is_loopback(const struct domain *domain)
{
    return text_equal(domain->name, "localhost") || text_equal(domain->name, "::1") ||
           (domain->is_address && text_starts_with(domain->name, "127."));
}

static struct plan_answer why_loopback(struct arena *arena, const struct plan *plan, uint16_t port)
{
    const struct network_settings *network = &plan->settings->network;
    EACH (listed, &network->host_ports)
        if (listed->host == port || listed->inside == port)
            return (struct plan_answer){
                true, "allowed",
                arena_format(arena, "the host's port %u is listed, and is %u inside", listed->host,
                             listed->inside),
                NULL};
    const char *mode = with_origin(arena, settings_network_name(network), network->origin);
    if (network->mode == NETWORK_LOCALHOST ||
        (network->mode == NETWORK_FULL && plan_is_beside_host(plan)))
        return (struct plan_answer){true, "allowed", arena_format(arena, "the network is %s", mode),
                                    NULL};
    return (struct plan_answer){false, "not allowed",
                                "inside, localhost is the sandbox's own, and not the host's",
                                arena_format(arena, "--host-port %u", port)};
}

static struct plan_answer why_ruled(struct arena *arena, struct ruling ruling, const char *remedy)
{
    const char *rule =
        ruling.rule ? with_origin(arena, ruling.rule->value, ruling.rule->origin) : NULL;
    if (ruling.kind == RULING_ALLOWED)
        return (struct plan_answer){
            true, "allowed",
            rule ? arena_format(arena, "it matches the allowed domain %s", rule)
                 : "it is left to the proxy of QODER_SANDBOX_PROXY_COMMAND",
            NULL};
    if (ruling.kind == RULING_DENIED)
        return (struct plan_answer){
            false, "not allowed",
            arena_format(arena, "it matches the denied domain %s, which beats every grant", rule),
            NULL};
    return (struct plan_answer){
        false, "not allowed",
        ruling.kind == RULING_LOCAL
            ? arena_format(arena, "it is a %s address that is not listed itself", ruling.local_kind)
            : "no allowed domain matches it",
        remedy};
}

static void add_request_rules(struct arena *arena, const struct network_settings *network,
                              const struct domain *domain, struct plan_answer *answer)
{
    struct strings rules = {0};
    struct request_rule rule;
    struct error ignored;
    EACH (text, &network->requests)
        if (request_rule_parse(arena, text->value, &rule, &ignored) &&
            domain_matches_host(&rule.pattern, domain))
            strings_add(arena, &rules, with_origin(arena, text->value, text->origin));
    if (rules.count && answer->allowed)
        answer->reason = arena_format(arena, "it takes only these requests: %s",
                                      strings_join(arena, &rules, ", "));
}

static bool why_host(struct arena *arena, const struct plan *plan, const struct domain *domain,
                     struct plan_answer *answer, struct error *error)
{
    const struct network_settings *network = &plan->settings->network;
    const char *remedy = domain_rules_grant(arena, domain);
    const char *mode = with_origin(arena, settings_network_name(network), network->origin);
    bool is_open = network->mode == NETWORK_FULL;
    *answer = (struct plan_answer){is_open, is_open ? "allowed" : "not allowed",
                                   arena_format(arena, "the network is %s", mode),
                                   is_open ? NULL : remedy};
    if (is_loopback(domain)) {
        *answer = why_loopback(arena, plan, domain->port);
    } else if (!is_open) {
        struct domain_rules rules;
        if (!domain_rules_build(arena, network, &rules, error))
            return false;
        struct ruling ruling = domain_rules_check(&rules, domain);
        if (ruling.kind == RULING_ALLOWED && domain->is_address) {
            struct ruling second =
                domain_rules_check_address(&rules, &domain->address, domain->port, false);
            ruling = second.kind == RULING_ALLOWED ? ruling : second;
        }
        if (network->mode == NETWORK_PROXIED || ruling.kind == RULING_DENIED)
            *answer = why_ruled(arena, ruling, remedy);
    }
    add_request_rules(arena, network, domain, answer);
    return true;
}

static bool find_answer(struct arena *arena, const struct settings *settings, const char *word,
                        const char **title, struct plan_answer *answer, struct error *error)
{
    struct domain domain;
    struct plan plan;
    enum subject subject = find_subject(word, &domain);
    const char *in_home = text_equal(word, "~") ? "" : text_after(word, "~/");
    const char *path =
        path_join(arena, in_home ? settings->home : settings->folder, in_home ? in_home : word);
    const char *shown = path_within(path, "/dev/fd") ? path : path_resolve(arena, path);
    *title = subject == SUBJECT_HOST
                 ? arena_format(arena, "host %s", domain_format(&domain, 0).text)
             : subject == SUBJECT_PATH ? arena_format(arena, "path %s", shown)
                                       : arena_format(arena, "variable %s", word);
    if (!settings->enabled) {
        *answer = (struct plan_answer){
            true, "allowed", with_origin(arena, "the sandbox is off", settings->enabled_origin),
            NULL};
        return true;
    }
    struct run_request request = {.settings = settings, .ignores_image = true};
    if (!run_complete(arena, &request, error) || !run_plan(arena, &request, &plan, error))
        return false;
    EACH (warning, &plan.warnings)
        event_warning("%s", *warning);
    if (subject == SUBJECT_HOST)
        return why_host(arena, &plan, &domain, answer, error);
    *answer = subject == SUBJECT_PATH ? plan_why_path(arena, &plan, path)
                                      : plan_why_variable(arena, &plan, word);
    return true;
}

static int run(struct arena *arena, char **arguments)
{
    struct invocation invocation;
    struct plan_answer answer;
    const char *title = NULL;
    struct error error;
    bool ready = options_read_as(arena, arguments, NULL, OPTIONS_AMONG_WORDS, &invocation, &error);
    if (ready && (invocation.words.count != 1 || !*invocation.words.items[0]))
        ready = error_set(&error, "why takes one path, host or variable: qodersbx why ~/.ssh");
    ready = ready && bounds_admit(arena, &invocation.settings, NULL, &error);
    if (!ready || !find_answer(arena, &invocation.settings, invocation.words.items[0], &title,
                               &answer, &error))
        return say_error(&error);
    printf("%s: %s\n", line_printable(arena, title), answer.verdict);
    printf("  rule:   %s\n", line_printable(arena, answer.reason));
    const char *breach = bounds_forbid(arena, &invocation.settings, answer.remedy);
    if (breach)
        printf("  policy: %s\n", line_printable(arena, breach));
    else if (answer.remedy)
        printf("  change: %s\n", line_printable(arena, answer.remedy));
    return answer.allowed ? 0 : 1;
}

const struct subcommand cmd_why = {
    .name = "why",
    .usage = "[OPTION...] PATH|HOST|NAME",
    .summary = "Say whether a path, host or variable is allowed, and by which rule",
    .run = run,
};
