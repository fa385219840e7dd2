#include "policy/settings/network_mode.h"

#include "base/event.h"
#include "formats/domain.h"
#include "policy/settings/variables.h"

#include <netinet/in.h>
#include <string.h>

/* Qoder CLI's boolean is not: it has no way to say "proxied". */
static bool is_deliberate(const struct value *mode)
{
    return !mode->spelling || text_equal(mode->spelling, keys[KEY_NETWORK].name);
}

bool network_mode_overrules_preset(const struct layer *merged, enum layer_rank rank)
{
    const struct value *mode = &merged->values[KEY_NETWORK];
    return (network_mode_is_off(mode->number) || mode->number == NETWORK_LOCALHOST) &&
           (mode->rank > rank || (mode->rank == rank && is_deliberate(mode)));
}

/* Nothing is above the flags that could. */
size_t network_mode_count_overruled(const struct layer *merged, enum key_id id)
{
    const struct value *value = &merged->values[id];
    const struct value *mode = &merged->values[KEY_NETWORK];
    return network_mode_is_off(mode->number) && mode->rank > value->file_rank ? value->file_count
                                                                              : 0;
}

static struct setting_list standing(struct arena *arena, const struct layer *merged, enum key_id id)
{
    const struct value *value = &merged->values[id];
    struct setting_list list = {0};
    for (size_t i = network_mode_count_overruled(merged, id); i < value->items.count; i++)
        PUSH(arena, &list, value->items.items[i]);
    return list;
}

static bool publish(struct arena *arena, const struct setting *item,
                    struct network_settings *network, struct error *error)
{
    struct port_pair port = {0};
    layer_read_port_pair(item->value, &port);
    EACH (earlier, &network->published) {
        if (earlier->host == port.host)
            return earlier->inside == port.inside ||
                   error_set(error, "%s: the host's port %u is published twice; choose another",
                             item->origin, port.host);
    }
    PUSH(arena, &network->published, port);
    return true;
}

static bool add_host_port(struct arena *arena, struct port_pair port, const char *origin,
                          struct network_settings *network, struct error *error)
{
    EACH (earlier, &network->host_ports) {
        if (earlier->inside == port.inside)
            return earlier->host == port.host ||
                   error_set(error,
                             "%s: the host's ports %u and %u would both be %u inside; drop one",
                             origin, earlier->host, port.host, port.inside);
    }
    PUSH(arena, &network->host_ports, port);
    return true;
}

/* Clients go round the proxy for localhost, so allowing a port of it has to mean the host's port.
 * An address is also listed for a name that resolves to it, and a low port may not open inside. */
static bool is_local_port(const char *text, struct domain *domain)
{
    if (!domain_parse(text, strlen(text), 0, domain))
        return false;
    if (text_equal(domain->name, "localhost"))
        return domain->port;
    return (text_equal(domain->name, "127.0.0.1") || text_equal(domain->name, "::1")) &&
           domain->port >= IPPORT_RESERVED;
}

static bool is_denied(const struct network_settings *network, const struct domain *domain)
{
    struct domain_pattern pattern;
    struct error ignored;
    EACH (denied, &network->deny_domains)
        if (domain_parse_pattern(denied->value, &pattern, &ignored) &&
            domain_matches(&pattern, domain))
            return true;
    return false;
}

/* Sets `*needs_proxy` if anything but localhost is allowed. */
static bool add_local_ports(struct arena *arena, struct network_settings *network,
                            bool *needs_proxy, struct error *error)
{
    EACH (item, &network->allow_domains) {
        struct domain domain;
        bool is_local = is_local_port(item->value, &domain) && !is_denied(network, &domain);
        *needs_proxy |= !is_local || domain.is_address;
        if (is_local && !add_host_port(arena, (struct port_pair){domain.port, domain.port},
                                       item->origin, network, error))
            return false;
    }
    return true;
}

static bool decide_ports(struct arena *arena, const struct layer *merged,
                         struct network_settings *network, struct error *error)
{
    struct setting_list host_ports = standing(arena, merged, KEY_HOST_PORTS);
    struct setting_list published = standing(arena, merged, KEY_PUBLISH);
    EACH (item, &host_ports) {
        struct port_pair port = {0};
        layer_read_port_pair(item->value, &port);
        if (!add_host_port(arena, port, item->origin, network, error))
            return false;
    }
    EACH (item, &published)
        if (!publish(arena, item, network, error))
            return false;
    return true;
}

/* Says so where the user chose another mode just as deliberately. */
static void switch_to_proxied(const struct value *mode, const char *origin, enum layer_rank rank,
                              struct network_settings *network)
{
    if (network->mode == NETWORK_PROXIED)
        return;
    network->mode = NETWORK_PROXIED;
    network->origin = origin;
    if (!is_deliberate(mode) || mode->rank < SMALLER(rank, RANK_FLAGS))
        return;
    if (network_mode_is_off(mode->number))
        event_warning("%s overrides %s: the network is proxied, not %s", origin, mode->origin,
                      mode->text);
    else
        event_notice("%s overrides %s: the network is proxied, not %s", origin, mode->origin,
                     mode->text);
}

bool network_mode_decide(struct arena *arena, const struct layer *merged,
                         const struct setting_list *preset_domains,
                         struct network_settings *network, struct error *error)
{
    const struct value *mode = &merged->values[KEY_NETWORK];
    const struct value *allowed = &merged->values[KEY_ALLOW_DOMAINS];
    const struct value *denied = &merged->values[KEY_DENY_DOMAINS];
    network->asks = mode->number == NETWORK_ASK;
    network->mode = network->asks ? NETWORK_PROXIED : (enum network_mode)mode->number;
    network->origin = mode->origin;
    network->allow_domains = standing(arena, merged, KEY_ALLOW_DOMAINS);
    network->deny_domains = denied->items;
    bool needs_proxy = network->proxy_command || !network_mode_is_off(network->mode);
    if (!add_local_ports(arena, network, &needs_proxy, error))
        return false;
    if (!needs_proxy)
        network->allow_domains = (struct setting_list){0};
    if (network->proxy_command) {
        switch_to_proxied(mode, VARIABLES_PROXY_COMMAND, RANK_ENVIRONMENT, network);
    } else if (network->allow_domains.count) {
        switch_to_proxied(mode, allowed->origin, allowed->rank, network);
    } else if (mode->number == NETWORK_FULL && denied->items.count) {
        /* Only the proxy can refuse a domain. */
        PUSH(arena, &network->allow_domains, (struct setting){"*", mode->origin});
        network->mode = NETWORK_PROXIED;
    } else if (preset_domains->count && mode->number != NETWORK_FULL) {
        switch_to_proxied(mode, preset_domains->items[0].origin, RANK_FLAGS, network);
    }
    /* Behind a proxy command, no list allows all; a preset must not narrow that. */
    if (network->mode == NETWORK_PROXIED &&
        (!network->proxy_command || network->asks || network->allow_domains.count))
        layer_add_items(arena, &network->allow_domains, preset_domains);
    return decide_ports(arena, merged, network, error);
}
