/* The requirements on the network. Each holds against every way to the same destination. */
#include "formats/domain.h"
#include "policy/managed/bound.h"
#include "policy/settings/variables.h"

#include <stdlib.h>

static bool refuse_mode(const struct bound *bound)
{
    const struct network_settings *network = &bound->settings->network;
    return bound_refuse(bound, network->origin, "the network mode %s",
                        settings_network_name(network));
}

static bool stays_behind_proxy(const struct bound *bound)
{
    const struct network_settings *network = &bound->settings->network;
    if (network->proxy_command)
        return bound_refuse(bound, VARIABLES_PROXY_COMMAND,
                            "a proxy command, which gets the full network,");
    return network->mode != NETWORK_FULL || refuse_mode(bound);
}

/* Neither of "proxied" and "localhost" holds the other. */
bool bound_network(const struct bound *bound)
{
    const struct network_settings *network = &bound->settings->network;
    enum network_mode most = (enum network_mode)bound->value->number;
    if (most == NETWORK_ASK) /* it opens no more than `qodersbx allow` does anyway */
        most = NETWORK_PROXIED;
    if (most == NETWORK_FULL)
        return true;
    if (!stays_behind_proxy(bound))
        return false;
    if (!network_mode_is_off(network->mode) && network->mode != most)
        return refuse_mode(bound);
    if (!network_mode_is_off(most))
        return true;
    /* A port opens even a network that is off, so only its own key can allow one. */
    if (network->host_ports.count && !bound->file->required[REQUIRE_HOST_PORTS].is_set)
        return bound_refuse(bound, NULL, "--host-port %u", network->host_ports.items[0].host);
    return !network->published.count || bound->file->required[REQUIRE_PUBLISH].is_set ||
           bound_refuse(bound, NULL, "--publish %u", network->published.items[0].host);
}

/* Settings hold only patterns that parse. */
static struct domain_pattern pattern_of(const char *text)
{
    struct domain_pattern pattern = {0};
    struct error ignored;
    domain_parse_pattern(text, &pattern, &ignored);
    return pattern;
}

/* Whether `wide` allows all that `narrow` does. Only an address that is listed itself may be a
 * private one, so "*" covers the public ones alone. */
static bool covers(const struct domain_pattern *wide, const struct domain_pattern *narrow)
{
    if (wide->base.port && wide->base.port != narrow->base.port)
        return false;
    switch (narrow->kind) {
    case DOMAIN_NAME:
        return domain_matches(wide, &narrow->base);
    case DOMAIN_SUBDOMAINS:
        return wide->kind == DOMAIN_SUBDOMAINS && text_equal(wide->base.name, narrow->base.name)
                   ? true
                   : wide->kind != DOMAIN_NAME && domain_matches(wide, &narrow->base);
    case DOMAIN_ADDRESSES:
        return wide->kind == DOMAIN_ANY
                   ? narrow->bits == ADDRESS_BITS && !address_local_kind(&narrow->base.address)
                   : wide->kind == DOMAIN_ADDRESSES && wide->bits <= narrow->bits &&
                         domain_matches(wide, &narrow->base);
    case DOMAIN_ANY:
        break;
    }
    return wide->kind == DOMAIN_ANY;
}

static bool lists_domain(const struct value *value, const struct domain_pattern *asked)
{
    EACH (item, &value->items) {
        struct domain_pattern listed = pattern_of(item->value);
        if (covers(&listed, asked))
            return true;
    }
    return false;
}

bool bound_domains(const struct bound *bound)
{
    if (!stays_behind_proxy(bound))
        return false;
    EACH (domain, &bound->settings->network.allow_domains) {
        struct domain_pattern asked = pattern_of(domain->value);
        if (!lists_domain(bound->value, &asked))
            return bound_refuse(bound, domain->origin, "the domain %s", domain->value);
    }
    return true;
}

/* A denial only trims a preset, or a wider pattern. */
bool bound_deny_domains(const struct bound *bound)
{
    const struct network_settings *network = &bound->settings->network;
    EACH (domain, &network->allow_domains) {
        struct domain_pattern asked = pattern_of(domain->value);
        if (bound_is_by_name(domain->origin) && lists_domain(bound->value, &asked))
            return bound_refuse(bound, domain->origin, "the domain %s", domain->value);
    }
    EACH (port, &network->host_ports) {
        const char *name = arena_format(bound->arena, "localhost:%u", port->host);
        struct domain_pattern asked = pattern_of(name);
        if (lists_domain(bound->value, &asked))
            return bound_refuse(bound, NULL, "the host's port %u", port->host);
    }
    return !bound->value->items.count || stays_behind_proxy(bound);
}

static bool lists_port(const struct value *value, uint16_t port)
{
    EACH (item, &value->items)
        if (strtoul(item->value, NULL, 10) == port)
            return true;
    return false;
}

static bool leads_to_loopback(const struct domain_pattern *pattern)
{
    static const char *const loopbacks[] = {"127.0.0.0/8", "0.0.0.0/8", "::/127"};
    for (size_t i = 0; pattern->kind == DOMAIN_ADDRESSES && i < COUNT_OF(loopbacks); i++) {
        struct domain_pattern loopback = pattern_of(loopbacks[i]);
        if (address_is_within(&pattern->base.address, &loopback.base.address,
                              SMALLER(pattern->bits, loopback.bits)))
            return true;
    }
    return text_equal(pattern->base.name, "localhost") ||
           text_ends_with(pattern->base.name, ".localhost");
}

bool bound_host_ports(const struct bound *bound)
{
    const struct network_settings *network = &bound->settings->network;
    if (!stays_behind_proxy(bound))
        return false;
    if (network->mode == NETWORK_LOCALHOST)
        return refuse_mode(bound);
    EACH (port, &network->host_ports)
        if (!lists_port(bound->value, port->host))
            return bound_refuse(bound, NULL, "the host's port %u", port->host);
    EACH (domain, &network->allow_domains) {
        struct domain_pattern asked = pattern_of(domain->value);
        if (leads_to_loopback(&asked) && !lists_port(bound->value, asked.base.port))
            return bound_refuse(bound, domain->origin, "%s, on the host's loopback,",
                                domain->value);
    }
    return true;
}

/* With the full network, a server in the sandbox listens on the host itself. */
bool bound_publish(const struct bound *bound)
{
    EACH (port, &bound->settings->network.published)
        if (!lists_port(bound->value, port->host))
            return bound_refuse(bound, NULL, "publishing on the port %u", port->host);
    return stays_behind_proxy(bound);
}
