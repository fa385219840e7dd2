#include "front/cli/cmd_plan.h"

#include "base/path.h"
#include "base/units.h"
#include "formats/json.h"
#include "front/cli/cmd_policy.h"
#include "front/cli/options.h"
#include "front/cli/say.h"
#include "front/cli/subcommand.h"
#include "policy/gate/rule_match.h"
#include "policy/managed/bounds.h"
#include "policy/settings/key_grant.h"
#include "run/run.h"
#include "runtimes/image/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WIDEST_PATH_COLUMN = 44, MOST_RULES_SHOWN = 20 };

bool cmd_plan_build(struct arena *arena, const struct settings *settings, struct plan *plan,
                    struct error *error)
{
    struct run_request request = {.settings = settings};
    return run_complete(arena, &request, error) && run_plan(arena, &request, plan, error);
}

static struct strings passed_names(struct arena *arena, const struct plan *plan)
{
    struct strings names = {0};
    EACH (entry, &plan->environment)
        strings_add(arena, &names, arena_copy_bytes(arena, *entry, strcspn(*entry, "=")));
    strings_add_all(arena, &names, &plan->keys);
    return names;
}

static struct strings values_of(struct arena *arena, const struct setting_list *list)
{
    struct strings values = {0};
    EACH (item, list)
        strings_add(arena, &values, item->value);
    return values;
}

static void print_line(struct arena *arena, const char *label, const char *value,
                       const char *origin)
{
    if (value && *value)
        printf(
            "%-10s %s\n", label,
            line_printable(arena, origin ? arena_format(arena, "%s (%s)", value, origin) : value));
}

static void print_list(struct arena *arena, const char *label, struct strings list)
{
    print_line(arena, label, strings_join(arena, &list, ", "), NULL);
}

static void print_network(struct arena *arena, const struct network_settings *network)
{
    print_line(arena, "network", settings_network_name(network), network->origin);
    if (network->mode == NETWORK_PROXIED) {
        print_list(arena, "allowed", values_of(arena, &network->allow_domains));
        print_list(arena, "denied", values_of(arena, &network->deny_domains));
    }
    print_list(arena, "requests", values_of(arena, &network->requests));
    struct key_grants grants = key_grant_list(arena, &network->keys);
    EACH (grant, &grants)
        print_line(
            arena, "key",
            arena_format(arena, "%s for %s", grant->name, strings_join(arena, &grant->hosts, ", ")),
            grant->origin);
    struct strings ports = {0};
    EACH (port, &network->host_ports)
        strings_add(arena, &ports,
                    port->host == port->inside
                        ? arena_format(arena, "%u from the host", port->host)
                        : arena_format(arena, "%u from the host's %u", port->inside, port->host));
    EACH (port, &network->published)
        strings_add(arena, &ports,
                    arena_format(arena, "%u published as %u", port->inside, port->host));
    print_list(arena, "ports", ports);
}

static void print_limits(struct arena *arena, const struct limits *limits)
{
    struct strings parts = {0};
    if (limits->memory_bytes)
        strings_add(arena, &parts,
                    arena_format(arena, "memory %s", units_size(arena, limits->memory_bytes)));
    if (limits->milli_cpus)
        strings_add(arena, &parts, arena_format(arena, "cpus %g", limits->milli_cpus / 1000.0));
    if (limits->pids)
        strings_add(arena, &parts, arena_format(arena, "pids %u", limits->pids));
    if (limits->timeout_ms)
        strings_add(arena, &parts,
                    arena_format(arena, "timeout %s", units_time(arena, limits->timeout_ms)));
    print_list(arena, "limits", parts);
}

/* The host's path, where it is shown under another. */
static const char *other_source(const struct mount *mount)
{
    bool is_moved =
        mount->kind == MOUNT_BIND && !mount->content && !text_equal(mount->source, mount->path);
    return is_moved ? mount->source : NULL;
}

