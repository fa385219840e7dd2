#include "check.h"
#include "network/domain_rules.h"

#include <string.h>

static struct setting_list list_of(struct arena *arena, const char *patterns)
{
    struct setting_list list = {0};
    struct strings words = text_split(arena, patterns, " ");
    EACH (word, &words)
        PUSH(arena, &list, (struct setting){.value = *word});
    return list;
}

static struct domain_rules rules_of(struct arena *arena, const char *allow, const char *deny)
{
    struct network_settings settings = {.allow_domains = list_of(arena, allow),
                                        .deny_domains = list_of(arena, deny)};
    struct domain_rules rules;
    struct error error;
    CHECK(domain_rules_build(arena, &settings, &rules, &error));
    return rules;
}

TEST(net_names_are_ruled)
{
    static const struct {
        const char *allow, *deny, *target;
        enum ruling_kind kind;
    } cases[] = {
        {"example.org", "", "example.org", RULING_ALLOWED},
        {"Example.ORG.", "", "eXample.org:8080", RULING_ALLOWED},
        {"example.org", "", "EXAMPLE.org.", RULING_ALLOWED},
        {"example.org", "", "www.example.org", RULING_UNLISTED},
        {"example.org", "", "example.org.evil.test", RULING_UNLISTED},
        {"*.example.org", "", "a.b.example.org", RULING_ALLOWED},
        {"*.example.org", "", "badexample.org", RULING_UNLISTED},
        {"*.example.org", "", "example.org", RULING_UNLISTED},
        {"example.org:443", "", "example.org", RULING_ALLOWED},
        {"example.org:443", "", "example.org:22", RULING_UNLISTED},
        {"*.example.org", "a.example.org", "A.example.org.", RULING_DENIED},
        {"a.example.org", "*.example.org", "a.example.org", RULING_DENIED},
        {"*", "*:22", "example.org:22", RULING_DENIED},
        {"*", "*:22", "example.org", RULING_ALLOWED},
        {"*", "", "192.0.2.7", RULING_ALLOWED},
        {"*", "", "127.0.0.1", RULING_LOCAL},
        {"*", "192.0.2.7", "[::ffff:192.0.2.7]", RULING_DENIED},
        {"*", "192.0.2.7", "[64:ff9b::c000:207]", RULING_DENIED},
        {"10.0.0.0/9", "", "10.127.0.1", RULING_ALLOWED},
        {"10.0.0.0/9", "", "10.128.0.1", RULING_UNLISTED},
        {"10.0.0.0/8:5432", "", "10.0.0.1:22", RULING_UNLISTED},
        {"::1", "", "[0:0::1]:80", RULING_ALLOWED},
        {"[::1]:80", "", "[::1]:81", RULING_UNLISTED},
        {"fd00::/8", "", "[fd12::1]", RULING_ALLOWED},
        {"", "", "example.org", RULING_UNLISTED},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct domain_rules rules = rules_of(arena, cases[i].allow, cases[i].deny);
        struct domain target;
        CHECK(domain_parse_loosely(cases[i].target, &target));
        if (domain_rules_check(&rules, &target).kind != cases[i].kind)
            check_fail(__FILE__, __LINE__, "%s under %s", cases[i].target, cases[i].allow);
    }
}

