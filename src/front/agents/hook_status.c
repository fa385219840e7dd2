#include "front/agents/hook_status.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "front/agents/hook_check.h"
#include "front/agents/hook_config.h"
#include "front/agents/self.h"

#include <string.h>

enum { MAX_PROGRAM_BYTES = 64 << 20 };

/* The words of a shell command, less their quoting. Nothing is expanded. */
static struct strings split_words(struct arena *arena, const char *command)
{
    struct strings words = {0};
    AUTO_BUFFER struct buffer word = {0};
    char quote = 0;
    for (const char *at = command;; at++) {
        if (!*at || (!quote && strchr(" \t\n;|&<>", *at))) {
            if (word.length)
                strings_add(arena, &words, buffer_copy(arena, &word));
            if (!*at)
                return words;
            buffer_truncate(&word, 0);
        } else if (*at == quote) {
            quote = 0;
        } else if (!quote && strchr("'\"", *at)) {
            quote = *at;
        } else {
            at += *at == '\\' && quote != '\'' && at[1];
            buffer_add_char(&word, *at);
        }
    }
}

static const char *find_program(struct hook_check *check, const char *word)
{
    const char *in_home = text_after(word, "~/");
    if (in_home)
        return path_join(check->arena, check->settings->home, in_home);
    return strchr(word, '/') ? word : process_find(check->arena, word, &(struct strings){0});
}

static const char *first_word(struct arena *arena, const struct hook_entry *entry)
{
    struct strings words = split_words(arena, json_get_text(entry->handler, "command"));
    return words.count ? words.items[0] : "";
}

/* An entry counts as ours by its last words, which anyone can write. NULL if it runs this program
 * and nothing else; otherwise what follows "the hook in FILE". */
static const char *find_wrong_program(struct hook_check *check, const struct hook_entry *entry)
{
    struct arena *arena = check->arena;
    struct strings words = split_words(arena, json_get_text(entry->handler, "command"));
    const char *word = first_word(arena, entry);
    const char *program = find_program(check, word);
    if (!program || access(program, X_OK) < 0)
        return arena_format(arena, "runs %s, which is gone", word);
    if (!self_is_at(arena, program))
        return arena_format(arena, "is outdated: %s is not this qodersbx", program);
    const char *rest = text_after(strings_join(arena, &words, " "),
                                  arena_format(arena, "%s hook %s", word, check->protocol->name));
    return text_equal(rest, "") || text_equal(rest, " exit 2") ? NULL : "runs more than qodersbx";
}

static void check_ours(struct hook_check *check, const struct hook_entry *ours)
{
    struct arena *arena = check->arena;
    const char *remedy =
        text_equal(ours->path, check->user.path)
            ? arena_format(arena, "run `qodersbx hook %s --install`", check->protocol->name)
            : "mend it there";
    const char *wrong = find_wrong_program(check, ours);
    if (wrong)
        hook_check_fail(check, "the hook in %s %s; %s", ours->path, wrong, remedy);
    else if (hook_check_is_managed(ours))
        STRINGS_ADD(arena, &check->status.managed, ours->path,
                    find_program(check, first_word(arena, ours)));
    /* Codex lists an entry in a form of its own, with no group. */
    const char *flaw =
        ours->group == ours->handler
            ? NULL
            : hook_config_find_flaw(arena, check->protocol, ours->group, ours->handler);
    if (flaw)
        hook_check_fail(check, "the hook in %s is outdated: %s; %s", ours->path, flaw, remedy);
}

/* Whether the pattern could match. A project writes it, and regcomp() can take all memory, so only
 * names, groups, "|", "^", "$" and ".*" are read; anything else may match. */
static bool may_match(const char *matcher, const char *tool)
{
    bool has_every_name = true; /* of this alternative */
    for (const char *at = matcher ? matcher : "";; at++) {
        size_t length = text_name_length(at, "_-");
        has_every_name = has_every_name && memmem(tool, strlen(tool), at, length);
        at += length;
        if (!*at || (*at == '|' && has_every_name))
            return has_every_name;
        if (*at == '|')
            has_every_name = true;
        else if (text_starts_with(at, ".*"))
            at++;
        else if (!strchr("^$()", *at))
            return true;
    }
}

