/* One requirement of one file, while it is held against a run. Private to this folder. */
#pragma once

#include "policy/managed/bounds.h"
#include "policy/managed/managed.h"

struct bound {
    struct arena *arena;
    const struct settings *settings;
    const struct plan *plan; /* or NULL */
    const struct managed_file *file;
    enum requirement_id id;
    const struct value *value; /* which is set */
    struct error *error;
};

/* The format says what was asked for, and `origin`, which may be NULL, by whom. Returns false. */
bool bound_refuse(const struct bound *bound, const char *origin, const char *format, ...)
    PRINTF_LIKE(3, 4);

static inline bool bound_is_by_name(const char *origin)
{
    return !origin || !text_starts_with(origin, "preset ");
}

/* As bounds_admit(). NULL if all is well; else "require.KEY in FILE". */
const char *bound_find_breach(struct arena *arena, const struct settings *settings,
                              const struct plan *plan, struct error *error);

/* bounds_paths.c */
/* Whether a real path lies in one of a requirement's paths. */
bool bound_lists_path(struct arena *arena, const struct value *paths, const char *real);
bool bound_workspaces(const struct bound *bound);
bool bound_paths(const struct bound *bound);
bool bound_unhide(const struct bound *bound);
bool bound_deny_paths(const struct bound *bound);
bool bound_devices(const struct bound *bound);
bool bound_gpus(const struct bound *bound);
bool bound_vcs(const struct bound *bound);

/* bounds_network.c */
bool bound_network(const struct bound *bound);
bool bound_domains(const struct bound *bound);
bool bound_deny_domains(const struct bound *bound);
bool bound_host_ports(const struct bound *bound);
bool bound_publish(const struct bound *bound);
