#include "front/agents/status.h"

#include "base/file.h"
#include "base/path.h"
#include "base/process.h"
#include "front/agents/inquiry.h"
#include "front/agents/registry.h"
#include "front/agents/self.h"

#include <regex.h>
#include <string.h>

enum { MAX_PROGRAM_BYTES = 64 << 20 };

static const struct {
    const char *name;
    void (*inquire)(struct inquiry *inquiry);
    const char *rewriting; /* a word that a hook needs in order to rewrite a command */
} agents[] = {
    {"claude", claude_inquire, "updatedInput"},
    {"codex", codex_inquire, "updatedInput"},
    {"gemini", gemini_inquire, "hookSpecificOutput"},
    {"qoder", qoder_inquire, "updatedInput"},
};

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

static const char *find_program(struct inquiry *inquiry, const char *word)
{
    const char *in_home = text_after(word, "~/");
    if (in_home)
        return path_join(inquiry->arena, inquiry->settings->home, in_home);
    return strchr(word, '/') ? word : process_find(inquiry->arena, word, &(struct strings){0});
}

static void check_ours(struct inquiry *inquiry, const struct hook_entry *ours)
{
    struct arena *arena = inquiry->arena;
    const char *remedy =
        text_equal(ours->path, inquiry->user.path)
            ? arena_format(arena, "run `qodersbx hook %s --install`", inquiry->protocol->name)
            : "mend it there";
    /* Codex lists an entry in a form of its own, with no group. */
    const char *flaw =
        ours->group == ours->handler
            ? NULL
            : registry_find_flaw(arena, inquiry->protocol, ours->group, ours->handler);
    struct strings words = split_words(arena, json_text(json_get(ours->handler, "command")));
    const char *word = words.count ? words.items[0] : "";
    const char *program = find_program(inquiry, word);
    if (!program || access(program, X_OK) < 0)
        inquiry_object(inquiry, "the hook in %s runs %s, which is gone; %s", ours->path, word,
                       remedy);
    else if (!self_is_at(arena, program))
        inquiry_object(inquiry, "the hook in %s is outdated: %s is not this qodersbx; %s",
                       ours->path, program, remedy);
    if (flaw)
        inquiry_object(inquiry, "the hook in %s is outdated: %s; %s", ours->path, flaw, remedy);
}

/* A pattern that cannot be read here may still mean something to the agent. */
static bool matches(const char *matcher, const char *tool)
{
    regex_t pattern;
    if (!matcher || strstr(matcher, tool) || strchr(matcher, '\\') ||
        regcomp(&pattern, matcher, REG_EXTENDED | REG_NOSUB) != 0)
        return true;
    bool found = regexec(&pattern, tool, 0, NULL, 0) == 0;
    regfree(&pattern);
    return found;
}

static bool sees_commands(const struct protocol *protocol, const struct hook_entry *entry)
{
    const char *matcher = json_text(json_get(entry->group, "matcher"));
    const char *type = json_text(json_get(entry->handler, "type"));
    bool can_answer = !json_is_true(json_get(entry->handler, "async")) &&
                      !text_equal(type, "prompt") && !text_equal(type, "agent");
    return can_answer && (matches(matcher, protocol->shell_tool) ||
                          (protocol->other_tool && matches(matcher, protocol->other_tool)));
}

static bool file_holds(const char *path, const char *word)
{
    AUTO_ARENA struct arena scratch = {0};
    size_t length;
    const char *content = path ? file_read(&scratch, path, MAX_PROGRAM_BYTES, &length) : NULL;
    return content && memmem(content, length, word, strlen(word));
}

/* A variable at the start of a path stands for the home, the project or the plugin. */
static bool names_file_with(struct inquiry *inquiry, const struct hook_entry *entry,
                            const char *word, const char *wanted)
{
    struct arena *arena = inquiry->arena;
    const char *folders[] = {inquiry->settings->home, inquiry->settings->workspace.identity,
                             inquiry->settings->folder,
                             path_parent(arena, path_parent(arena, entry->path))};
    const char *rest = *word == '$' && strchr(word, '/') ? strchr(word, '/') + 1 : word;
    for (size_t i = 0; *rest != '/' && i < COUNT_OF(folders); i++)
        if (file_holds(path_join(arena, folders[i], rest), wanted))
            return true;
    return file_holds(find_program(inquiry, word), wanted);
}

/* Another's hook is never run to find out, since a project can name any program. */
static void check_other(struct inquiry *inquiry, const struct hook_entry *entry,
                        const char *rewriting)
{
    struct arena *arena = inquiry->arena;
    const char *command = json_text(json_get(entry->handler, "command"));
    struct strings words = split_words(arena, command ? command : "");
    JSON_EACH (argument, json_get(entry->handler, "args"))
        if (json_text(argument))
            strings_add(arena, &words, argument->text);
    bool rewrites = false;
    EACH (word, &words)
        rewrites = rewrites || strstr(*word, rewriting) ||
                   names_file_with(inquiry, entry, *word, rewriting);
    const char *name = command ? arena_format(arena, "the hook `%.80s`", command) : "a hook";
    if (rewrites)
        inquiry_object(inquiry,
                       "%s in %s rewrites commands too, and those can run on the host; remove it, "
                       "or confine the agent whole with `qodersbx agent %s`",
                       name, entry->path, inquiry->protocol->name);
    else
        strings_add_once(arena, &inquiry->status.doubts,
                         arena_format(arena,
                                      "%s in %s shows no sign of rewriting commands; if it does, "
                                      "those can run on the host",
                                      name, entry->path));
}

struct hook_status status_find(struct arena *arena, const struct protocol *protocol,
                               const struct settings *settings)
{
    struct inquiry inquiry = {.arena = arena,
                              .protocol = protocol,
                              .settings = settings,
                              .folder = protocol_settings_folder(arena, protocol)};
    struct error error;
    inquiry.user = inquiry_parse(&inquiry, protocol_settings_file(arena, protocol), &error);
    size_t agent = 0;
    while (agent + 1 < COUNT_OF(agents) && !text_equal(agents[agent].name, protocol->name))
        agent++;
    agents[agent].inquire(&inquiry);

    const struct hook_entry *ours = inquiry_find_ours(&inquiry);
    if (ours)
        check_ours(&inquiry, ours);
    else if (!inquiry.user.root && error.code != ENOENT)
        inquiry_object(&inquiry, "%s does not load %s (%s); mend the file", protocol->program,
                       inquiry.user.path, error.text);
    else
        inquiry_object(&inquiry, "there is no hook in %s; run `qodersbx hook %s --install`",
                       inquiry.user.path, protocol->name);
    EACH (entry, &inquiry.entries)
        if (ours && !inquiry_is_ours(&inquiry, entry->handler) && sees_commands(protocol, entry))
            check_other(&inquiry, entry, agents[agent].rewriting);
    return inquiry.status;
}

bool status_is_installed(struct arena *arena, const struct protocol *protocol)
{
    return file_holds(protocol_settings_file(arena, protocol),
                      arena_format(arena, " hook %s", protocol->name));
}
