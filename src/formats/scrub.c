#include "formats/scrub.h"

#include "base/buffer.h"
#include "base/text.h"
#include "formats/secret.h"

#include <string.h>

#define URL_ENDS " \t\n\"'<,"

enum { SHORTEST_TOKEN = 16 };

/* In a web address even a user name alone may be a token; ssh needs its "git@". */
static void remove_logins(char *line)
{
    for (char *url = line; (url = strstr(url, "://"));) {
        bool is_web = (url - line >= 4 && strncasecmp(url - 4, "http", 4) == 0) ||
                      (url - line >= 5 && strncasecmp(url - 5, "https", 5) == 0);
        url += strlen("://");
        const char *at = memrchr(url, '@', strcspn(url, "/ \t\n"));
        if (at && (is_web || memchr(url, ':', (size_t)(at - url))))
            memmove(url, at + 1, strlen(at + 1) + 1);
    }
}

/* As in https://user:pa/ss@host, where the password has a slash that is not encoded. */
static bool has_stray_login(const char *url)
{
    size_t host = *url == '[' ? strcspn(url, "]") : strcspn(url, ":/" URL_ENDS);
    const char *at = memchr(url, '@', strcspn(url, URL_ENDS));
    return at && url[host] == ':' &&
           !strchr("/", url[host + 1 + strspn(url + host + 1, "0123456789")]);
}

const char *scrub_urls(struct arena *arena, const char *text)
{
    if (!strstr(text, "://"))
        return text;
    AUTO_BUFFER struct buffer clean = {0};
    char *rest = arena_copy(arena, text);
    remove_logins(rest);
    for (char *url; (url = strstr(rest, "://"));) {
        url += strlen("://");
        if (has_stray_login(url))
            return NULL;
        url += strcspn(url, "/" URL_ENDS);
        buffer_add(&clean, rest, (size_t)(url - rest));
        for (rest = url; *rest == '/';) {
            size_t length = strcspn(rest + 1, "/" URL_ENDS);
            const char *last = memrchr(clean.bytes, '/', clean.length);
            bool is_named = text_equal(last, "/t") || text_equal(last, "/auth");
            if (secret_is_random(rest + 1, length) || (is_named && length >= SHORTEST_TOKEN))
                buffer_add_text(&clean, "/WITHHELD");
            else
                buffer_add(&clean, rest, length + 1);
            rest += length + 1;
        }
    }
    buffer_add_text(&clean, rest);
    return buffer_copy(arena, &clean);
}

static bool has_secret_key(struct arena *arena, const char *line)
{
    if (!strchr(line, '='))
        return false;
    const char *key = arena_copy_bytes(arena, line, strcspn(line, "="));
    const char *header_end = strrchr(key, ']');
    key = header_end ? header_end + 1 : key;
    if (strcasestr(key, "signingkey"))
        return false;
    return secret_has_name(key) || strcasestr(key, "extraheader") || strcasestr(key, "smtppass") ||
           strcasestr(key, "askpass");
}

/* With the lines that a backslash joins to it. */
static size_t line_length(const char *text)
{
    size_t length = 0;
    while (text[length] && text[length] != '\n') {
        if (text[length] == '\\' && text[length + 1])
            length += text_starts_with(text + length + 1, "\r\n") ? 2 : 1;
        length++;
    }
    return length + (text[length] == '\n');
}

const char *scrub_config(struct arena *arena, const char *text)
{
    AUTO_BUFFER struct buffer clean = {0};
    bool in_credentials = false;
    for (const char *next = text; *next; next += line_length(next)) {
        char *line = arena_copy_bytes(arena, next, line_length(next));
        remove_logins(line);
        const char *start = line + strspn(line, " \t");
        bool is_header = *start == '[';
        const char *header = is_header ? arena_copy_bytes(arena, start, strcspn(start, "]")) : "";
        if (is_header)
            in_credentials = strncasecmp(header, "[credential", strlen("[credential")) == 0 ||
                             secret_has_shape(header);
        if (in_credentials)
            continue;
        if (!has_secret_key(arena, line) && !secret_has_shape(line))
            buffer_add_text(&clean, line);
        else if (is_header)
            buffer_format(&clean, "%s]\n", header);
    }
    if (text_equal(buffer_text(&clean), text))
        return text;
    return arena_format(arena, "# qodersbx shows this file without its credentials.\n%s",
                        buffer_text(&clean));
}
