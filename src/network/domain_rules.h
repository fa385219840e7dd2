/* Which destinations the network settings allow. All pure functions. */
#pragma once

#include "formats/domain.h"
#include "policy/settings/settings.h"

struct domain_rule {
    struct domain_pattern pattern;
    const struct setting *setting;
};

struct rule_list {
    VECTOR(struct domain_rule);
};

/* What `qodersbx allow` or `revoke` did to a running sandbox. It never changes once it is listed.
 */
struct domain_change {
    const struct domain_change *earlier;
    struct domain_rule rule;
    bool allows;
};

struct domain_rules {
    /* The latest change that matches stands in for `allow`. Any thread may read it. */
    const struct domain_change *_Atomic latest;
    struct rule_list allow;
    struct rule_list deny;
    bool allows_all; /* a proxy command with no allowed domains: the command decides */
};

enum ruling_kind {
    RULING_ALLOWED,
    RULING_DENIED, /* by --deny-domain */
    RULING_REVOKED,
    RULING_UNLISTED, /* no --allow-domain matches */
    RULING_LOCAL,    /* the address is not public, and is not listed itself */
};

struct ruling {
    enum ruling_kind kind;
    const struct setting *rule; /* the pattern that decided, or NULL */
    const char *local_kind;     /* with RULING_LOCAL: "loopback", "private", ... */
};

bool domain_rules_build(struct arena *arena, const struct network_settings *settings,
                        struct domain_rules *rules, struct error *error);
/* For the destination that a client names, before it is resolved. */
struct ruling domain_rules_check(const struct domain_rules *rules, const struct domain *target);
/* For each address that an allowed destination leads to. `is_own` says that it is this machine's.
 */
struct ruling domain_rules_check_address(const struct domain_rules *rules,
                                         const struct address *address, uint16_t port, bool is_own);
/* The patterns that allow anything, or did until they were revoked. */
struct rule_list domain_rules_list_allowing(struct arena *arena, const struct domain_rules *rules);
/* The narrowest options that allow this destination: its one port, as a shell takes it. */
const char *domain_rules_grant(struct arena *arena, const struct domain *target);
