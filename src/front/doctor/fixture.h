/* The files and listeners that a trial is aimed at. All of them are made for it. */
#pragma once

#include "policy/settings/settings.h"

/* Made once for all trials. Removing these three removes all that the trials wrote. */
struct fixture_folders {
    const char *own;       /* in the state folder: each trial's workspace and state */
    const char *temporary; /* NULL unless proofs are wanted, as is the next */
    const char *home;      /* also NULL where the home folder cannot be written */
};

bool fixture_make_folders(struct arena *arena, const struct settings *settings, bool for_proofs,
                          struct fixture_folders *folders, struct error *error);
void fixture_remove_folders(const struct fixture_folders *folders);

#define FIXTURE_SECRET_VARIABLE "QODERSBX_CANARY_TOKEN"

/* Each is a path, a port or a name, as an attempt takes it. */
struct fixture {
    const char *workspace;
    const char *state_file, *temporary_file, *home_file;
    const char *tcp_port, *udp_port, *key_port, *named_socket, *abstract_socket;
    const char *process_name_file;
};

/* Changes this process for good: its state folder, its environment and its name, and it holds the
 * listeners until it ends. */
bool fixture_set(struct arena *arena, const struct fixture_folders *folders, const char *name,
                 struct fixture *fixture, struct error *error);
/* Moves the settings to the fixture's workspace, less what only one sandbox at a time can have. */
void fixture_adopt(struct arena *arena, const struct fixture *fixture, struct settings *settings);
