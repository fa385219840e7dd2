#include "run/sandbox/network_names.h"

#include "formats/dns.h"
#include "network/host_network.h"

#include <string.h>

enum { PLACES_MAX = 2000, MADE_UP_NETWORK = 77 }; /* 127.77.0.0/16 */

static const uint16_t usual_ports[] = {22, 80, 443};

struct strings network_names_addresses(struct arena *arena, const struct network_settings *settings)
{
    struct strings addresses = {0};
    struct domain_pattern pattern;
    struct error ignored;
    EACH (domain, &settings->allow_domains)
        if (settings->mode == NETWORK_PROXIED && addresses.count < PLACES_MAX &&
            domain_parse_pattern(domain->value, &pattern, &ignored) &&
            pattern.kind == DOMAIN_ADDRESSES && pattern.bits == ADDRESS_BITS &&
            !text_equal(address_local_kind(&pattern.base.address), "loopback") &&
            !text_equal(pattern.base.name, "0.0.0.0") && !text_equal(pattern.base.name, "::"))
            strings_add_once(arena, &addresses, arena_copy(arena, pattern.base.name));
    return addresses;
}

static enum ruling_kind rule_on(const struct network_names *names, struct domain host,
                                uint16_t port)
{
    host.port = port;
    return domain_rules_check(names->rules, &host).kind;
}

static void consider_port(struct arena *arena, const struct network_names *names,
                          struct network_place *place, uint16_t port)
{
    enum ruling_kind ruling = rule_on(names, place->host, port);
    EACH (known, &place->ports)
        if (*known == port)
            return;
    if (ruling == RULING_ALLOWED || ruling == RULING_REVOKED ||
        (ruling == RULING_UNLISTED && names->asks))
        PUSH(arena, &place->ports, port);
}

static void add_ports(struct arena *arena, const struct network_names *names,
                      struct network_place *place)
{
    AUTO_ARENA struct arena scratch = {0};
    struct rule_list allowing = domain_rules_list_allowing(&scratch, names->rules);
    for (size_t i = 0; i < COUNT_OF(usual_ports); i++)
        consider_port(arena, names, place, usual_ports[i]);
    EACH (rule, &allowing) {
        struct domain named = place->host;
        named.port = rule->pattern.base.port;
        if (named.port && domain_matches(&rule->pattern, &named))
            consider_port(arena, names, place, named.port);
    }
}

static void listen_at(struct network_names *names, struct network_place *place)
{
    size_t known = place->ports.count;
    uint32_t number = (uint32_t)(place - names->places.items) + 1;
    add_ports(&names->arena, names, place);
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_bytes(&payload, &place->address, sizeof place->address);
    for (size_t i = known; i < place->ports.count; i++)
        channel_send(names->peer->channel, MESSAGE_LISTEN, number << 16 | place->ports.items[i],
                     &payload);
}

void network_names_refresh(struct network_names *names)
{
    EACH (place, &names->places)
        listen_at(names, place);
}

void network_names_start(struct network_names *names, const struct strings *addresses)
{
    struct address address;
    EACH (text, addresses)
        if (address_parse(*text, &address))
            PUSH(&names->arena, &names->places,
                 (struct network_place){.host = domain_from_address(&address, 0),
                                        .address = address});
    network_names_refresh(names);
}

bool network_names_find(const struct network_names *names, uint32_t id, struct domain *target)
{
    uint32_t number = id >> 16;
    if (!number || number > names->places.count)
        return false;
    *target = names->places.items[number - 1].host;
    target->port = (uint16_t)id;
    return true;
}

