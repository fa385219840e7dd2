#include "run/withheld/connections.h"

#include "base/clock.h"
#include "base/event.h"
#include "base/units.h"
#include "network/domain_rules.h"
#include "network/host_network.h"
#include "network/port_claim.h"
#include "policy/plan/remedies.h"

#include <string.h>

enum { LIST_LASTS_MS = 200, ANY_PORT = 443 };

/* A name is always led to the proxy, and so is a single address where init can add a route. */
static void explain_allowed(const struct plan *plan, const struct domain *host, const char *target,
                            const char *remedy)
{
    if (!host->is_address)
        return;
    if (text_equal(plan->target.backend, "runsc"))
        event_withheld("host", target, NULL,
                       "%s is allowed, but under runsc a program that ignores the proxy cannot "
                       "reach an address; use the host's name, or another backend",
                       target);
    else
        event_withheld("host", target, remedy,
                       "%s is allowed, but a program that ignores the proxy reaches an address "
                       "only if it is listed alone, with its port; %s does that",
                       target, remedy);
}

static void explain_host(const struct plan *plan, const struct domain *host, bool has_port)
{
    const struct network_settings *network = &plan->settings->network;
    AUTO_ARENA struct arena arena = {0};
    struct domain_rules rules;
    struct error ignored;
    if (network->mode == NETWORK_FULL || !domain_rules_build(&arena, network, &rules, &ignored))
        return;
    struct domain meant = *host;
    EACH (rule, &rules.allow)
        if (!has_port && host->is_address && rule->pattern.base.port &&
            text_equal(rule->pattern.base.name, host->name))
            meant.port = rule->pattern.base.port;
    struct ruling ruling = domain_rules_check(&rules, &meant);
    const char *target = has_port ? arena_copy(&arena, domain_format(host, 0).text) : host->name;
    const char *remedy = arena_format(&arena, "--allow-domain %s", text_quote(&arena, target));
    const char *preset = remedies_for_host(&arena, plan->settings, host->name);
    if (ruling.kind == RULING_DENIED)
        event_withheld("host", target, NULL, "%s is out of reach: '%s' is denied by %s", target,
                       ruling.rule->value, ruling.rule->origin);
    else if (ruling.kind == RULING_ALLOWED && network->mode == NETWORK_PROXIED)
        explain_allowed(plan, host, target, remedy);
    else
        event_withheld("host", target, remedy,
                       "%s is out of reach: the network is %s; %s allows it%s%s", target,
                       settings_network_name(network), remedy, preset ? ", as does " : "",
                       preset ? preset : "");
}

void connections_explain_name(const struct connections *connections, const char *name)
{
    struct domain host;
    if (!strchr(name, ':') && domain_parse(name, strlen(name), ANY_PORT, &host) &&
        !host_network_is_own_name(host.name))
        explain_host(connections->plan, &host, false);
}

static bool host_listens(struct connections *connections, uint16_t port)
{
    uint64_t now = clock_ms();
    if (!connections->listeners || now - connections->listed_ms > LIST_LASTS_MS) {
        connections->listeners = memory_resize(connections->listeners, sizeof(struct ports));
        *connections->listeners = (struct ports){0};
        connections->listed_ms = now;
        host_network_list_listeners(connections->listeners);
    }
    return ports_have(connections->listeners, port) && !port_claim_is_held(port);
}

/* Where the host has no service either, the command only waits for a server of its own. */
static void explain_port(struct connections *connections, const char *number)
{
    const struct plan *plan = connections->plan;
    const struct network_settings *network = &plan->settings->network;
    AUTO_ARENA struct arena arena = {0};
    uint64_t port;
    if (!units_read_count(number, &port) || port > UINT16_MAX ||
        network->mode == NETWORK_LOCALHOST ||
        (network->mode == NETWORK_FULL && plan_is_beside_host(plan)))
        return;
    EACH (pair, &network->published)
        if (pair->inside == port)
            return;
    EACH (pair, &network->host_ports)
        if (pair->inside == port)
            return;
    if (!host_listens(connections, (uint16_t)port))
        return;
    const char *target = arena_format(&arena, "%u", (unsigned)port);
    const char *remedy = arena_format(&arena, "--host-port %s", target);
    event_withheld("port", target, remedy,
                   "localhost:%s is the sandbox's own, not the host's; %s leads it to the host",
                   target, remedy);
}

/* A port that is not known is likely to be on the command line. */
void connections_explain_port(struct connections *connections, const char *number)
{
    AUTO_ARENA struct arena arena = {0};
    struct strings words =
        complaint_words(&arena, text_equal(number, "unknown") ? connections->command_line : number);
    EACH (word, &words)
        explain_port(connections, *word);
}

void connections_explain_complaint(struct connections *connections,
                                   const struct complaint *complaint)
{
    AUTO_ARENA struct arena arena = {0};
    const struct strings *subjects = &complaint->subjects;
    const char *address = subjects->count ? subjects->items[0] : "localhost";
    const char *port = subjects->count > 1 ? subjects->items[1] : NULL;
    if (!text_equal(address, "localhost") && !text_starts_with(address, "127.") &&
        !text_equal(address, "0.0.0.0")) {
        const char *text = port ? arena_format(&arena, "%s:%s", address, port) : address;
        struct domain host;
        if (domain_parse(text, strlen(text), ANY_PORT, &host))
            explain_host(connections->plan, &host, port);
    } else {
        connections_explain_port(connections, port ? port : "unknown");
    }
}
