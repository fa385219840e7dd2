#include "formats/complaint.h"

#include "base/address.h"
#include "base/path.h"
#include "formats/table.h"

#include <ctype.h>
#include <locale.h>
#include <string.h>

/* Where the subject stands. */
enum position {
    AROUND,     /* in quotes, or in the field before or after the phrase */
    QUOTED,     /* the phrase is a common one, so only a path in quotes counts */
    AFTER,      /* the next word */
    FROM_SHELL, /* as AROUND, but only behind a shell's name or a line number */
    JAVA,       /* Maven's wrapper misses that program, and does not name it */
};

struct phrase {
    const char *text; /* in lower case */
    enum complaint_kind kind;
    enum position position;
};

/* The first that a line has counts. */
static const struct phrase phrases[] = {
    {"command not found", COMPLAINT_NO_PROGRAM, AROUND},
    {"executable file not found", COMPLAINT_NO_PROGRAM, AROUND},
    {"command could be found", COMPLAINT_NO_PROGRAM, AROUND},
    {"java_home is not defined", COMPLAINT_NO_PROGRAM, JAVA},
    {"java_home environment variable is not defined", COMPLAINT_NO_PROGRAM, JAVA},
    {"javac command does not exist", COMPLAINT_NO_PROGRAM, JAVA},
    {"error: linker `", COMPLAINT_NO_PROGRAM, AROUND},
    {"cannot run program", COMPLAINT_NO_PROGRAM, AFTER},
    {"could not execute process", COMPLAINT_NO_PROGRAM, AFTER},
    {": not found", COMPLAINT_NO_PROGRAM, FROM_SHELL},
    {"cross-device link", COMPLAINT_CROSSES_MOUNTS, QUOTED},
    {"preserving permissions for", COMPLAINT_LOST_ACL, QUOTED},
    {"could not read username", COMPLAINT_NO_LOGIN, QUOTED},
    {"gpg failed to sign", COMPLAINT_NO_SIGNER, QUOTED},
    {"not a git repository", COMPLAINT_NO_REPOSITORY, QUOTED},
    {"read-only file system", COMPLAINT_READ_ONLY, AROUND},
    {"device or resource busy", COMPLAINT_BUSY, AROUND},
    {"resource busy", COMPLAINT_BUSY, AROUND},
    {"permission denied", COMPLAINT_FORBIDDEN, AROUND},
    {"no such file", COMPLAINT_MISSING, AROUND},
    {"directory nonexistent", COMPLAINT_MISSING, AROUND},
    {"nonexistent directory", COMPLAINT_MISSING, AROUND},
    {"cannot execute: required file", COMPLAINT_MISSING, AROUND},
    {"nosuchfileexception", COMPLAINT_MISSING, AROUND},
    {" enoent", COMPLAINT_MISSING, AROUND},
    {"can't cd to", COMPLAINT_MISSING, AFTER},
    {"daemon at unix://", COMPLAINT_MISSING, AFTER},
    {"does not exist", COMPLAINT_MISSING, QUOTED},
    {"cannot find module", COMPLAINT_MISSING, QUOTED},
    {"no rule to make target", COMPLAINT_MISSING, QUOTED},
    {"failed to read", COMPLAINT_MISSING, QUOTED},
    {"connection refused", COMPLAINT_NO_CONNECTION, AROUND},
    {"econnrefused", COMPLAINT_NO_CONNECTION, AROUND},
    {"failed to connect", COMPLAINT_NO_CONNECTION, AROUND},
    {"can't connect to", COMPLAINT_NO_CONNECTION, AROUND},
    {"is unreachable", COMPLAINT_NO_CONNECTION, AROUND},
    {"enetunreach", COMPLAINT_NO_CONNECTION, AROUND},
    {"not set", COMPLAINT_NO_VARIABLE, AROUND},
    {"must be set", COMPLAINT_NO_VARIABLE, AROUND},
    {"unbound variable", COMPLAINT_NO_VARIABLE, AROUND},
    {"environment variable", COMPLAINT_NO_VARIABLE, AROUND},
    {"keyerror", COMPLAINT_NO_VARIABLE, AROUND},
    {"is required", COMPLAINT_NO_VARIABLE, AROUND},
    {"missing", COMPLAINT_NO_VARIABLE, AROUND},
};

/* For these, a name that is not found is a program's. */
static const char starters[] =
    "env exec gmake make nice ninja nohup setsid stdbuf time timeout xargs";
static const char starting[] = "spawn spawnsync execute execvp exec run";
/* And for any other, these names are. */
static const char toolchains[] = "c++ cargo cc clang cmake dotnet g++ gcc git go gradle java javac "
                                 "meson mvn ninja node npm pkg-config python3 ruby rustc rustup";

