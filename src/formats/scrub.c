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

bool scrub_has_login(struct arena *arena, const char *text)
{
    if (!strchr(text, '@'))
        return false;
    char *copy = arena_copy(arena, text);
    remove_logins(copy);
    return !text_equal(copy, text);
}

bool scrub_may_have_login(const char *text)
{
    size_t plain = strcspn(text, "/:"), path = text[plain] == '/' ? strcspn(text, ":") : 0;
    for (const char *at = text; *at && (at = strchr(at + 1, '@'));) {
        size_t before = (size_t)(at - text);
        bool is_in_path = at[-1] == '/' || (before > plain && before < path);
        bool is_git = before >= 3 && text_starts_with(at - 3, "git") &&
                      (before == 3 || strchr("/\"' ", at[-4]));
        if (!is_in_path && !is_git)
            return true;
    }
    return false;
}

/* A port that is no number is the start of a password with a character that is not encoded, as in
 * https://user:pa/ss@host. A query may be a signature. */
static bool has_stray_secret(const char *url)
{
    size_t host = *url == '[' ? strcspn(url, "]") : strcspn(url, ":/{" URL_ENDS);
    const char *query = url + strcspn(url, "?" URL_ENDS);
    return (*query == '?' && query[1] != '}') ||
           (url[host] == ':' &&
            !strchr("/$|]" URL_ENDS, url[host + 1 + strspn(url + host + 1, "0123456789")]));
}

/* Where registries put a token in an address. */
static bool precedes_token(const char *part)
{
    return text_equal(part, "/t") || text_equal(part, "/auth") ||
           text_equal(part, "/dl.cloudsmith.io") || text_ends_with(part, ".fury.io");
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
        if (has_stray_secret(url))
            return NULL;
        url += strcspn(url, "/" URL_ENDS);
        buffer_add(&clean, rest, (size_t)(url - rest));
        for (rest = url; *rest == '/';) {
            size_t length = strcspn(rest + 1, "/" URL_ENDS);
            if (secret_is_random(rest + 1, length) ||
                (length >= SHORTEST_TOKEN &&
                 precedes_token(memrchr(clean.bytes, '/', clean.length))))
                buffer_add_text(&clean, "/" SCRUB_MARK);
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
