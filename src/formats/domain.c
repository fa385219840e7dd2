#include "formats/domain.h"

#include "base/text.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LABEL_MAX = 63, PORT_HTTP = 80, PORT_HTTPS = 443 };

static const char digits[] = "0123456789";

static bool parse_number(const char *text, unsigned highest, unsigned *number)
{
    size_t length = strspn(text, digits);
    if (!length || length > 5 || text[length])
        return false;
    for (*number = 0; *text; text++)
        *number = *number * 10 + (unsigned)(*text - '0');
    return *number <= highest;
}

static bool is_name(const char *name)
{
    for (const char *label = name;;) {
        size_t length = strspn(label, "abcdefghijklmnopqrstuvwxyz0123456789-_");
        if (!length || length > LABEL_MAX || (label[length] && label[length] != '.'))
            return false;
        if (!label[length]) {
            bool is_hex = text_starts_with(label, "0x") &&
                          2 + strspn(label + 2, "0123456789abcdef") == length;
            return !is_hex && strspn(label, digits) != length;
        }
        label += length + 1;
    }
}

struct domain domain_from_address(const struct address *address, uint16_t port)
{
    struct domain domain = {.is_address = true, .address = *address, .port = port};
    struct address_text spelled = address_format(address);
    memcpy(domain.name, spelled.text, strlen(spelled.text));
    return domain;
}

/* Cuts ":PORT" off. A bare IPv6 address has none. */
static bool take_port(char *text, uint16_t *port)
{
    char *colon = strrchr(text, ':');
    if (!colon || (text[0] == '[' ? colon[-1] != ']' : colon != strchr(text, ':')))
        return true;
    unsigned number;
    if (!parse_number(colon + 1, UINT16_MAX, &number) || !number)
        return false;
    *colon = '\0';
    *port = (uint16_t)number;
    return true;
}

static bool parse_host(char *host, uint16_t port, struct domain *domain)
{
    size_t length = strlen(host);
    bool bracketed = length > 2 && host[0] == '[' && host[length - 1] == ']';
    if (bracketed || (length && host[length - 1] == '.'))
        host[--length] = '\0';
    struct address address;
    if (address_parse(host + bracketed, &address)) {
        *domain = domain_from_address(&address, port);
        return true;
    }
    if (length > DOMAIN_NAME_MAX || !is_name(host))
        return false;
    *domain = (struct domain){.port = port};
    memcpy(domain->name, host, length);
    return true;
}

static bool copy_in_lower_case(const char *text, size_t length, struct domain_text *copy)
{
    if (length >= sizeof(copy->text) || memchr(text, '\0', length))
        return false;
    for (size_t i = 0; i < length; i++)
        copy->text[i] = (char)tolower((unsigned char)text[i]);
    copy->text[length] = '\0';
    return true;
}

bool domain_parse(const char *text, size_t length, uint16_t default_port, struct domain *domain)
{
    struct domain_text copy = {0};
    return copy_in_lower_case(text, length, &copy) && take_port(copy.text, &default_port) &&
           parse_host(copy.text, default_port, domain);
}

/* The host and port of what may be a URL. */
static const char *find_authority(const char *text, size_t *length)
{
    const char *scheme_end = strstr(text, "://");
    text = scheme_end ? scheme_end + 3 : text + strspn(text, " \t");
    *length = strcspn(text, "/?# \t");
    const char *at = memrchr(text, '@', *length);
    if (!at)
        return text;
    *length -= (size_t)(at + 1 - text);
    return at + 1;
}

bool domain_parse_loosely(const char *text, struct domain *domain)
{
    size_t length;
    const char *authority = find_authority(text, &length);
    uint16_t port = strncasecmp(text, "http://", strlen("http://")) ? PORT_HTTPS : PORT_HTTP;
    return domain_parse(authority, length, port, domain);
}

bool domain_is_localhost(const struct domain *domain)
{
    return text_equal(domain->name, "localhost") || text_equal(domain->name, "127.0.0.1") ||
           text_equal(domain->name, "::1");
}

bool domain_is_same_host(const struct domain *one, const struct domain *other)
{
    return text_equal(one->name, other->name) ||
           (domain_is_localhost(one) && domain_is_localhost(other));
}