static const char writing[] = "create creating mkdir output touch write writing copyfile";
static const char removing[] = "remove rm rmdir";
static const char moving[] = "move mv remove rename rm rmdir unlink";

enum { SUBJECTS_MAX = 8, PHRASE_SIZE = 128 };
enum { WINDOW = 7, HASH_BITS = 16 }; /* no phrase is shorter than the window */

/* The C library's messages in the user's language, if that is not English. */
static struct {
    int code;
    enum complaint_kind kind;
    char text[PHRASE_SIZE];
} translated[] = {{ENOENT, COMPLAINT_MISSING, ""},
                  {EROFS, COMPLAINT_READ_ONLY, ""},
                  {EBUSY, COMPLAINT_BUSY, ""},
                  {EACCES, COMPLAINT_FORBIDDEN, ""},
                  {ECONNREFUSED, COMPLAINT_NO_CONNECTION, ""}};

static void lower_into(char *lower, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    for (size_t i = 0; i < length; i++)
        lower[i] = (char)(text[i] >= 'A' && text[i] <= 'Z' ? text[i] - 'A' + 'a' : text[i]);
    lower[length] = '\0';
}

static void translate(void)
{
    const char *const choices[] = {"LC_ALL", "LC_MESSAGES", "LANG"};
    const char *name = NULL;
    for (size_t i = 0; !name && i < COUNT_OF(choices); i++)
        name = text_from_environment(choices[i]);
    if (!name ||
        ((*name == 'C' || text_starts_with(name, "en")) && !text_from_environment("LANGUAGE")))
        return;
    locale_t locale = newlocale(LC_MESSAGES_MASK | LC_CTYPE_MASK, "", (locale_t)0);
    for (size_t i = 0; locale && i < COUNT_OF(translated); i++)
        lower_into(translated[i].text, PHRASE_SIZE, strerror_l(translated[i].code, locale));
    if (locale)
        freelocale(locale);
}

static struct strings tool_phrases;

static void read_tool_phrases(void)
{
    static struct arena arena;
    struct table table = table_read(&arena, "config/user-setup.txt");
    EACH (row, &table)
        if (text_equal(row->word[0], "misses") || text_equal(row->word[0], "refused"))
            strings_add(&arena, &tool_phrases, text_lower(&arena, table_rest(&arena, row)));
}

static size_t phrase_count(void)
{
    return tool_phrases.count + COUNT_OF(phrases) + COUNT_OF(translated);
}

static struct phrase phrase_at(size_t index)
{
    if (index < tool_phrases.count)
        return (struct phrase){tool_phrases.items[index], COMPLAINT_OF_TOOL, AROUND};
    index -= tool_phrases.count;
    if (index < COUNT_OF(phrases))
        return phrases[index];
    index -= COUNT_OF(phrases);
    return (struct phrase){translated[index].text, translated[index].kind, AROUND};
}

/* Moves a window of the last few bytes on by one, and hashes it, whatever the letters' case. */
static size_t slide(uint64_t *window, char byte)
{
    *window = *window << 8 | (uint8_t)byte | 0x20;
    return (*window << (64 - 8 * WINDOW)) * 0x9e3779b97f4a7c15 >> (64 - HASH_BITS);
}

/* Every line of output comes here, so one pass rules out nearly all of them. */
static bool may_hold_phrase(const char *line)
{
    static uint8_t starts[(1 << HASH_BITS) / 8];
    static bool is_ready;
    uint64_t window = 0;
    if (!is_ready) {
        translate();
        read_tool_phrases();
    }
    for (size_t i = 0; !is_ready && i < phrase_count(); i++) {
        const char *text = phrase_at(i).text;
        size_t hash = 0;
        for (size_t at = 0; at < WINDOW && text[at]; at++)
            hash = slide(&window, text[at]);
        starts[hash / 8] |= (uint8_t)(1U << hash % 8);
    }
    is_ready = true;
    for (; *line; line++) {
        size_t hash = slide(&window, *line);
        if (starts[hash / 8] >> hash % 8 & 1)
            return true;
    }
    return false;
}

/* Returns where the phrase starts, or NULL. */
static const char *find_phrase(const char *line, struct phrase *found)
{
    char lower[COMPLAINT_LINE_SIZE];
    if (!may_hold_phrase(line))
        return NULL;
    lower_into(lower, sizeof lower, line);
    for (size_t i = 0; i < phrase_count(); i++) {
        *found = phrase_at(i);
        const char *start = *found->text ? strstr(lower, found->text) : NULL;
        if (start)
            return line + (start - lower);
    }
    return NULL;
}

