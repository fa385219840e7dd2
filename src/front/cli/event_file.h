/* --events: one JSON object a line. Any number of calls may share a file. */
#pragma once

#include "base/event.h"
#include "policy/settings/settings.h"

#include <stdatomic.h>

struct event_file {
    const struct settings *settings;
    int fd;       /* -1 if the settings name no file */
    bool is_pipe; /* or a socket */
    atomic_bool has_failed;
};

bool event_file_open(struct event_file *file, const struct settings *settings, struct error *error);
/* Changes the settings so that they lead other processes to this file, for as long as this one has
 * it open. They could not use a descriptor's number. */
bool event_file_share(struct arena *arena, const struct event_file *file, struct settings *settings,
                      struct error *error);
void event_file_write(struct event_file *file, const struct event *event);
