/* What hook_status.c shares with the files that know how each agent picks its hooks. */
#pragma once

#include "formats/json.h"
#include "front/agents/hook_status.h"
#include "policy/settings/command_rule.h"

/* One of an agent's settings files. */
struct agent_file {
    const char *path;
    const struct json *root; /* NULL if it is missing, or the agent passes over it */
};

struct agent_files {
    VECTOR(struct agent_file); /* the weakest first */
};

/* A hook that the agent runs before a tool. */
struct hook_entry {
    const char *path;
    const struct json *group; /* holds the matcher */
    const struct json *handler;
};

/* One of an agent's own rules for commands. Of those that match, the weightiest decides. */
struct agent_rule {
    const char *pattern; /* of a command line, with * for any text */
    enum rule_action action;
    double weight;
    const char *path;
};

struct hook_check {
    struct arena *arena;
    const struct hook_protocol *protocol;
    const struct settings *settings;
    const char *folder; /* of the user's settings */
    struct agent_file user;
    VECTOR(struct hook_entry) entries;
    struct hook_status status;
    VECTOR(struct agent_rule) rules;
};

/* The error says why the user's file has no `root`. */
struct hook_check hook_check_start(struct arena *arena, const struct hook_protocol *protocol,
                                   const struct settings *settings, struct error *error);

/* Each adds the entries, and the reasons that are the agent's own. */
void claude_check_hooks(struct hook_check *check);
void codex_check_hooks(struct hook_check *check);
void gemini_check_hooks(struct hook_check *check);
void qoder_check_hooks(struct hook_check *check);

/* Each adds the rules. */
void claude_read_rules(struct hook_check *check);
void codex_read_rules(struct hook_check *check);
void gemini_read_rules(struct hook_check *check);
void qoder_read_rules(struct hook_check *check);
void codex_carry_trust(struct hook_check *check, struct settings *settings);
void gemini_carry_trust(struct hook_check *check, struct settings *settings);

/* Adds a reason why the hook is not in force. */
void hook_check_fail(struct hook_check *check, const char *format, ...) PRINTF_LIKE(2, 3);
/* Reads the file as the agent does. `root` stays NULL on an error, whose code may be ENOENT. */
struct agent_file hook_check_parse(struct hook_check *check, const char *path, struct error *error);
struct agent_file hook_check_read(struct hook_check *check, const char *folder, const char *name);
/* Adds the file of that relative name in the workspace, and then the one in the current folder. */
void hook_check_read_project(struct hook_check *check, struct agent_files *files, const char *name);
/* Adds those that match `pattern` in the folder. */
void hook_check_read_all(struct hook_check *check, struct agent_files *files, const char *folder,
                         const char *pattern);
/* The value of a dotted key in one file, or NULL. */
const struct json *hook_check_get(struct hook_check *check, const struct agent_file *file,
                                  const char *key);
/* The path of the strongest file that sets the key, if it sets it to `truth`; else NULL. */
const char *hook_check_who_sets(struct hook_check *check, const struct agent_files *files,
                                const char *key, bool truth);
void hook_check_add_hooks(struct hook_check *check, const struct agent_file *file);
/* Those of the plugins that `list`, in the user's folder, names and `files` enable. */
void hook_check_add_plugins(struct hook_check *check, const struct agent_files *files,
                            const char *list);
bool hook_check_is_ours(struct hook_check *check, const struct json *handler);
/* Whether it is in the administrator's settings. */
bool hook_check_is_managed(const struct hook_entry *entry);
/* The entry that is ours, or NULL: a managed one, or else the first. */
const struct hook_entry *hook_check_find_ours(struct hook_check *check);
