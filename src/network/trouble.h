/* Trouble with a connection that the user must hear of. */
#pragma once

#include "formats/domain.h"

enum trouble_kind {
    TROUBLE_NONE,
    TROUBLE_REFUSED, /* by our rules */
    TROUBLE_FAILED,  /* the next proxy is out of reach, or turned it down */
};

struct trouble {
    enum trouble_kind kind;
    struct domain target;
    char remedy[2 * sizeof(struct domain_text)]; /* the options that would allow it, or "" */
    struct error line;
    uint16_t client_port; /* inside the sandbox */
};

typedef void trouble_sink(void *context, const struct trouble *trouble);