static void print_mounts(struct arena *arena, const struct plan *plan)
{
    size_t width = 0;
    EACH (mount, &plan->mounts)
        if (strlen(mount->path) <= WIDEST_PATH_COLUMN)
            width = LARGER(width, strlen(mount->path));
    putchar('\n');
    EACH (mount, &plan->mounts) {
        if (mount->kind == MOUNT_LINK || mount->is_pin)
            continue;
        const char *reason = mount->reason;
        if (other_source(mount) && !path_within(mount->path, PLAN_OWN_FOLDER))
            reason = arena_format(arena, "%s, from %s", reason, mount->source);
        if (mount->is_guard && mount->remedy)
            reason = arena_format(arena, "%s (%s)", reason, mount->remedy);
        printf("%-10s %-*s  %s\n", plan_access_name(mount->access), (int)width,
               line_printable(arena, mount->path), line_printable(arena, reason));
    }
    putchar('\n');
}

static struct strings shown_rules(struct arena *arena, const struct settings *settings)
{
    struct setting_list rules = rule_match_all_rules(arena, settings);
    struct strings lines = {0};
    for (size_t i = 0; i < SMALLER(rules.count, (size_t)MOST_RULES_SHOWN); i++)
        strings_add(arena, &lines, command_rule_show(arena, &rules.items[i]));
    if (rules.count > MOST_RULES_SHOWN)
        strings_add(arena, &lines, arena_format(arena, "and %zu more", rules.count - lines.count));
    return lines;
}

static void print_prompt(struct arena *arena, const struct plan *plan)
{
    struct strings rules = shown_rules(arena, plan->settings);
    fputs(plan_prompt(arena, plan), stdout);
    if (rules.count)
        puts("These rules apply to commands. \"allow\" and \"with\" need the command alone on its "
             "line.");
    EACH (rule, &rules)
        printf("- %s\n", line_printable(arena, *rule));
}

static void say_warnings(const struct plan *plan)
{
    EACH (warning, &plan->warnings)
        event_warning("%s", *warning);
}

void cmd_plan_print(struct arena *arena, const struct plan *plan)
{
    const struct settings *settings = plan->settings;
    say_warnings(plan);
    print_line(arena, "backend", plan->target.backend, settings->backend.origin);
    bool falls_back = plan->target.root == ROOT_HOST && !settings->image.value;
    print_line(arena, "image", plan->target.image,
               falls_back ? "the default image cannot be had; `qodersbx image build` tries again"
                          : settings->image.origin);
    print_line(arena, "workspace", settings->workspace.identity, NULL);
    print_network(arena, &settings->network);
    print_limits(arena, &settings->limits);
    if (plan->target.watchers_must_poll)
        print_line(arena, "watchers", "must poll", "an edit on the host raises no event inside");
    print_mounts(arena, plan);
    print_line(arena, "variables",
               arena_format(arena, "%zu passed, %zu removed",
                            plan->environment.count + plan->keys.count, plan->removed.count),
               NULL);
    print_list(arena, "removed", plan->removed);
    print_list(arena, "passed fds", values_of(arena, &settings->pass_fds));
    struct strings rules = shown_rules(arena, settings);
    EACH (rule, &rules)
        print_line(arena, "rule", *rule, NULL);
    cmd_policy_print(arena, settings, false);
}

static struct json *ports_json(struct arena *arena, const struct port_pairs *ports)
{
    struct json *list = json_new(arena, JSON_ARRAY);
    EACH (port, ports) {
        struct json *item = json_put_object(arena, list, NULL);
        json_put_integer(arena, item, "host", port->host);
        json_put_integer(arena, item, "inside", port->inside);
    }
    return list;
}

static void put_network_and_limits(struct arena *arena, struct json *root,
                                   const struct settings *settings)
{
    struct strings allowed = values_of(arena, &settings->network.allow_domains);
    struct strings denied = values_of(arena, &settings->network.deny_domains);
    json_put_text(arena, root, "network", settings_network_name(&settings->network));
    json_put(root, "allowDomains", json_new_strings(arena, &allowed));
    json_put(root, "denyDomains", json_new_strings(arena, &denied));
    struct strings requests = values_of(arena, &settings->network.requests);
    json_put(root, "allowRequests", json_new_strings(arena, &requests));
    struct json *list = json_put_array(arena, root, "keys");
    struct key_grants grants = key_grant_list(arena, &settings->network.keys);
    EACH (grant, &grants) {
        struct json *item = json_put_object(arena, list, NULL);
        json_put_text(arena, item, "name", grant->name);
        json_put(item, "hosts", json_new_strings(arena, &grant->hosts));
    }
    json_put(root, "hostPorts", ports_json(arena, &settings->network.host_ports));
    json_put(root, "publish", ports_json(arena, &settings->network.published));
    struct json *limits = json_put_object(arena, root, "limits"); /* zero is none */
    json_put_integer(arena, limits, "memoryBytes", (int64_t)settings->limits.memory_bytes);
    json_put_integer(arena, limits, "milliCpus", settings->limits.milli_cpus);
    json_put_integer(arena, limits, "pids", settings->limits.pids);
    json_put_integer(arena, limits, "timeoutMs", (int64_t)settings->limits.timeout_ms);
}

