#include "policy/settings/key_merge.h"

#include "base/event.h"
#include "formats/request_rule.h"
#include "formats/stand_in.h"
#include "policy/settings/key_grant.h"
#include "policy/settings/network_mode.h"
#include "policy/settings/preset.h"

#include <string.h>

static const struct setting *find_variable(const struct setting_list *list, const char *name)
{
    const struct setting *found = NULL;
    EACH (item, list) {
        const char *rest = text_after(item->value, name);
        found = rest && (!*rest || *rest == '=') ? item : found;
    }
    return found;
}

/* As if --allow-domain had named it, except that the full network stays open to every host. */
static void allow(struct preset_merge *bundle, enum layer_rank rank, struct setting domain)
{
    struct value *allowed = &bundle->merged->values[KEY_ALLOW_DOMAINS];
    const struct value *mode = &bundle->merged->values[KEY_NETWORK];
    if (!allowed->items.count && bundle->settings->network.proxy_command &&
        mode->number != NETWORK_ASK)
        return;
    if (!allowed->items.count) {
        *allowed = (struct value){.is_set = true, .origin = domain.origin, .rank = rank};
        if (mode->number == NETWORK_FULL)
            PUSH(bundle->arena, &allowed->items, (struct setting){"*", mode->origin});
    }
    PUSH(bundle->arena, &allowed->items, domain);
}

static void take_hosts_of_a_preset(struct arena *arena, struct key_grant *grant)
{
    struct strings names = preset_names(arena);
    EACH (name, &names) {
        struct preset preset;
        struct error ignored;
        struct key_grants known = {0};
        if (preset_load(arena, *name, &preset, &ignored))
            known = key_grant_list(arena, &preset.layer->values[KEY_KEYS].items);
        EACH (each, &known) {
            if (!text_equal(each->name, grant->name))
                continue;
            grant->hosts = each->hosts;
            grant->base_url_variable = each->base_url_variable;
            return;
        }
    }
}

static bool find_hosts(struct preset_merge *bundle, struct key_grant *grant, bool *has_own_url,
                       struct error *error)
{
    struct arena *arena = bundle->arena;
    if (!grant->hosts.count && !grant->base_url_variable)
        take_hosts_of_a_preset(arena, grant);
    const char *variable = grant->base_url_variable;
    struct settings so_far = {.set_env = bundle->merged->values[KEY_SET_ENV].items};
    const char *url = variable ? key_grant_value(&so_far, variable) : NULL;
    struct domain host;
    *has_own_url = url;
    grant->base_url_variable = NULL;
    if (url && !domain_parse_loosely(url, &host))
        return error_set(error, "%s names no host for the key %s; mend it, or unset it", variable,
                         grant->name);
    if (url) {
        bool is_plain = !strncasecmp(url, "http://", strlen("http://"));
        grant->hosts = (struct strings){0};
        strings_add(
            arena, &grant->hosts,
            arena_format(arena, "%s%s", is_plain ? "http://" : "", domain_format(&host, 0).text));
    }
    return grant->hosts.count ||
           error_set(error, "%s: no host is known for the key %s; name one, as in %s=example.org",
                     grant->origin, grant->name, grant->name);
}

/* What is left out here is absent, or is passed as it is. */
static bool is_wanted(struct preset_merge *bundle, const struct key_grant *grant)
{
    struct value *values = bundle->merged->values;
    const struct setting *passed = find_variable(&values[KEY_PASS_ENV].items, grant->name);
    if (!key_grant_is_from_preset(grant)) {
        if (passed && bundle->settings->enabled)
            event_warning("%s passes the real value of %s, though %s names it as a key",
                          passed->origin, grant->name, grant->origin);
        return !passed;
    }
    const char *value = text_from_environment(grant->name);
    if (passed || find_variable(&values[KEY_SET_ENV].items, grant->name))
        return false;
    if (!value || strlen(value) >= STAND_IN_SHORTEST)
        return value || grant->command.count;
    /* A placeholder, as a local server takes. */
    PUSH(bundle->arena, &values[KEY_PASS_ENV].items, (struct setting){grant->name, grant->origin});
    return false;
}

