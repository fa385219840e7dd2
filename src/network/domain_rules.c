#include "network/domain_rules.h"

static bool compile(struct arena *arena, const struct setting_list *patterns,
                    struct rule_list *list, struct error *error)
{
    EACH (setting, patterns) {
        struct domain_rule rule = {.setting = setting};
        if (!domain_parse_pattern(setting->value, &rule.pattern, error))
            return false;
        PUSH(arena, list, rule);
    }
    return true;
}

bool domain_rules_build(struct arena *arena, const struct network_settings *settings,
                        struct domain_rules *rules, struct error *error)
{
    *rules = (struct domain_rules){.allows_all = settings->proxy_command && !settings->asks &&
                                                 !settings->allow_domains.count};
    return compile(arena, &settings->allow_domains, &rules->allow, error) &&
           compile(arena, &settings->deny_domains, &rules->deny, error);
}

static const struct setting *find(const struct rule_list *list, const struct domain *target,
                                  bool addresses_only)
{
    EACH (rule, list)
        if ((!addresses_only || rule->pattern.kind == DOMAIN_ADDRESSES) &&
            domain_matches(&rule->pattern, target))
            return rule->setting;
    return NULL;
}

static const struct domain_change *find_change(const struct domain_rules *rules,
                                               const struct domain *target, bool addresses_only)
{
    const struct domain_change *change = rules->latest;
    while (change && ((addresses_only && change->rule.pattern.kind != DOMAIN_ADDRESSES) ||
                      !domain_matches(&change->rule.pattern, target)))
        change = change->earlier;
    return change;
}

struct ruling domain_rules_check_address(const struct domain_rules *rules,
                                         const struct address *address, uint16_t port, bool is_own)
{
    struct address inner = address_unwrap(address);
    struct domain target = {.is_address = true, .address = *address, .port = port};
    struct domain unwrapped = {.is_address = true, .address = inner, .port = port};
    const struct setting *rule = find(&rules->deny, &target, true);
    if (rule || (rule = find(&rules->deny, &unwrapped, true)))
        return (struct ruling){.kind = RULING_DENIED, .rule = rule};

    const char *kind = address_local_kind(address);
    const struct domain_change *change = find_change(rules, &target, true);
    if (change && !change->allows)
        return (struct ruling){.kind = RULING_REVOKED};
    rule = change ? change->rule.setting : find(&rules->allow, &target, true);
    if (rule || rules->allows_all || (!kind && !is_own))
        return (struct ruling){.kind = RULING_ALLOWED, .rule = rule};
    return (struct ruling){.kind = RULING_LOCAL, .local_kind = kind ? kind : "this machine's own"};
}

struct ruling domain_rules_check(const struct domain_rules *rules, const struct domain *target)
{
    const struct setting *rule = find(&rules->deny, target, false);
    if (rule)
        return (struct ruling){.kind = RULING_DENIED, .rule = rule};
    const struct domain_change *change = find_change(rules, target, false);
    if (change && !change->allows)
        return (struct ruling){.kind = RULING_REVOKED};
    rule = change ? change->rule.setting : find(&rules->allow, target, false);
    if (!rule && !rules->allows_all)
        return (struct ruling){.kind = RULING_UNLISTED};
    if (target->is_address) {
        struct ruling ruling =
            domain_rules_check_address(rules, &target->address, target->port, false);
        if (ruling.kind != RULING_ALLOWED)
            return ruling;
    }
    return (struct ruling){.kind = RULING_ALLOWED, .rule = rule};
}

struct rule_list domain_rules_list_allowing(struct arena *arena, const struct domain_rules *rules)
{
    struct rule_list list = {0};
    EACH (rule, &rules->allow)
        PUSH(arena, &list, *rule);
    for (const struct domain_change *each = rules->latest; each; each = each->earlier)
        if (each->allows)
            PUSH(arena, &list, each->rule);
    return list;
}

const char *domain_rules_grant(struct arena *arena, const struct domain *target)
{
    const char *grant =
        arena_format(arena, "--allow-domain %s", text_quote(arena, domain_format(target, 0).text));
    /* Other names are not resolved before they are allowed, so their address is not known. */
    if (text_equal(target->name, "localhost") || text_ends_with(target->name, ".localhost"))
        return arena_format(arena, "%s --allow-domain 127.0.0.1:%u", grant, target->port);
    return grant;
}