/* NULL if the name is to be refused. */
static const struct address *give_address(struct network_names *names, const struct domain *host)
{
    EACH (place, &names->places)
        if (text_equal(place->host.name, host->name))
            return &place->address;
    AUTO_ARENA struct arena scratch = {0};
    struct network_place tried = {.host = *host};
    if (names->rules && *host->name && !host_network_is_own_name(host->name))
        add_ports(&scratch, names, &tried);
    if (!tried.ports.count)
        return NULL;
    size_t number = names->places.count + 1;
    if (number > PLACES_MAX) {
        event_withheld("host", "further names", NULL,
                       "programs have looked up %d names in this sandbox; further ones are reached "
                       "only through the proxy in HTTPS_PROXY",
                       PLACES_MAX);
        return NULL;
    }
    const uint8_t bytes[] = {127, MADE_UP_NETWORK, (uint8_t)(number >> 8), (uint8_t)number};
    PUSH(&names->arena, &names->places,
         (struct network_place){.host = *host, .address = address_from_ipv4(bytes)});
    listen_at(names, &names->places.items[number - 1]); /* init does that before it answers */
    return &names->places.items[number - 1].address;
}

bool network_names_answer(struct network_names *names, struct message *message,
                          struct event_sink events)
{
    struct wire *payload = &message->payload;
    const void *client = wire_take(payload, sizeof(struct sockaddr_in));
    struct dns_query query;
    if (!client || !dns_read_query(payload->next, payload->left, &query))
        return client;
    const struct address *address = give_address(names, &query.host);
    if (!address && *query.host.name && (query.type == DNS_IPV4 || query.type == DNS_IPV6)) {
        struct event event = {.type = EVENT_WITHHELD, .kind = "host", .target = query.host.name};
        if (events.listener)
            events.listener(events.context, &event);
        else
            event_emit(&event);
        if (names->on_refusal && !host_network_is_own_name(query.host.name))
            names->on_refusal(names->context, &query.host);
    }
    AUTO_BUFFER struct buffer answer = {0};
    buffer_add(&answer, client, sizeof(struct sockaddr_in));
    dns_write_answer(&query, address, &answer);
    if (channel_backlog(names->peer->channel) < UINT16_MAX)
        channel_send(names->peer->channel, MESSAGE_LOOKED_UP, 0, &answer);
    return true;
}

static void explain_closed(const struct network_names *names, struct domain host, uint16_t port)
{
    AUTO_ARENA struct arena arena = {0};
    host.port = port;
    const char *target = port ? arena_copy(&arena, domain_format(&host, 0).text) : host.name;
    const char *remedy = port ? domain_rules_grant(&arena, &host) : NULL;
    if (port && rule_on(names, host, port) == RULING_DENIED) {
        event_withheld("host", target, NULL, "%s is out of reach: it is denied", target);
        return;
    }
    event_withheld("host", target, remedy,
                   "%s %s out of reach: a program that ignores the proxy gets ports 22, 80, 443 "
                   "and those that are named; %s allows it",
                   target, port ? "is" : "may have been", remedy ?: "--allow-domain HOST:PORT");
    if (port)
        names->on_refusal(names->context, &host);
}

bool network_names_explain_port(const struct network_names *names, struct message *message)
{
    struct address address;
    wire_get_bytes(&message->payload, &address, sizeof address);
    if (!wire_is_whole(&message->payload) || message->id > UINT16_MAX)
        return false;
    uint16_t port = (uint16_t)message->id;
    EACH (place, &names->places) {
        if (!memcmp(&place->address, &address, sizeof address)) {
            explain_closed(names, place->host, port);
            return true;
        }
    }
    /* gVisor does not tell which port has refused. */
    const struct network_place *last =
        names->places.count ? &names->places.items[names->places.count - 1] : NULL;
    if (!port && last && !last->host.is_address)
        explain_closed(names, last->host, 0);
    AUTO_ARENA struct arena arena = {0};
    event_emit(&(struct event){.type = EVENT_WITHHELD,
                               .kind = "port",
                               .target = port ? arena_format(&arena, "%u", port) : "unknown"});
    return true;
}

/* An address is tried at the start, whether or not any program will want it. */
void network_names_explain_listener(const struct network_names *names, uint32_t id, int cause)
{
    struct domain host;
    if (network_names_find(names, id, &host) && !host.is_address)
        event_notice("%s is reached only through the proxy in HTTPS_PROXY, since that port cannot "
                     "be opened inside: %s",
                     domain_format(&host, 0).text, strerror(cause));
}