struct domain_text domain_format(const struct domain *domain, uint16_t default_port)
{
    struct domain_text out;
    bool brackets = strchr(domain->name, ':');
    int length = snprintf(out.text, sizeof(out.text), brackets ? "[%s]" : "%s", domain->name);
    if (domain->port != default_port)
        snprintf(out.text + length, sizeof(out.text) - (size_t)length, ":%u", domain->port);
    return out;
}

static bool parse_network(char *text, char *slash, struct domain_pattern *pattern)
{
    uint16_t port = 0;
    *slash = '\0';
    unsigned first_bit = strchr(text, ':') ? 0 : ADDRESS_IPV4_AT;
    if (!take_port(slash + 1, &port) ||
        !parse_number(slash + 1, ADDRESS_BITS - first_bit, &pattern->bits))
        return false;
    pattern->kind = DOMAIN_ADDRESSES;
    pattern->bits += first_bit;
    return parse_host(text, port, &pattern->base) && pattern->base.is_address;
}

static bool parse_pattern(const char *text, size_t length, struct domain_pattern *pattern)
{
    struct domain_text copy = {0};
    *pattern = (struct domain_pattern){.kind = DOMAIN_ANY, .bits = ADDRESS_BITS};
    if (!copy_in_lower_case(text, length, &copy))
        return false;
    char *slash = strchr(copy.text, '/');
    if (slash)
        return parse_network(copy.text, slash, pattern);
    if (!take_port(copy.text, &pattern->base.port))
        return false;
    if (text_equal(copy.text, "*"))
        return true;
    bool wild = text_starts_with(copy.text, "*.");
    if (!parse_host(copy.text + (wild ? 2 : 0), pattern->base.port, &pattern->base))
        return false;
    if (pattern->base.is_address)
        pattern->kind = DOMAIN_ADDRESSES;
    else
        pattern->kind = wild ? DOMAIN_SUBDOMAINS : DOMAIN_NAME;
    return !(wild && pattern->base.is_address);
}

/* What a URL, ".example.org" or "*example.org" was meant to be; NULL if that is not clear. */
static const char *respell(struct arena *arena, const char *text)
{
    size_t length;
    const char *authority = find_authority(text, &length);
    const char *guess = arena_copy_bytes(arena, authority, length);
    if (guess[0] == '.' || guess[0] == '*')
        guess = arena_format(arena, "*.%s", guess + strspn(guess, "*."));
    struct domain_pattern pattern;
    if (!parse_pattern(guess, strlen(guess), &pattern))
        return NULL;
    bool is_bad_network = pattern.kind == DOMAIN_ADDRESSES && authority == text;
    return is_bad_network ? NULL : guess;
}

bool domain_parse_pattern(const char *text, struct domain_pattern *pattern, struct error *error)
{
    if (parse_pattern(text, strlen(text), pattern))
        return true;
    AUTO_ARENA struct arena arena = {0};
    error_write(error, 0, "'%s' can never match a host", text);
    if (strchr(text, ','))
        return error_hint(error, "give each domain on its own");
    const char *spelling = respell(&arena, text);
    if (spelling)
        return error_hint(error, "write '%s'", spelling);
    for (const char *next = text; *next; next++)
        if (!isascii(*next))
            return error_hint(error, "write an international name in its xn-- form");
    return error_hint(error, "write example.org, *.example.org, 192.0.2.7 or 10.0.0.0/8, each with "
                             "an optional :PORT from 1 to 65535");
}

static bool is_subdomain(const char *name, const char *parent)
{
    return strlen(name) > strlen(parent) && text_ends_with(name, parent) &&
           name[strlen(name) - strlen(parent) - 1] == '.';
}

bool domain_matches(const struct domain_pattern *pattern, const struct domain *domain)
{
    const struct domain *base = &pattern->base;
    if (base->port && base->port != domain->port)
        return false;
    switch (pattern->kind) {
    case DOMAIN_NAME:
        return text_equal(base->name, domain->name);
    case DOMAIN_SUBDOMAINS:
        return is_subdomain(domain->name, base->name);
    case DOMAIN_ADDRESSES:
        return domain->is_address &&
               address_is_within(&domain->address, &base->address, pattern->bits);
    case DOMAIN_ANY:
        break;
    }
    return true;
}

bool domain_matches_host(const struct domain_pattern *pattern, const struct domain *domain)
{
    struct domain alias = pattern->base;
    alias.port = domain->port;
    return domain_matches(pattern,
                          domain_is_same_host(domain, &alias) && pattern->kind != DOMAIN_SUBDOMAINS
                              ? &alias
                              : domain);
}