static void print_json(struct arena *arena, const struct plan *plan)
{
    const struct settings *settings = plan->settings;
    struct json *root = json_new(arena, JSON_OBJECT);
    json_put_bool(arena, root, "enabled", settings->enabled);
    json_put_text(arena, root, "backend", plan->target.backend);
    json_put_text(arena, root, "image", plan->target.image);
    json_put_text(arena, root, "workspace", settings->workspace.identity);
    put_network_and_limits(arena, root, settings);
    json_put_bool(arena, root, "watchersMustPoll", plan->target.watchers_must_poll);
    struct json *mounts = json_put_array(arena, root, "mounts");
    EACH (mount, &plan->mounts) {
        struct json *item = json_put_object(arena, mounts, NULL);
        json_put_text(arena, item, "path", mount->path);
        json_put_text(arena, item, "access", plan_access_name(mount->access));
        json_put_text(arena, item, "reason", mount->reason);
        if (other_source(mount))
            json_put_text(arena, item, "source", mount->source);
    }
    struct json *descriptors = json_put_array(arena, root, "passFds");
    EACH (fd, &settings->pass_fds)
        json_put_integer(arena, descriptors, NULL, strtol(fd->value, NULL, 10));
    struct strings passed = passed_names(arena, plan);
    struct json *environment = json_put_object(arena, root, "env");
    json_put(environment, "passed", json_new_strings(arena, &passed));
    json_put(environment, "removed", json_new_strings(arena, &plan->removed));
    struct json *rules = json_put_array(arena, root, "rules");
    struct setting_list all = rule_match_all_rules(arena, settings);
    EACH (rule, &all)
        json_put(rules, NULL, command_rule_json(arena, rule));
    json_put(root, "policy", cmd_policy_json(arena, settings));
    subcommand_print_json(root, JSON_INDENTED);
}

static int run(struct arena *arena, char **arguments)
{
    bool as_json = false;
    bool as_prompt = false;
    const struct own_option own[] = {
        {.name = "--json", .present = &as_json}, {.name = "--prompt", .present = &as_prompt}, {0}};
    struct invocation invocation;
    const struct settings *settings = &invocation.settings;
    struct plan plan;
    struct error error;
    bool ready = options_read(arena, arguments, own, &invocation, &error);
    if (ready && (invocation.words.count || invocation.script))
        ready = error_set(&error, "plan takes no command; for that, use `qodersbx run --dry-run`");
    if (ready && as_json && as_prompt)
        ready = error_set(&error, "--json and --prompt do not go together");
    ready = ready && bounds_admit(arena, settings, NULL, &error);
    if (ready && !settings->enabled && !as_json) {
        printf("The sandbox is off (%s): commands run on the host, with no limits.\n",
               line_printable(arena, settings->enabled_origin));
        return 0;
    }
    if (!ready || !cmd_plan_build(arena, settings, &plan, &error) ||
        !image_settle(arena, &plan, &error))
        return say_error(&error);
    if (as_json || as_prompt)
        say_warnings(&plan);
    if (as_json)
        print_json(arena, &plan);
    else if (as_prompt)
        print_prompt(arena, &plan);
    else
        cmd_plan_print(arena, &plan);
    return 0;
}

const struct subcommand cmd_plan = {
    .name = "plan",
    .usage = "[OPTION...] [--json|--prompt]",
    .summary = "Show what a run would get, and start nothing",
    .details = "  --json    As JSON\n"
               "  --prompt  As a short text for an agent's system prompt\n",
    .run = run,
};
