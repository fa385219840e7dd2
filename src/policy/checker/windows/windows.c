#include "policy/checker/windows/windows.h"

#include "policy/checker/eval.h"
#include "policy/checker/rules/rules.h"
#include "policy/checker/scope.h"
#include "policy/checker/stream.h"

#include <ctype.h>
#include <string.h>

#define FOLDER_STACK "<folders>"

/* "~" is the home folder. */
static const struct {
    const char *names;
    const char *value;
} usual_variables[] = {
    {"userprofile homepath", "~"},
    {"appdata", "~\\AppData\\Roaming"},
    {"localappdata", "~\\AppData\\Local"},
    {"temp tmp", "/tmp"}, /* which the rules for targets know as temporary */
    {"onedrive", "~\\OneDrive"},
    {"systemdrive homedrive", "C:"},
    {"systemroot windir", "C:\\Windows"},
    {"comspec", "C:\\Windows\\System32\\cmd.exe"},
    {"programfiles programw6432", "C:\\Program Files"},
    {"programfiles(x86)", "C:\\Program Files (x86)"},
    {"programdata allusersprofile", "C:\\ProgramData"},
    {"public", "C:\\Users\\Public"},
    {"username computername", MARK_SOME},
};

const char *windows_home(struct judge *judge)
{
    const char *home = scope_get(judge, "USERPROFILE");
    home = home ? home : scope_get(judge, "HOME");
    return home ? home : judge->context->home;
}

const char *windows_variable(struct judge *judge, const char *name)
{
    const char *value = scope_get(judge, name);
    if (value)
        return value;
    const char *lower = text_lower(judge->arena, name);
    for (size_t i = 0; i < COUNT_OF(usual_variables); i++) {
        value = usual_variables[i].value;
        if (value_listed(lower, usual_variables[i].names))
            return *value == '~'
                       ? arena_format(judge->arena, "%s%s", windows_home(judge), value + 1)
                       : value;
    }
    return NULL;
}

struct strings windows_tokens(struct arena *arena, const char *line, const char *separators)
{
    struct strings tokens = {0};
    while (*(line += strspn(line, separators))) {
        size_t length = 0;
        for (bool quoted = false; line[length] && (quoted || !strchr(separators, line[length]));)
            quoted ^= line[length++] == '"';
        strings_add(arena, &tokens, arena_copy_bytes(arena, line, length));
        line += length;
    }
    return tokens;
}

const char *windows_unquote(struct arena *arena, const char *token)
{
    if (!strchr(token, '"'))
        return token;
    char *plain = arena_alloc(arena, strlen(token));
    for (char *out = plain; *token; token++)
        if (*token != '"')
            *out++ = *token;
    return plain;
}

static const char *read_argument(const char *at, struct buffer *word)
{
    for (bool quoted = false; *at && (quoted || !strchr(" \t", *at));) {
        size_t slashes = strspn(at, "\\");
        bool before_quote = at[slashes] == '"';
        buffer_add(word, at, before_quote ? slashes / 2 : slashes);
        at += slashes;
        if (before_quote && (slashes % 2 || (quoted && at[1] == '"'))) {
            buffer_add_char(word, '"');
            at += slashes % 2 ? 1 : 2;
        } else if (before_quote) {
            quoted = !quoted;
            at++;
        } else if (!slashes) {
            buffer_add_char(word, *at++);
        }
    }
    return at;
}

struct strings windows_split(struct arena *arena, const char *line)
{
    struct strings words = {0};
    while (*(line += strspn(line, " \t"))) {
        AUTO_BUFFER struct buffer word = {0};
        line = read_argument(line, &word);
        strings_add(arena, &words, buffer_copy(arena, &word));
    }
    return words;
}

const char *windows_join(struct arena *arena, const char *const *words, size_t count)
{
    AUTO_BUFFER struct buffer line = {0};
    for (size_t i = 0; i < count; i++) {
        const char *quote = !*words[i] || strpbrk(words[i], " \t\n") ? "\"" : "";
        buffer_format(&line, "%s%s%s%s", i ? " " : "", quote, words[i], quote);
    }
    return buffer_copy(arena, &line);
}