struct strings complaint_words(struct arena *arena, const char *text)
{
    struct strings words = {0};
    for (size_t length; *text; text += length ? length : 1)
        if ((length = text_name_length(text, "_.")))
            strings_add(arena, &words, arena_copy_bytes(arena, text, length));
    return words;
}

static bool is_among(struct arena *arena, const char *word, const char *list)
{
    struct strings listed = text_split(arena, list, " ");
    return strings_contain(&listed, word);
}

/* A word of the message, and not of a path in it. */
static bool says_any(struct arena *arena, const char *line, const char *list)
{
    struct strings words = text_split(arena, text_lower(arena, line), " :,");
    EACH (word, &words)
        if (is_among(arena, *word, list))
            return true;
    return false;
}

static void add_subject(struct arena *arena, struct strings *subjects, const char *text)
{
    if (*text && subjects->count < SUBJECTS_MAX)
        strings_add_once(arena, subjects, text);
}

/* An apostrophe within a word opens and closes nothing. */
static void add_quoted(struct arena *arena, struct strings *subjects, const char *line)
{
    static const char *const pairs[][2] = {
        {"'", "'"},           {"\"", "\""},         {"`", "`"},          {"`", "'"},
        {"\u2018", "\u2019"}, {"\u201e", "\u201c"}, {"\u00bb", "\u00ab"}};
    for (const char *at = line; *at; at++) {
        for (size_t i = 0; i < COUNT_OF(pairs) && (at == line || !isalnum((uint8_t)at[-1])); i++) {
            const char *start = text_after(at, pairs[i][0]);
            const char *end = start ? strstr(start, pairs[i][1]) : NULL;
            while (end && isalnum((uint8_t)end[strlen(pairs[i][1])]))
                end = strstr(end + 1, pairs[i][1]);
            if (end) {
                add_subject(arena, subjects, arena_copy_bytes(arena, start, (size_t)(end - start)));
                at = end + strlen(pairs[i][1]) - 1;
                break;
            }
        }
    }
}

/* The parts of a text between one ": " and the next. */
static struct strings fields_of(struct arena *arena, const char *text, size_t length)
{
    struct strings fields = {0};
    while (length && strchr(" :(", text[length - 1]))
        length--;
    char *rest = arena_copy_bytes(arena, text, length);
    for (char *end; (end = strstr(rest, ": ")); rest = end + 2) {
        *end = '\0';
        strings_add(arena, &fields, rest);
    }
    strings_add(arena, &fields, rest);
    return fields;
}

/* A path may have spaces, but not what goes on as a sentence. */
static const char *without_sequel(struct arena *arena, const char *path)
{
    static const char *const sequels[] = {" (", " - ", ". ", " is ", " for ", " failed"};
    size_t length = strlen(path);
    for (size_t i = 0; i < COUNT_OF(sequels); i++)
        if (strstr(path, sequels[i]))
            length = SMALLER(length, (size_t)(strstr(path, sequels[i]) - path));
    return arena_copy_bytes(arena, path, length);
}

/* "cannot create /a b/c" holds one path; "cannot create a b" may end in either of two. */
static void add_field(struct arena *arena, struct strings *subjects, const char *field)
{
    const char *absolute = *field == '/' ? field : strstr(field, " /");
    const char *space = strrchr(field, ' ');
    struct strings quoted = {0};
    add_quoted(arena, &quoted, field);
    if (quoted.count)
        return;
    if (absolute) {
        add_subject(arena, subjects, without_sequel(arena, absolute + (*absolute == ' ')));
        return;
    }
    if (space)
        add_subject(arena, subjects, space + 1);
    add_subject(arena, subjects, field);
}

static bool is_from_shell(const struct strings *before)
{
    if (before->count < 2)
        return false;
    const char *field = before->items[before->count - 2];
    const char *number = text_starts_with(field, "line ") ? field + strlen("line ") : field;
    return text_ends_with(field, "sh") || text_equal(field, "exec") || text_equal(field, "eval") ||
           (*number && !number[strspn(number, "0123456789")]);
}

/* Such as "bad interpreter" or tar's "Cannot stat", which stand between a path and its errno. */
static bool is_remark(const char *field)
{
    return text_equal(field, "bad interpreter") ||
           (text_starts_with(field, "Cannot ") && !strchr(field + strlen("Cannot "), ' '));
}

/* zsh, Java and Ruby name the path last. A first field is then the program's own name. */
static void add_around(struct arena *arena, struct strings *subjects, const char *line,
                       const struct strings *before, const char *after)
{
    const char *dash = strstr(after, " - /");
    const char *later = dash ? dash + 1 : strstr(after, ": ");
    size_t last = before->count - 1;
    if (dash || (later && !last))
        add_field(arena, subjects,
                  text_trim(arena, arena_copy_bytes(arena, later + 2, strcspn(later + 2, "("))));
    add_quoted(arena, subjects, line);
    if (!subjects->count && (!later || last))
        add_field(arena, subjects, before->items[last - (last && is_remark(before->items[last]))]);
}

