#include "formats/json_mistake.h"

#include "base/unicode.h"

#include <ctype.h>
#include <string.h>

#define CURLY_QUOTES "“ ” „ ‘ ’ « »"

static const char curly[] = "a curly quotation mark; write a straight one (\")";

static const struct {
    const char *starts;
    const char *cause;
} marks[] = {
    {CURLY_QUOTES, curly},
    {"' `", "strings and keys take double quotation marks (\")"},
    {"<<<<<<< ======= >>>>>>>", "a merge conflict's marker; finish the merge"},
    {"#", "a comment starts with //, not with #"},
    {"=", "a key is followed by a colon, not by ="},
    {"... …", "an ellipsis; take it out"},
};

static bool starts_with_any(struct arena *arena, const char *text, const char *starts)
{
    struct strings each = text_split(arena, starts, " ");
    EACH (start, &each)
        if (text_starts_with(text, *start))
            return true;
    return false;
}

/* No line of JSON can start so. */
static const char *find_fence(const char *text)
{
    for (const char *line = text; *line; line += strcspn(line, "\n")) {
        line += strspn(line, " \t\r\n");
        if (text_starts_with(line, "```") || text_starts_with(line, "~~~"))
            return line;
    }
    return NULL;
}

static const char *check_string(struct arena *arena, const char **place)
{
    const char *start = *place;
    const char *at = start + 1;
    for (; *at && !strchr("\"\r\n", *at); at++) {
        if (*at == '\t')
            return "a tab in a string; write \\t";
        if (*at == '\\' && (!*++at || !strchr("\"\\/bfnrtu", *at)))
            return "a lone backslash in a string; write two";
    }
    if (*at == '"') {
        *place = at + 1;
        return NULL;
    }
    struct strings quotes = text_split(arena, CURLY_QUOTES, " ");
    EACH (quote, &quotes)
        if (memmem(start, (size_t)(at - start), *quote, strlen(*quote)))
            return curly;
    return "a string is not closed";
}

static bool is_number(const char *word)
{
    static const char digits[] = "0123456789";
    word += *word == '-';
    if (!isdigit((unsigned char)*word))
        return false;
    word += *word == '0' ? 1 : strspn(word, digits);
    if (*word == '.' && isdigit((unsigned char)word[1]))
        word += 1 + strspn(word + 1, digits);
    if (*word != 'e' && *word != 'E')
        return !*word;
    word += 1 + (word[1] == '+' || word[1] == '-');
    return *word && !word[strspn(word, digits)];
}

static const char *check_word(struct arena *arena, const char **place)
{
    size_t length = text_name_length(*place, "+-._$/~");
    const char *word = arena_copy_bytes(arena, *place, length);
    *place += length;
    if (is_number(word) || text_equal(word, "true") || text_equal(word, "false") ||
        text_equal(word, "null"))
        return NULL;
    const char *bare = word + strspn(word, "+-");
    if (!strcasecmp(bare, "NaN") || !strcasecmp(bare, "Infinity") || !strcasecmp(bare, "inf"))
        return arena_format(arena, "%s is no number in JSON; write one, or leave the key out",
                            word);
    if (!strcasecmp(word, "true") || !strcasecmp(word, "false") || !strcasecmp(word, "null") ||
        text_equal(word, "None") || text_equal(word, "undefined"))
        return arena_format(arena, "%s is not JSON; write true, false or null", word);
    /* Other words are not repeated: the file may be one that the reader of our line must not see.
     */
    if (*bare && !bare[strspn(bare, "0123456789._")])
        return "a number that JSON does not allow; write one such as 8 or 0.5";
    if (length)
        return "a word without double quotation marks";
    length = text_utf8_length(*place, strlen(*place));
    if (!length)
        return "a byte that is not UTF-8; save the file as UTF-8";
    return arena_format(arena, "a stray character, %.*s (U+%04X)", (int)length, *place,
                        unicode_decode(*place, length));
}

const char *json_mistake_find(struct arena *arena, const char *text, const char **place)
{
    if ((*place = find_fence(text)))
        return "a Markdown code fence; keep only the JSON that is inside it";
    const char *cause = NULL;
    for (*place = text; !cause && *(*place += strspn(*place, " \t\r\n{}[]:,"));) {
        bool is_plain = isalnum((unsigned char)**place) || strchr("\"-", **place);
        for (size_t i = 0; !is_plain && i < COUNT_OF(marks); i++)
            if (starts_with_any(arena, *place, marks[i].starts))
                return marks[i].cause;
        cause = **place == '"' ? check_string(arena, place) : check_word(arena, place);
    }
    return cause;
}
