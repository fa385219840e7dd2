#include "formats/secret.h"

#include "formats/table.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_NAME = 256, SHORTEST_SECRET = 8, SHORTEST_RANDOM = 16 };

static struct {
    struct arena arena;
    struct strings names;
    struct strings plain;
    struct strings texts;
    struct table tokens;
} rules;

static pthread_once_t rules_once = PTHREAD_ONCE_INIT;

static void read_rules(void)
{
    struct arena *arena = &rules.arena;
    struct table table = table_read(arena, "config/secret-variables.txt");
    EACH (row, &table) {
        if (text_equal(row->word[0], "name")) {
            strings_add(arena, &rules.names, row->word[1]);
        } else if (text_equal(row->word[0], "plain")) {
            strings_add(arena, &rules.plain, row->word[1]);
        } else if (text_equal(row->word[0], "token")) {
            PUSH(arena, &rules.tokens, *row);
        } else {
            char *text = text_exchange(arena_copy(arena, row->word[1]), '_', ' ');
            strings_add(arena, &rules.texts, text);
        }
    }
}

bool secret_has_name(const char *name)
{
    pthread_once(&rules_once, read_rules);
    char words[2 * MAX_NAME + 3] = "_";
    size_t used = 1;
    for (size_t i = 0; name[i] && i < MAX_NAME; i++) {
        unsigned char letter = (unsigned char)name[i];
        if (i && isupper(letter) && islower((unsigned char)name[i - 1]))
            words[used++] = '_';
        words[used++] = isalpha(letter) ? (char)toupper(letter) : '_';
    }
    words[used] = '_';
    EACH (part, &rules.names)
        if (strstr(words, *part))
            return !strings_contain(&rules.plain, name);
    return false;
}

const char *secret_url_login(const char *text, size_t *length)
{
    while ((text = strstr(text, "://"))) {
        text += strlen("://");
        const char *at = memrchr(text, '@', strcspn(text, "/ \t\n"));
        const char *colon = at ? memchr(text, ':', (size_t)(at - text)) : NULL;
        if (colon && colon + 1 < at) {
            *length = (size_t)(at + 1 - text);
            return text;
        }
    }
    return NULL;
}

static size_t token_length(const char *text)
{
    return text_name_length(text, "_-");
}

static bool is_jwt(const char *word)
{
    if (!text_starts_with(word, "eyJ"))
        return false;
    word += token_length(word);
    return *word == '.' && token_length(word + 1) && word[1 + token_length(word + 1)] == '.';
}

static bool is_token(const char *word)
{
    EACH (row, &rules.tokens) {
        const char *rest = *word == *row->word[1] ? text_after(word, row->word[1]) : NULL;
        if (rest && token_length(rest) >= strtoul(row->word[2], NULL, 10))
            return true;
    }
    return is_jwt(word);
}

size_t secret_public_length(const char *value)
{
    pthread_once(&rules_once, read_rules);
    size_t length = is_jwt(value) ? (size_t)(strrchr(value, '.') + 1 - value) : 0;
    EACH (row, &rules.tokens)
        if (text_starts_with(value, row->word[1]))
            length = LARGER(length, strlen(row->word[1]));
    return strlen(value + length) >= SHORTEST_SECRET ? length : 0;
}

bool secret_has_shape(const char *value)
{
    size_t length = 0;
    if (strnlen(value, SHORTEST_SECRET) < SHORTEST_SECRET)
        return false;
    if (secret_url_login(value, &length))
        return true;
    pthread_once(&rules_once, read_rules);
    EACH (text, &rules.texts)
        if (strchr(value, (*text)[strlen(*text) - 1]) && strcasestr(value, *text))
            return true;
    for (const char *word = value; *word; word += length ? length : 1) {
        length = token_length(word);
        /* A part of a path is a name, however it looks; a URL's "//" starts no path. */
        bool in_path = word > value && word[-1] == '/' && (word < value + 2 || word[-2] != '/');
        if (length && !in_path && is_token(word))
            return true;
    }
    return false;
}

bool secret_is_uuid(const char *word, size_t length)
{
    return length == 36 && word[8] == '-' && word[13] == '-' && word[18] == '-';
}

bool secret_is_random(const char *word, size_t length)
{
    size_t changes = 0;
    for (size_t i = 1; i < length; i++) {
        unsigned char before = (unsigned char)word[i - 1], letter = (unsigned char)word[i];
        if (!isalnum(letter) && !strchr("_-+=", letter))
            return false;
        changes += (islower(before) && isupper(letter)) || (isalpha(before) && isdigit(letter)) ||
                   (isdigit(before) && isalpha(letter));
    }
    return length >= SHORTEST_RANDOM && !secret_is_uuid(word, length) && changes * 4 >= length;
}

bool secret_is_assigned(const char *text)
{
    for (size_t length; *text; text += LARGER(length, (size_t)1)) {
        char name[MAX_NAME];
        length = text_name_length(text, "_-.");
        const char *after = text + length + (length ? strspn(text + length, "\"' \t\n") : 0);
        bool is_name =
            *text == '-' || *after == '=' || (*after == ':' && strchr(" \t\n\"'", after[1]));
        if (!length || !is_name)
            continue;
        *(char *)mempcpy(name, text, SMALLER(length, sizeof name - 1)) = '\0';
        if (secret_has_name(name))
            return true;
    }
    return false;
}
