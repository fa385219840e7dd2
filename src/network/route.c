#include "network/route.h"

#include "formats/http.h"
#include "network/dial.h"
#include "network/host_network.h"

#include <stdio.h>
#include <string.h>

enum { TUNNEL_TIMEOUT_MS = 60 * 1000 };

bool route_report(struct route_fault *fault, enum trouble_kind kind, const struct domain *target,
                  const char *remedy)
{
    fault->trouble.kind = kind;
    fault->trouble.target = *target;
    snprintf(fault->trouble.remedy, sizeof fault->trouble.remedy, "%s", remedy);
    return false;
}

static bool refuse(const struct domain *target, const struct ruling *ruling,
                   const struct address *address, struct route_fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    struct domain_text host = domain_format(target, 0);
    const char *remedy = "";
    if (ruling->kind == RULING_UNLISTED) {
        remedy = domain_rules_grant(&arena, target);
        route_fail(fault, 403, "refused a connection to %s; %s allows it", host.text, remedy);
        fault->trouble.unlisted = *target;
    } else if (ruling->kind == RULING_REVOKED) {
        route_fail(fault, 403,
                   "refused a connection to %s: it was revoked; `qodersbx allow %s`, run outside "
                   "the sandbox, allows it again",
                   host.text, text_quote(&arena, host.text));
        fault->trouble.unlisted = *target;
    } else if (ruling->kind == RULING_DENIED) {
        route_fail(fault, 403, "refused a connection to %s: '%s' is denied by %s", host.text,
                   ruling->rule->value, ruling->rule->origin);
    } else {
        struct domain local = domain_from_address(address, target->port);
        remedy = domain_rules_grant(&arena, &local);
        route_fail(fault, 403, "refused a connection to %s: its address is %s; %s allows that",
                   host.text, ruling->local_kind, remedy);
        fault->trouble.unlisted = local;
    }
    return route_report(fault, TROUBLE_REFUSED, target, remedy);
}

bool route_admits(struct routes *routes, const struct domain *target, struct route_fault *fault)
{
    struct ruling ruling = domain_rules_check(&routes->rules, target);
    return ruling.kind == RULING_ALLOWED || refuse(target, &ruling, &target->address, fault);
}

static struct ruling check_address(const struct domain_rules *rules, const struct address *address,
                                   uint16_t port)
{
    struct ruling ruling = domain_rules_check_address(rules, address, port, false);
    if (ruling.kind == RULING_ALLOWED && !ruling.rule && !rules->allows_all &&
        host_network_owns_address(address))
        return domain_rules_check_address(rules, address, port, true);
    return ruling;
}

/* Drops the addresses that are refused, and fails if none is left. A next proxy makes its own
 * choice among them, so then all must pass. */
static bool filter_addresses(struct routes *routes, const struct domain *target,
                             struct addresses *addresses, bool needs_all, struct route_fault *fault)
{
    size_t kept = 0;
    for (size_t i = 0; i < addresses->count; i++) {
        struct ruling ruling = check_address(&routes->rules, &addresses->items[i], target->port);
        if (ruling.kind == RULING_ALLOWED)
            addresses->items[kept++] = addresses->items[i];
        else if (needs_all || (!kept && i + 1 == addresses->count))
            return refuse(target, &ruling, &addresses->items[i], fault);
    }
    addresses->count = kept;
    return true;
}

static bool open_directly(struct routes *routes, const struct domain *target,
                          struct connection *server, struct route_fault *fault)
{
    struct addresses addresses;
    const char *cause = dial_resolve(target, &addresses);
    if (cause)
        return route_fail(fault, 502, "cannot resolve %s: %s", target->name, cause);
    if (!filter_addresses(routes, target, &addresses, false, fault))
        return false;
    server->fd = dial_connect(&addresses, target->port);
    if (server->fd >= 0)
        return true;
    int failure = errno;
    return route_fail(fault, failure == ETIMEDOUT ? 504 : 502, "cannot connect to %s: %s",
                      domain_format(target, 0).text, strerror(failure));
}

static bool connect_upstream(const struct upstream_proxy *proxy, const struct domain *target,
                             struct connection *server, struct route_fault *fault)
{
    struct addresses addresses;
    const char *cause = dial_resolve(&proxy->where, &addresses);
    if (!cause && (server->fd = dial_connect(&addresses, proxy->where.port)) >= 0)
        return true;
    cause = cause ? cause : strerror(errno);
    route_fail(fault, 502, "cannot reach the proxy that the host's %s names: %s", proxy->variable,
               cause);
    return route_report(fault, TROUBLE_FAILED, target, "");
}