static bool sees_commands(const struct hook_protocol *protocol, const struct hook_entry *entry)
{
    const char *matcher = json_get_text(entry->group, "matcher");
    const char *type = json_get_text(entry->handler, "type");
    bool can_answer = !json_is_true(json_get(entry->handler, "async")) &&
                      !text_equal(type, "prompt") && !text_equal(type, "agent");
    return can_answer && (may_match(matcher, protocol->shell_tool) ||
                          (protocol->other_tool && may_match(matcher, protocol->other_tool)));
}

static bool file_holds(const char *path, const char *word)
{
    AUTO_ARENA struct arena scratch = {0};
    size_t length;
    const char *content = path ? file_read(&scratch, path, MAX_PROGRAM_BYTES, &length) : NULL;
    return content && memmem(content, length, word, strlen(word));
}

/* A variable at the start of a path stands for the home, the project or the plugin. */
static bool names_file_with(struct hook_check *check, const struct hook_entry *entry,
                            const char *word, const char *wanted)
{
    struct arena *arena = check->arena;
    const char *folders[] = {check->settings->home, check->settings->workspace.files,
                             check->settings->folder,
                             path_parent(arena, path_parent(arena, entry->path))};
    const char *rest = *word == '$' && strchr(word, '/') ? strchr(word, '/') + 1 : word;
    for (size_t i = 0; *rest != '/' && i < COUNT_OF(folders); i++)
        if (file_holds(path_join(arena, folders[i], rest), wanted))
            return true;
    return file_holds(find_program(check, word), wanted);
}

/* Another's hook is never run to find out, since a project can name any program. */
static void check_other(struct hook_check *check, const struct hook_entry *entry)
{
    const char *rewriting = check->protocol->rewriting_word ?: check->protocol->input_key;
    struct arena *arena = check->arena;
    const char *command = json_get_text(entry->handler, "command");
    struct strings words = split_words(arena, command ? command : "");
    JSON_EACH (argument, json_get(entry->handler, "args"))
        if (json_text(argument))
            strings_add(arena, &words, argument->text);
    bool rewrites = false;
    EACH (word, &words)
        rewrites =
            rewrites || strstr(*word, rewriting) || names_file_with(check, entry, *word, rewriting);
    const char *name = command ? arena_format(arena, "the hook `%.80s`", command) : "a hook";
    if (rewrites)
        hook_check_fail(check,
                        "%s in %s rewrites commands too, and those can run on the host; remove it, "
                        "or confine the agent whole with `qodersbx agent %s`",
                        name, entry->path, check->protocol->name);
    else
        strings_add_once(arena, &check->status.notes,
                         arena_format(arena,
                                      "%s in %s shows no sign of rewriting commands; if it does, "
                                      "those can run on the host",
                                      name, entry->path));
}

struct hook_status hook_status_find(struct arena *arena, const struct hook_protocol *protocol,
                                    const struct settings *settings)
{
    struct error error;
    struct hook_check check = hook_check_start(arena, protocol, settings, &error);
    protocol->check_hooks(&check);

    const struct hook_entry *ours = hook_check_find_ours(&check);
    if (ours)
        check_ours(&check, ours);
    else if (!check.user.root && error.code != ENOENT)
        hook_check_fail(&check, "%s does not load %s (%s); mend the file", protocol->program,
                        check.user.path, error.text);
    else
        hook_check_fail(&check, "there is no hook in %s; run `qodersbx hook %s --install`",
                        check.user.path, protocol->name);
    EACH (entry, &check.entries)
        if (ours && entry != ours && sees_commands(protocol, entry) &&
            (!hook_check_is_ours(&check, entry->handler) || find_wrong_program(&check, entry)))
            check_other(&check, entry);
    return check.status;
}

bool hook_status_is_installed(struct arena *arena, const struct hook_protocol *protocol)
{
    return file_holds(hook_protocol_settings_file(arena, protocol),
                      arena_format(arena, " hook %s", protocol->name));
}
