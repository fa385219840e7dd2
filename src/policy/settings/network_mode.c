#include "policy/settings/network_mode.h"

#include "base/event.h"
#include "policy/settings/variables.h"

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

/* A list without what a higher "off" overruled. Nothing is above the flags that could. */
static struct setting_list standing(struct arena *arena, const struct layer *merged, enum key_id id)
{
    const struct value *value = &merged->values[id];
    struct setting_list list = {0};
    const struct value *mode = &merged->values[KEY_NETWORK];
    bool overruled = network_mode_is_off(mode->number) && mode->rank > value->file_rank;
    for (size_t i = overruled ? value->file_count : 0; i < value->items.count; i++)
        PUSH(arena, &list, value->items.items[i]);
    return list;
}

static bool publish(struct arena *arena, const struct setting *item,
                    struct network_settings *network, struct error *error)
{
    struct published_port port = {0};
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

static void add_host_port(struct arena *arena, const struct setting *item,
                          struct network_settings *network)
{
    struct published_port port = {0};
    layer_read_port_pair(item->value, &port);
    EACH (earlier, &network->host_ports)
        if (*earlier == port.host)
            return;
    PUSH(arena, &network->host_ports, port.host);
}

static bool decide_ports(struct arena *arena, const struct layer *merged,
                         struct network_settings *network, struct error *error)
{
    struct setting_list host_ports = standing(arena, merged, KEY_HOST_PORTS);
    struct setting_list published = standing(arena, merged, KEY_PUBLISH);
    EACH (item, &host_ports)
        add_host_port(arena, item, network);
    EACH (item, &published)
        if (!publish(arena, item, network, error))
            return false;
    return true;
}

/* Says so where the user chose another mode just as deliberately. */
static void switch_to_proxied(const struct value *mode, const char *origin, enum layer_rank rank,
                              struct network_settings *network)
{
    if (mode->number == NETWORK_PROXIED)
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
    network->mode = (enum network_mode)mode->number;
    network->origin = mode->origin;
    network->allow_domains = standing(arena, merged, KEY_ALLOW_DOMAINS);
    network->deny_domains = denied->items;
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
        (!network->proxy_command || network->allow_domains.count))
        layer_add_items(arena, &network->allow_domains, preset_domains);
    return decide_ports(arena, merged, network, error);
}
