/* Takes keys out of bytes that stream by, and puts texts of the same length in their place. Pure.
 */
#pragma once

#include "base/buffer.h"

struct screen_pair {
    const char *secret;
    const char *cover;
    size_t length;
    size_t telling; /* the shortest start of the secret that is held back until more comes */
};

struct screen {
    VECTOR(struct screen_pair) pairs;
    struct buffer window; /* the last bytes that went out, then those that are yet to */
    size_t sent;
};

/* Covers the value as it is, and inside any base64 text. The two are of one length. */
void screen_add_key(struct arena *arena, struct screen *screen, const char *value,
                    const char *stand_in);
/* For a whole text, in place. */
void screen_cover(const struct screen *screen, char *bytes, size_t length);
void screen_put(struct screen *screen, const char *bytes, size_t length);
/* The next bytes that may go out, which last until the next call. With `is_last`, all that are
 * left; another stream may then follow. */
const char *screen_take(struct screen *screen, bool is_last, size_t *length);