TEST(net_addresses_are_classed)
{
    static const struct {
        const char *kind, *addresses;
    } classes[] = {
        {"loopback", "127.0.0.1 127.255.0.9 0.0.0.0 :: ::1 ::ffff:127.0.0.1 64:ff9b::7f00:1"},
        {"private", "10.1.2.3 172.16.0.0 172.31.255.255 192.168.0.1 100.64.0.1 100.127.255.255 "
                    "fc00::1 fd00:ec2::254 fec0::1 ::ffff:a00:1 2002:c0a8:1::1"},
        {"link-local", "169.254.169.254 168.63.129.16 fe80::1 febf::1 64:ff9b::a9fe:a9fe"},
        {"reserved", "224.0.0.1 255.255.255.255 192.0.0.192 198.19.0.1 ff02::1 ::127.0.0.1 "
                     "::ffff:0:127.0.0.1 64:ff9b:1::a00:1 2001::1"},
        {"public", "1.1.1.1 172.15.255.255 172.32.0.0 100.63.255.255 100.128.0.0 168.63.129.17 "
                   "223.255.255.255 2001:db8::1 2606:4700::1 64:ff9b::101:101 ::ffff:1.1.1.1"},
    };
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        struct strings texts = text_split(arena, classes[i].addresses, " ");
        EACH (text, &texts) {
            struct address address;
            CHECK(address_parse(*text, &address));
            const char *kind = address_local_kind(&address);
            if (!text_equal(kind ? kind : "public", classes[i].kind))
                check_fail(__FILE__, __LINE__, "%s is not %s", *text, classes[i].kind);
        }
    }
}

static enum ruling_kind rule_address(const struct domain_rules *rules, const char *text,
                                     bool is_own)
{
    struct domain target;
    CHECK(domain_parse_loosely(text, &target));
    return domain_rules_check_address(rules, &target.address, target.port, is_own).kind;
}

TEST(net_local_address_must_be_listed_itself)
{
    struct domain_rules rules = rules_of(arena, "* 10.0.0.5:443 192.0.2.1 10.9.0.0/16", "10.9.9.9");
    CHECK(rule_address(&rules, "10.0.0.5", false) == RULING_ALLOWED);
    CHECK(rule_address(&rules, "10.0.0.5:22", false) == RULING_LOCAL);
    CHECK(rule_address(&rules, "10.0.0.6", false) == RULING_LOCAL);
    CHECK(rule_address(&rules, "10.9.9.8", false) == RULING_ALLOWED);
    CHECK(rule_address(&rules, "10.9.9.9", false) == RULING_DENIED);
    CHECK(rule_address(&rules, "192.0.2.2", false) == RULING_ALLOWED);
    CHECK(rule_address(&rules, "192.0.2.2", true) == RULING_LOCAL);
    CHECK(rule_address(&rules, "192.0.2.1", true) == RULING_ALLOWED);
}

TEST(net_odd_spellings_are_no_hosts)
{
    struct strings texts = text_split(arena,
                                      "2130706433 0x7f000001 0x7f.1 127.1 0177.0.0.1 127.0.0.01 "
                                      "1.2.3.4.5 a..b .a a.. [a] [::1 ::1] [fe80::1%eth0] a:0 "
                                      "a:65536 a: a:+1 a:1:2 a@b a/b a\\b a%2eb : .",
                                      " ");
    struct domain domain;
    EACH (text, &texts)
        if (domain_parse(*text, strlen(*text), 80, &domain))
            check_fail(__FILE__, __LINE__, "%s was read as %s", *text, domain.name);
    CHECK(!domain_parse("a\0b", 3, 80, &domain));
    CHECK(domain_parse("0x.0xygen", 9, 80, &domain));
}

TEST(net_bad_pattern_gets_its_spelling)
{
    static const char *const cases[][2] = {
        {"https://x.org/path", "write 'x.org'"},
        {"http://me@x.org:8080?q", "write 'x.org:8080'"},
        {"x.org/", "write 'x.org'"},
        {"https://*.x.org", "write '*.x.org'"},
        {".x.org", "write '*.x.org'"},
        {"*x.org", "write '*.x.org'"},
        {"a.org,b.org", "on its own"},
        {"b\xc3\xbc"
         "cher.example",
         "xn--"},
        {"a.*.org", "write example.org"},
        {"*.10.0.0.1", "write example.org"},
        {"10.0.0.0/33", "write example.org"},
        {"x.org:0", "from 1 to 65535"},
        {"", "write example.org"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct domain_pattern pattern;
        struct error error;
        CHECK(!domain_parse_pattern(cases[i][0], &pattern, &error));
        if (!strstr(error.text, cases[i][1]))
            check_text(__FILE__, __LINE__, error.text, cases[i][1]);
    }
}
