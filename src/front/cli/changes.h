/* What the subcommands checkpoint, diff and undo share. */
#pragma once

#include "formats/json.h"
#include "front/cli/options.h"
#include "workspace/compare.h"

/* options_read(), with paths among the options. It works in a folder that has been deleted. */
bool changes_read_options(struct arena *arena, char **arguments, const struct own_option *own,
                          struct invocation *invocation, struct error *error);
/* The plan that says what a command could harm. */
bool changes_plan(struct arena *arena, const struct settings *settings, struct plan *plan,
                  struct error *error);
/* checkpoint_work_open() with that plan. One who only reads is warned of an unfinished undo. */
struct checkpoint_work *changes_open(struct arena *arena, const struct settings *settings,
                                     enum store_access access, struct error *error);
/* A path that the user gave; NULL if it lies elsewhere. */
const char *changes_below_workspace(struct arena *arena, const struct settings *settings,
                                    const char *word);
/* Compares the workspace, or the paths that the user gave, with checkpoint `id` or the default. */
bool changes_find(struct arena *arena, struct checkpoint_work *work, const struct strings *words,
                  const char *id, struct comparison *comparison, struct error *error);

/* What --session[=ID] has said. */
struct session_choice {
    bool is_given;
    const char *id;
};

#define SESSION_OPTION(choice)                                                      \
    {                                                                               \
        .name = "--session", .present = &(choice)->is_given, .value = &(choice)->id \
    }

/* Sets `*checkpoint`, which another option must not have set, to the session's first. */
bool changes_choose_session(struct arena *arena, const struct checkpoint_work *work,
                            const struct session_choice *choice, const char **checkpoint,
                            struct error *error);
/* "checkpoint 3 (manual, 5 minutes ago)" */
const char *changes_title(struct arena *arena, const struct manifest *checkpoint);
const char *changes_age(struct arena *arena, uint64_t moment);
struct json *changes_json(struct arena *arena, const struct differences *differences);
/* One line of a list: the word, then the path. */
void changes_print(const char *word, const struct difference *difference);