const char *route_proxy_fields(const struct routes *routes, const struct domain *target,
                               bool is_tunnel)
{
    if (routes->reach_command)
        return "";
    const struct upstream_proxy *proxy = upstream_choose(&routes->upstream, target, is_tunnel);
    return proxy ? proxy->fields : NULL;
}

bool route_fail_upstream(struct routes *routes, const struct domain *target, bool is_tunnel,
                         unsigned status, struct route_fault *fault)
{
    const struct upstream_proxy *proxy =
        routes ? upstream_choose(&routes->upstream, target, is_tunnel) : NULL;
    route_fail(fault, status == 403 ? 403 : 502, "%s%s turned down %s with status %u",
               proxy    ? "the proxy in the host's "
               : routes ? "the proxy command"
                        : "the next proxy",
               proxy ? proxy->variable : "", domain_format(target, 0).text, status);
    if (proxy && status == 407)
        error_append(&fault->trouble.line, "check the USER:PASSWORD@ in that variable");
    return route_report(fault, TROUBLE_FAILED, target, "");
}

static bool open_tunnel(struct routes *routes, const struct domain *target,
                        struct connection *server, struct route_fault *fault)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer request = {0};
    struct domain_text host = domain_format(target, 0);
    buffer_format(&request, "CONNECT %s HTTP/1.1\r\nHost: %s\r\n%s\r\n", host.text, host.text,
                  route_proxy_fields(routes, target, true));
    size_t length;
    struct http_response response;
    if (!connection_send(server, &request) ||
        connection_await(server, http_head_length, TUNNEL_TIMEOUT_MS, &length) != CONNECTION_OK ||
        http_parse_response(&arena, server->held.bytes, length, "CONNECT", &response))
        return route_fail(fault, 502, "the next proxy gave no answer for %s", host.text);
    buffer_consume(&server->held, length);
    return response.status / 100 == 2 ||
           route_fail_upstream(routes, target, true, response.status, fault);
}

static bool has_address_rules(const struct domain_rules *rules)
{
    EACH (rule, &rules->deny)
        if (rule->pattern.kind == DOMAIN_ADDRESSES)
            return true;
    return !rules->allows_all;
}

static bool open_through_proxy(struct routes *routes, const struct domain *target, bool is_tunnel,
                               struct connection *server, struct route_fault *fault)
{
    /* Behind a proxy, public names often do not resolve here. Those that do are checked. */
    struct addresses addresses;
    if (has_address_rules(&routes->rules) && !dial_resolve(target, &addresses) &&
        !filter_addresses(routes, target, &addresses, true, fault))
        return false;
    const struct upstream_proxy *proxy = upstream_choose(&routes->upstream, target, is_tunnel);
    if (proxy && !connect_upstream(proxy, target, server, fault))
        return false;
    if (!proxy && (server->fd = routes->reach_command(routes->context)) < 0)
        return route_fail(fault, 502, "the proxy command is not running");
    return !is_tunnel || open_tunnel(routes, target, server, fault);
}

bool route_open(struct routes *routes, const struct domain *target, bool is_tunnel,
                struct trouble_source source, struct connection *server, struct route_fault *fault)
{
    const char *proxy_fields = route_proxy_fields(routes, target, is_tunnel);
    if (proxy_fields ? !open_through_proxy(routes, target, is_tunnel, server, fault)
                     : !open_directly(routes, target, server, fault))
        return false;
    struct key_order order = {.target = *target, .source = source};
    if (key_process_inspects(routes->keys, target) &&
        (is_tunnel ? key_process_has_ended(routes->keys)
                   : !key_process_insert(routes->keys, order, proxy_fields, &server->fd))) {
        route_fail(fault, 502, "refused a connection to %s: the key process has ended",
                   target->name);
        return route_report(fault, TROUBLE_FAILED, target, "");
    }
    server->entry = live_connections_enter(&routes->live, target, server->fd);
    struct trouble reached = {.kind = TROUBLE_REACHED, .source = source};
    error_write(&reached.line, 0, "%s", domain_format(target, 0).text);
    if (routes->report)
        routes->report(routes->report_context, &reached);
    return route_admits(routes, target, fault); /* it may have been revoked meanwhile */
}