const char *windows_decode(struct arena *arena, const char *value)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    AUTO_BUFFER struct buffer text = {0};
    unsigned bits = 0;
    unsigned count = 0;
    for (const char *at = value; *at && *at != '='; at++) {
        const char *digit = strchr(digits, *at);
        if (!digit)
            return value_blurred(value);
        bits = (bits << 6 | (unsigned)(digit - digits)) & 0xffff;
        if ((count += 6) < 8)
            continue;
        unsigned char byte = (unsigned char)(bits >> (count -= 8));
        /* Past ASCII, a letter of UTF-16 could be a quote or a dash that we would misread. */
        if (byte >= 0x7f || (byte && byte < ' ' && !isspace(byte)))
            return MARK_WORDS;
        if (byte)
            buffer_add_char(&text, (char)byte);
    }
    return buffer_copy(arena, &text);
}

const char *windows_leaf(const char *path)
{
    const char *leaf = path + strlen(path);
    while (leaf > path && !strchr("/\\:", leaf[-1]))
        leaf--;
    return leaf;
}

const char *windows_pattern(struct judge *judge, const char *path)
{
    const char *plain = text_after(path, "\\\\?\\");
    plain = plain ? plain : path;
    /* "*.*" matches names with no dot too. */
    if (text_equal(windows_leaf(plain), "*.*"))
        plain = arena_copy_bytes(judge->arena, plain, strlen(plain) - strlen(".*"));
    return value_from_pattern(judge->arena, plain);
}

const char *windows_listing(struct judge *judge, const char *folder, const char *pattern, bool deep)
{
    return arena_format(judge->arena, "%s/%s%s", windows_pattern(judge, folder),
                        deep ? MARK_DEEP "/" : "", windows_pattern(judge, pattern));
}

const char *windows_search(struct judge *judge, const char *path)
{
    const char *leaf = windows_leaf(path);
    const char *folder =
        leaf == path ? "." : arena_format(judge->arena, "%.*s.", (int)(leaf - path), path);
    return windows_listing(judge, folder, leaf, true);
}

void windows_transfer(struct judge *judge, const char *source, const char *destination, bool moves)
{
    const char *pattern = windows_pattern(judge, source);
    const char *content = stream_content(judge, source);
    if (moves)
        target_judge(judge, pattern, ACTION_MOVE);
    if (target_is_folder(judge, destination) || value_has(pattern, MARKS_WILD)) {
        files_place(judge, pattern, destination);
        return;
    }
    target_judge(judge, destination, ACTION_OVERWRITE);
    if (content)
        stream_store(judge, destination, content);
}

const char *windows_replace(struct judge *judge, const char *text, const char *old, const char *new)
{
    AUTO_BUFFER struct buffer out = {0};
    if (!*old)
        return MARK_UNKNOWN;
    for (const char *found; (found = strcasestr(text, old)) && judge_spend(judge, strlen(new) + 1);
         text = found + strlen(old))
        buffer_format(&out, "%.*s%s", (int)(found - text), text, new);
    buffer_add_text(&out, text);
    return buffer_copy(judge->arena, &out);
}

void windows_push_folder(struct judge *judge)
{
    const char *stack = scope_get(judge, FOLDER_STACK);
    stack = arena_format(judge->arena, "%s\n%s", stack ? stack : "", scope_folder(judge));
    if (judge_spend(judge, strlen(stack)))
        scope_set(judge, FOLDER_STACK, stack);
}

void windows_pop_folder(struct judge *judge)
{
    const char *stack = scope_get(judge, FOLDER_STACK);
    const char *top = stack ? strrchr(stack, '\n') : NULL;
    if (!top || !judge_spend(judge, strlen(stack)))
        return;
    scope_change_folder(judge, top + 1);
    scope_set(judge, FOLDER_STACK, arena_copy_bytes(judge->arena, stack, (size_t)(top - stack)));
}

bool windows_is_system_name(struct arena *arena, const char *word)
{
    const char *lower = text_lower(arena, word);
    const char *leaf = windows_leaf(lower);
    if (text_starts_with(lower, "microsoft.powershell."))
        return strchr(leaf, '-') && !strchr(leaf, '.');
    return text_starts_with(lower, "c:\\windows\\system32\\") && !strstr(lower, "..");
}

bool windows_run_local(struct judge *judge, const struct call *call)
{
    const char *name = call->words[0];
    if (!isalpha((unsigned char)name[0]) || name[1] != ':' || name[2])
        return nested_run_file(judge, name);
    scope_change_folder(judge, arena_format(judge->arena, "%s\\", name));
    return true;
}

void windows_start(struct judge *judge, const char *program, const char *line)
{
    eval_shell(judge, SHELL_CMD, arena_format(judge->arena, "\"%s\" %s", program, line), NULL);
}
