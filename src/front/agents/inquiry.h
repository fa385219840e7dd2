/* What status.c shares with the files that know how each agent picks its hooks. */
#pragma once

#include "formats/json.h"
#include "front/agents/status.h"

/* One of an agent's settings files. */
struct agent_file {
    const char *path;
    const struct json *root; /* NULL if it is missing, or the agent passes over it */
};

struct agent_files {
    struct agent_file *items; /* the weakest first */
    size_t count;
    size_t capacity;
};

/* A hook that the agent runs before a tool. */
struct hook_entry {
    const char *path;
    const struct json *group; /* holds the matcher */
    const struct json *handler;
};

struct inquiry {
    struct arena *arena;
    const struct protocol *protocol;
    const struct settings *settings;
    const char *folder; /* of the user's settings */
    struct agent_file user;
    VECTOR(struct hook_entry) entries;
    struct hook_status status;
};

/* Each adds the entries, and the reasons that are the agent's own. */
void claude_inquire(struct inquiry *inquiry);
void codex_inquire(struct inquiry *inquiry);
void gemini_inquire(struct inquiry *inquiry);
void qoder_inquire(struct inquiry *inquiry);

void inquiry_object(struct inquiry *inquiry, const char *format, ...) PRINTF_LIKE(2, 3);
/* Reads the file as the agent does. `root` stays NULL on an error, whose code may be ENOENT. */
struct agent_file inquiry_parse(struct inquiry *inquiry, const char *path, struct error *error);
struct agent_file inquiry_read(struct inquiry *inquiry, const char *folder, const char *name);
/* Adds the file of that relative name in the workspace, and then the one in the current folder. */
void inquiry_read_project(struct inquiry *inquiry, struct agent_files *files, const char *name);
/* Adds those that match `pattern` in the folder. */
void inquiry_read_all(struct inquiry *inquiry, struct agent_files *files, const char *folder,
                      const char *pattern);
/* The value of a dotted key in one file, or NULL. */
const struct json *inquiry_get(struct inquiry *inquiry, const struct agent_file *file,
                               const char *key);
/* The path of the strongest file that sets the key, if it sets it to `truth`; else NULL. */
const char *inquiry_who_sets(struct inquiry *inquiry, const struct agent_files *files,
                             const char *key, bool truth);
void inquiry_add_hooks(struct inquiry *inquiry, const struct agent_file *file);
/* Those of the plugins that `list`, in the user's folder, names and `files` enable. */
void inquiry_add_plugins(struct inquiry *inquiry, const struct agent_files *files,
                         const char *list);
bool inquiry_is_ours(struct inquiry *inquiry, const struct json *handler);
/* The first entry that is ours, or NULL. */
const struct hook_entry *inquiry_find_ours(struct inquiry *inquiry);