static bool add_key(struct preset_merge *bundle, struct key_grant *grant, bool is_overruled,
                    struct error *error)
{
    struct arena *arena = bundle->arena;
    const struct value *values = bundle->merged->values;
    bool has_own_url;
    if (find_variable(&bundle->settings->network.keys, grant->name) || !is_wanted(bundle, grant))
        return true;
    if (!find_hosts(bundle, grant, &has_own_url, error))
        return false;
    PUSH(arena, &bundle->settings->network.keys,
         (struct setting){key_grant_format(arena, grant), grant->origin});
    EACH (text, &grant->hosts) {
        struct key_host host;
        if (is_overruled || !key_grant_parse_host(arena, *text, &host, error))
            continue;
        struct setting domain = {host.domain, grant->origin};
        if (!key_grant_is_from_preset(grant))
            allow(bundle, values[KEY_KEYS].rank, domain);
        else if (has_own_url && values[KEY_NETWORK].number != NETWORK_FULL)
            allow(bundle, RANK_FLAGS, domain); /* it may be a port of the host */
        else
            PUSH(arena, &bundle->domains, domain);
    }
    return true;
}

static bool add_keys(struct preset_merge *bundle, struct error *error)
{
    const struct value *asked = &bundle->merged->values[KEY_KEYS];
    struct key_grants own = key_grant_list(bundle->arena, &asked->items);
    size_t overruled = network_mode_count_overruled(bundle->merged, KEY_KEYS);
    for (size_t i = own.count; i--;) /* the highest source first */
        if (!add_key(bundle, &own.items[i], i < overruled, error))
            return false;
    EACH (key, &bundle->keys) {
        struct key_grant grant;
        if (!key_grant_parse(bundle->arena, key->text.value, &grant, error))
            return false;
        grant.origin = key->text.origin;
        if (!add_key(bundle, &grant, key->is_overruled, error))
            return false;
    }
    return true;
}

static bool lists(const struct setting_list *domains, const struct request_rule *rule)
{
    struct domain_pattern pattern;
    struct error ignored;
    EACH (domain, domains)
        if (domain_parse_pattern(domain->value, &pattern, &ignored)) {
            pattern.base.port = 0;
            if (domain_matches(&pattern, &rule->pattern.base))
                return true;
        }
    return false;
}

/* A preset only adds, so its rule does not narrow a host that is allowed whole. */
static void add_rules(struct preset_merge *bundle)
{
    struct arena *arena = bundle->arena;
    struct network_settings *network = &bundle->settings->network;
    const struct value *values = bundle->merged->values;
    const struct value *asked = &values[KEY_ALLOW_REQUESTS];
    struct setting_list whole = values[KEY_ALLOW_DOMAINS].items;
    struct setting_list of_presets = bundle->domains;
    bool is_open =
        !whole.count && (values[KEY_NETWORK].number == NETWORK_FULL || network->proxy_command);
    size_t overruled = network_mode_count_overruled(bundle->merged, KEY_ALLOW_REQUESTS);
    struct request_rule rule;
    struct error ignored;
    for (size_t i = 0; i < asked->items.count; i++) {
        struct setting item = asked->items.items[i];
        PUSH(arena, &network->requests, item);
        if (i >= overruled && request_rule_parse(arena, item.value, &rule, &ignored))
            allow(bundle, asked->rank, (struct setting){rule.host, item.origin});
    }
    EACH (item, &bundle->requests) {
        if (is_open || !request_rule_parse(arena, item->value, &rule, &ignored) ||
            lists(&whole, &rule) || lists(&of_presets, &rule))
            continue;
        PUSH(arena, &network->requests, *item);
        PUSH(arena, &bundle->domains, (struct setting){rule.host, item->origin});
    }
}

bool key_merge_decide(struct preset_merge *bundle, struct error *error)
{
    if (!add_keys(bundle, error))
        return false;
    add_rules(bundle);
    return true;
}

void key_merge_expose(struct preset_merge *bundle)
{
    struct network_settings *network = &bundle->settings->network;
    if (network->mode != NETWORK_FULL)
        return;
    struct key_grants grants = key_grant_list(bundle->arena, &network->keys);
    struct setting_list with_commands = {0};
    EACH (grant, &grants) {
        if (text_from_environment(grant->name))
            PUSH(bundle->arena, &bundle->merged->values[KEY_PASS_ENV].items,
                 (struct setting){grant->name, grant->origin});
        else
            PUSH(bundle->arena, &with_commands, network->keys.items[grant - grants.items]);
        if (bundle->settings->enabled && !bundle->warned.count)
            event_warning("%s hands over %s: with the full network, no proxy can keep it outside",
                          grant->origin, grant->name);
    }
    network->keys = with_commands;
}
