#include "formats/redact.h"

#include "base/buffer.h"
#include "formats/secret.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define MASK "[redacted]"
#define WORD_ENDS " \t\r\n\"'`;|&()<>"

enum { SHORTEST_VALUE = 6 };

/* Programs that take a password behind a short option. */
static const struct {
    const char *word;
    const char *option;
} short_options[] = {
    {"mysql", "-p"},   {"mysqldump", "-p"}, {"mysqladmin", "-p"}, {"mariadb", "-p"},
    {"sshpass", "-p"}, {"login", "-p"},     {"mongosh", "-p"},    {"redis-cli", "-a"},
};

enum redact_expectation { EXPECT_ANYTHING, EXPECT_SECRET, EXPECT_LOGIN };

struct redactor {
    struct arena *arena;
    struct buffer *out;
    enum redact_expectation next; /* what the last word said of the next */
    const char *password_option;  /* of the program that was named */
};

static const char *mask_value(struct arena *arena, const char *text, const char *value)
{
    size_t length = strlen(value);
    if (length < SHORTEST_VALUE || !strstr(text, value))
        return text;
    AUTO_BUFFER struct buffer out = {0};
    for (const char *found; (found = strstr(text, value)); text = found + length) {
        buffer_add(&out, text, (size_t)(found - text));
        buffer_add_text(&out, MASK);
    }
    buffer_add_text(&out, text);
    return buffer_copy(arena, &out);
}

static const char *mask_values(struct arena *arena, const struct strings *values, const char *text)
{
    if (values)
        EACH (value, values)
            text = mask_value(arena, text, *value);
    /* The value is looked for first, since that rarely succeeds and costs less than the name. */
    for (char **pair = environ; pair && *pair; pair++) {
        const char *equals = strchr(*pair, '=');
        if (!equals || strnlen(equals + 1, SHORTEST_VALUE) < SHORTEST_VALUE ||
            !strstr(text, equals + 1))
            continue;
        const char *name = arena_copy_bytes(arena, *pair, (size_t)(equals - *pair));
        /* A variable may merely say where a secret is kept. */
        if (secret_has_name(name) && (equals[1] != '/' || access(equals + 1, F_OK) < 0))
            text = mask_value(arena, text, equals + 1);
    }
    return text;
}

static const char *copy(struct redactor *redactor, const char *at, size_t length)
{
    buffer_add(redactor->out, at, length);
    return at + length;
}

/* Nothing that may run is masked, or a command could hide from a reader behind a secret's name. */
static const char *mask_word(struct redactor *redactor, const char *at, bool whole)
{
    at = copy(redactor, at, *at == '\\' && at[1] == '"');
    const char *ends = *at == '"'    ? "\"\n`;|"
                       : *at == '\'' ? "'\n`;|"
                       : whole       ? "\n`;|"
                                     : WORD_ENDS;
    at = copy(redactor, at, *at == '"' || *at == '\'');
    size_t length = strcspn(at, ends);
    const char *code = memmem(at, length + (at[length] == '('), "$(", 2);
    length = code ? (size_t)(code - at) : length;
    if (!length || (*at == '$' && (isupper((unsigned char)at[1]) || at[1] == '{')))
        return at;
    buffer_add_text(redactor->out, MASK);
    return at + length;
}

static const char *mask_expected(struct redactor *redactor, const char *at, bool whole)
{
    enum redact_expectation expected = redactor->next;
    redactor->next = EXPECT_ANYTHING;
    if (expected == EXPECT_SECRET && *at != '-')
        return mask_word(redactor, at, whole);
    const char *user = at + (*at == '"' || *at == '\'');
    const char *colon = user + strcspn(user, WORD_ENDS ":/");
    /* Two numbers are a user's and a group's ids. */
    if (expected != EXPECT_LOGIN || *colon != ':' || isdigit((unsigned char)*user))
        return at;
    return mask_word(redactor, copy(redactor, at, (size_t)(colon + 1 - at)), whole);
}

