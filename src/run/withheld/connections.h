/* Says why a command that went past the proxy reached no host, or none of the host's ports. */
#pragma once

#include "formats/complaint.h"
#include "policy/plan/plan.h"

struct connections {
    const struct plan *plan;
    const char *command_line;
    struct ports *listeners; /* the host's, once they are needed; the owner frees them */
    uint64_t listed_ms;
};

/* Both texts come from the sandbox. */
void connections_explain_name(const struct connections *connections, const char *name);
void connections_explain_port(struct connections *connections, const char *number);
void connections_explain_complaint(struct connections *connections,
                                   const struct complaint *complaint);
