#include "network/upstream.h"

#include "formats/base64.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_PORT = 80 };

/* The lower-case name wins, as it does for curl. */
static const char *look_up(const struct strings *environment, const char *lower, const char *upper,
                           const char **name)
{
    const char *value = strings_lookup(environment, *name = lower);
    if (!value || !*value)
        value = strings_lookup(environment, *name = upper);
    return value && *value ? value : NULL;
}

static void add_unescaped(struct buffer *out, const char *text, const char *end)
{
    for (; text < end; text++) {
        if (*text == '%' && isxdigit((unsigned char)text[1]) && isxdigit((unsigned char)text[2])) {
            buffer_add_char(out, (char)strtol((char[]){text[1], text[2], '\0'}, NULL, 16));
            text += 2;
        } else {
            buffer_add_char(out, *text);
        }
    }
}

static const char *credential_fields(struct arena *arena, const char *text, const char *end)
{
    AUTO_BUFFER struct buffer plain = {0};
    add_unescaped(&plain, text, end);
    if (!memchr(text, ':', (size_t)(end - text)))
        buffer_add_char(&plain, ':');
    return arena_format(arena, "Proxy-Authorization: Basic %s\r\n",
                        base64_encode(arena, plain.bytes, plain.length));
}

static bool read_proxy(struct arena *arena, const struct strings *environment, const char *lower,
                       const char *upper, struct upstream_proxy *proxy, struct error *error)
{
    const char *name;
    const char *url = look_up(environment, lower, upper, &name);
    if (!url)
        return true;
    url = text_trim(arena, url);
    if (!strncasecmp(url, "http://", strlen("http://")))
        url += strlen("http://");
    else if (strstr(url, "://"))
        return error_set(error,
                         "%s is not an http:// proxy, the only kind that can be used upstream; "
                         "give its http:// address, or unset it",
                         name);
    const char *at = strrchr(url, '@');
    const char *host = at ? at + 1 : url;
    if (!domain_parse(host, strcspn(host, "/"), DEFAULT_PORT, &proxy->where))
        return error_set(error, "%s names no host; write http://[USER:PASSWORD@]HOST:PORT", name);
    proxy->variable = name;
    proxy->fields = at ? credential_fields(arena, url, at) : "";
    return true;
}

/* Here a name covers its subdomains, with or without a leading dot. Other programs' forms are
 * passed over. */
static void read_bypassed(struct arena *arena, const char *list, struct upstream *upstream)
{
    struct strings entries = text_split(arena, list, ", \t");
    EACH (entry, &entries) {
        const char *name = text_starts_with(*entry, "*.") ? *entry + 1 : *entry;
        struct domain_pattern pattern;
        struct error ignored;
        if (!domain_parse_pattern(name + (*name == '.'), &pattern, &ignored))
            continue;
        PUSH(arena, &upstream->bypassed, pattern);
        if (pattern.kind == DOMAIN_NAME) {
            pattern.kind = DOMAIN_SUBDOMAINS;
            PUSH(arena, &upstream->bypassed, pattern);
        }
    }
}

bool upstream_read(struct arena *arena, const struct strings *environment,
                   struct upstream *upstream, struct error *error)
{
    *upstream = (struct upstream){0};
    const char *name;
    const char *bypassed = look_up(environment, "no_proxy", "NO_PROXY", &name);
    if (bypassed)
        read_bypassed(arena, bypassed, upstream);
    if (!read_proxy(arena, environment, "https_proxy", "HTTPS_PROXY", &upstream->tunnels, error))
        return false;
    upstream->plain = upstream->tunnels;
    return read_proxy(arena, environment, "http_proxy", "HTTP_PROXY", &upstream->plain, error);
}

const struct upstream_proxy *upstream_choose(const struct upstream *upstream,
                                             const struct domain *target, bool is_tunnel)
{
    EACH (pattern, &upstream->bypassed)
        if (domain_matches(pattern, target))
            return NULL;
    const struct upstream_proxy *proxy = is_tunnel ? &upstream->tunnels : &upstream->plain;
    return proxy->variable ? proxy : NULL;
}