static const char *mask_key_block(struct redactor *redactor, const char *at)
{
    const char *body = text_after(at, "PRIVATE KEY-----");
    body = body ? body : text_after(at, "PRIVATE KEY BLOCK-----");
    if (!body)
        return NULL;
    copy(redactor, at, (size_t)(body - at));
    /* Only whole runs of Base64, as long as a key's lines are, and the shorter one that ends it. */
    static const char base64[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=\\";
    bool masked = false;
    for (bool last = false; !last;) {
        size_t gap = strspn(body, " \r\n");
        size_t length = strspn(body + gap, base64);
        last = length < 40;
        if (!length)
            break;
        body += gap + length;
        masked = true;
    }
    buffer_add_text(redactor->out, masked ? MASK : "");
    return body;
}

static size_t name_length(const char *at)
{
    return text_name_length(at, "_-.");
}

static bool is_scheme(const char *name)
{
    return strcasecmp(name, "bearer") == 0 || strcasecmp(name, "basic") == 0 ||
           strcasecmp(name, "token") == 0;
}

/* After a name: the value in NAME=VALUE, "name": "value" or a header. */
static const char *mask_named(struct redactor *redactor, const char *name, const char *at)
{
    const char *sign = at + strspn(at, "\\\"'");
    bool header = strcasecmp(name, "authorization") == 0 || strcasecmp(name, "cookie") == 0;
    bool labelled = *sign == ':' && sign[1] != '/' && !strchr(name, '.');
    if ((*sign != '=' && !labelled) || !(header || secret_has_name(name)))
        return at;
    const char *value = sign + 1 + (labelled ? strspn(sign + 1, " ") : 0);
    size_t first = name_length(value);
    if (header && value[first] == ' ' && is_scheme(arena_copy_bytes(redactor->arena, value, first)))
        value += first + 1;
    return mask_word(redactor, copy(redactor, at, (size_t)(value - at)), false);
}

static void note_word(struct redactor *redactor, const char *word)
{
    for (size_t i = 0; i < COUNT_OF(short_options); i++)
        if (text_equal(word, short_options[i].word))
            redactor->password_option = short_options[i].option;
    if (text_equal(word, "-u") || text_equal(word, "--user") || text_equal(word, "--proxy-user"))
        redactor->next = EXPECT_LOGIN;
    else if (text_equal(word, redactor->password_option) || text_equal(word, "Bearer") ||
             ((*word == '-' || strchr(word, '_')) &&
              islower((unsigned char)word[strlen(word) - 1]) && !strchr(word, '.') &&
              secret_has_name(word)))
        redactor->next = EXPECT_SECRET;
}

static const char *mask_name(struct redactor *redactor, const char *at, size_t length)
{
    const char *name = arena_copy_bytes(redactor->arena, at, length);
    const char *option = redactor->password_option;
    if (option && length > strlen(option) && text_starts_with(name, option))
        return mask_word(redactor, copy(redactor, at, strlen(option)), false);
    if (secret_has_shape(name)) {
        buffer_add_text(redactor->out, MASK);
        return at + length;
    }
    at = copy(redactor, at, length);
    if (text_equal(name, "hooks.slack.com") && *at == '/')
        return mask_word(redactor, copy(redactor, at, 1), false);
    if (*at && *at != ' ')
        return mask_named(redactor, name, at);
    note_word(redactor, name);
    return at;
}

static const char *mask_login(struct redactor *redactor, const char *at)
{
    size_t length = 0;
    const char *authority =
        arena_copy_bytes(redactor->arena, at, strlen("://") + strcspn(at + 3, "/ \t\n"));
    if (!secret_url_login(authority, &length))
        return copy(redactor, at, strlen("://"));
    buffer_add_text(redactor->out, "://" MASK "@");
    return at + strlen("://") + length;
}

static const char *mask_shapes(struct redactor *redactor, const char *at, bool is_argument)
{
    AUTO_BUFFER struct buffer out = {0};
    redactor->out = &out;
    if (redactor->next)
        at = mask_expected(redactor, at, is_argument);
    while (*at) {
        size_t length = name_length(at);
        const char *after_key = *at == 'P' ? mask_key_block(redactor, at) : NULL;
        if (after_key)
            at = after_key;
        else if (redactor->next && *at != ' ')
            at = mask_expected(redactor, at, false);
        else if (length)
            at = mask_name(redactor, at, length);
        else if (*at == ':' && text_starts_with(at, "://"))
            at = mask_login(redactor, at);
        else
            at = copy(redactor, at, 1);
    }
    redactor->out = NULL;
    return buffer_copy(redactor->arena, &out);
}

const char *redact_text(struct arena *arena, const struct strings *values, const char *text)
{
    struct redactor redactor = {.arena = arena};
    return mask_shapes(&redactor, mask_values(arena, values, text), false);
}

struct strings redact_words(struct arena *arena, const struct strings *values,
                            const struct strings *words)
{
    struct redactor redactor = {.arena = arena};
    struct strings redacted = {0};
    EACH (word, words)
        strings_add(arena, &redacted,
                    mask_shapes(&redactor, mask_values(arena, values, *word), true));
    return redacted;
}
