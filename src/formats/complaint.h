/* Reads an error message of some program: what failed, and on what. The text is the command's, so
 * the result is only a hint. */
#pragma once

#include "base/text.h"

enum { COMPLAINT_LINE_SIZE = 2048 }; /* no more of a line is of use */

enum complaint_kind {
    COMPLAINT_NONE,
    /* The subjects are paths, the likeliest first. */
    COMPLAINT_MISSING,
    COMPLAINT_READ_ONLY,
    COMPLAINT_FORBIDDEN,
    COMPLAINT_BUSY,
    COMPLAINT_NO_PROGRAM,    /* a name without a slash */
    COMPLAINT_NO_CONNECTION, /* the address and then the port, as far as the line has them */
    COMPLAINT_NO_VARIABLE,   /* each word that may be one */
    COMPLAINT_OF_TOOL,       /* one that config/user-setup.txt lists; it has no subjects */
    /* From here on, the subjects are what stands in quotes. */
    COMPLAINT_CROSSES_MOUNTS,
    COMPLAINT_LOST_ACL,
    COMPLAINT_NO_LOGIN, /* these three are git's */
    COMPLAINT_NO_SIGNER,
    COMPLAINT_NO_REPOSITORY,
};

struct complaint {
    enum complaint_kind kind;
    struct strings subjects;
    bool writes;
    bool removes;
    bool changes_folder; /* as a removal or a rename does */
};

/* Cheap for a line that is none. */
struct complaint complaint_read(struct arena *arena, const char *line);
/* The words of a text, cut at all that can be no part of a name, a number or an IPv4 address. */
struct strings complaint_words(struct arena *arena, const char *text);
