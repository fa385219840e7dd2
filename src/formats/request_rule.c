#include "formats/request_rule.h"

#include "formats/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { DECODINGS_MAX = 4 };

static int escaped_byte(const char *at)
{
    if (*at != '%' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
        return -1;
    return (int)strtol((char[]){at[1], at[2], '\0'}, NULL, 16);
}

/* Decodes the path once, in place. False if that gives a control character. */
static bool decode(char *path)
{
    char *end = path;
    for (const char *at = path; *at; end++) {
        int byte = escaped_byte(at);
        if (byte >= 0 && iscntrl(byte))
            return false;
        *end = (char)(byte < 0 ? *at : byte);
        at += byte < 0 ? 1 : 3;
    }
    *end = '\0';
    return true;
}

/* Some servers decode twice, take a backslash for a slash, or cut a part off at a semicolon. */
static bool is_ambiguous(struct arena *arena, const char *path)
{
    char *decoded = arena_format(arena, "%s/", path);
    size_t before = 0;
    for (int round = 0; before != strlen(decoded); round++) {
        before = strlen(decoded);
        if (round == DECODINGS_MAX || !decode(decoded))
            return true;
    }
    return strstr(path, "//") || strchr(path, '#') || strpbrk(decoded, "\\;") ||
           strstr(decoded, "/./") || strstr(decoded, "/../") || !text_is_utf8(decoded);
}

const char *request_rule_path(struct arena *arena, const char *target)
{
    char *path = arena_copy_bytes(arena, target, strcspn(target, "?"));
    if (*path != '/' || is_ambiguous(arena, path))
        return NULL;
    char *end = path;
    for (const char *at = path; *at;) {
        int byte = escaped_byte(at);
        if (byte < 0 && *at == '%')
            return NULL;
        if (byte < 0) {
            *end++ = *at++;
            continue;
        }
        /* %2F stays as it is: to npm and GitLab it is a part of a name. */
        if (isalnum(byte) || strchr("-._~@", byte))
            *end++ = (char)byte;
        else
            for (int i = 0; i < 3; i++)
                *end++ = (char)toupper((unsigned char)at[i]);
        at += 3;
    }
    *end = '\0';
    return path;
}

bool request_rule_parse(struct arena *arena, const char *text, struct request_rule *rule,
                        struct error *error)
{
    static const char form[] = "write METHOD HOST/PATH, as in 'GET api.example.org/v1/*'";
    struct strings words = text_split(arena, text, " \t");
    const char *method = words.count == 2 ? words.items[0] : "";
    if (!*method || (!text_equal(method, "*") && method[text_name_length(method, "-")]))
        return error_set(error, "\"%.80s\" is no rule for requests; %s", text, form);
    const char *place = text_after(words.items[1], "https://") ?: words.items[1];
    place = text_after(place, "http://") ?: place;
    const char *path = strchrnul(place, '/');
    *rule = (struct request_rule){.method = text_upper(arena, method),
                                  .host = arena_copy_bytes(arena, place, (size_t)(path - place)),
                                  .path = *path ? request_rule_path(arena, path) : "/*"};
    if (strchr(path, '?'))
        return error_set(error, "\"%.80s\": rules do not look at a query; end it before the ?",
                         text);
    if (!rule->path)
        return error_set(error, "\"%.80s\" can never match: a request with that path is refused",
                         text);
    return domain_parse_pattern(rule->host, &rule->pattern, error);
}

bool request_rule_matches(const struct request_rule *rule, const char *method, const char *path)
{
    return (text_equal(rule->method, "*") || text_equal(rule->method, method)) &&
           table_matches(rule->path, path);
}