static void add_endpoint(struct arena *arena, struct strings *subjects, const char *line)
{
    const char *six = strstr(line, "::1");
    struct strings words = complaint_words(arena, six ? six + strlen("::1") : line);
    if (six)
        strings_add(arena, subjects, "localhost");
    EACH (word, &words) {
        struct address address;
        size_t digits = strspn(*word, "0123456789");
        bool is_host = text_equal(*word, "localhost") || address_parse(*word, &address);
        bool is_number = digits && (!(*word)[digits] || text_equal(*word + digits, "."));
        if (!subjects->count && is_host)
            strings_add(arena, subjects, *word);
        else if (subjects->count == 1 && is_number &&
                 (word == words.items || !text_equal(word[-1], "Errno")))
            strings_add(arena, subjects, arena_copy_bytes(arena, *word, digits));
    }
}

static bool is_program_name(const char *word)
{
    return !word[text_name_length(word, "_.+-")];
}

/* "make: cargo: No such file" misses a program, and "cat: notes: No such file" a file. */
static bool misses_program(struct arena *arena, const char *line, const struct strings *before,
                           const char *subject)
{
    const char *first = path_name(before->items[0]);
    return is_among(arena, arena_copy_bytes(arena, first, strcspn(first, "[")), starters) ||
           says_any(arena, line, starting) ||
           (strstr(line, "[Errno") && is_among(arena, subject, toolchains));
}

static void settle_kind(struct arena *arena, struct complaint *complaint, const char *line,
                        const struct strings *before)
{
    const char *subject = complaint->subjects.items[0];
    bool is_name = is_program_name(subject);
    if (complaint->kind == COMPLAINT_NO_PROGRAM && !is_name)
        complaint->kind = strchr(subject, '/') ? COMPLAINT_MISSING : COMPLAINT_NONE;
    else if (complaint->kind == COMPLAINT_MISSING && is_name &&
             misses_program(arena, line, before, subject))
        complaint->kind = COMPLAINT_NO_PROGRAM;
    complaint->removes = says_any(arena, line, removing);
    complaint->changes_folder = complaint->kind == COMPLAINT_BUSY || says_any(arena, line, moving);
    complaint->writes = complaint->changes_folder || complaint->kind == COMPLAINT_READ_ONLY ||
                        says_any(arena, line, writing);
}

static void add_paths(struct arena *arena, struct complaint *complaint, const char *line,
                      const char *start, const struct phrase *phrase)
{
    struct strings *subjects = &complaint->subjects;
    struct strings before = fields_of(arena, line, (size_t)(start - line));
    const char *after = start + strlen(phrase->text);
    if (phrase->position == JAVA) {
        add_subject(arena, subjects, "java");
    } else if (phrase->position == AFTER) {
        struct strings words = text_split(arena, after, " :'\"`");
        const char *word = words.count ? words.items[0] : "";
        add_subject(arena, subjects,
                    arena_copy_bytes(arena, word, strlen(word) - text_ends_with(word, ".")));
    } else if (phrase->position == QUOTED) {
        struct strings quoted = {0};
        add_quoted(arena, &quoted, line);
        EACH (path, &quoted)
            add_subject(arena, subjects, **path == '/' ? *path : "");
    } else if (phrase->position == AROUND || (!*after && is_from_shell(&before))) {
        add_around(arena, subjects, line, &before, after);
    }
    if (subjects->count)
        settle_kind(arena, complaint, line, &before);
    else if (complaint->kind != COMPLAINT_READ_ONLY)
        complaint->kind = COMPLAINT_NONE;
}

struct complaint complaint_read(struct arena *arena, const char *line)
{
    struct phrase phrase;
    const char *start = find_phrase(line, &phrase);
    struct complaint complaint = {.kind = start ? phrase.kind : COMPLAINT_NONE};
    if (complaint.kind == COMPLAINT_LOST_ACL && !strstr(line, "Invalid argument"))
        complaint.kind = COMPLAINT_NONE;
    else if (complaint.kind >= COMPLAINT_CROSSES_MOUNTS)
        add_quoted(arena, &complaint.subjects, line);
    else if (complaint.kind == COMPLAINT_NO_CONNECTION)
        add_endpoint(arena, &complaint.subjects, line);
    else if (complaint.kind == COMPLAINT_NO_VARIABLE)
        complaint.subjects = complaint_words(arena, line);
    else if (start && complaint.kind != COMPLAINT_OF_TOOL)
        add_paths(arena, &complaint, line, start, &phrase);
    return complaint;
}
