#include "formats/screen.h"

#include "formats/base64.h"

#include <string.h>

/* To hold back less would stall a stream whenever a message happened to end as a key begins. */
enum { TELLING_BYTES = 4 };

static void add_pair(struct arena *arena, struct screen *screen, struct screen_pair pair)
{
    while (pair.telling < pair.length && pair.secret[pair.telling] == pair.cover[pair.telling])
        pair.telling++;
    pair.telling += TELLING_BYTES;
    PUSH(arena, &screen->pairs, pair);
}

void screen_add_key(struct arena *arena, struct screen *screen, const char *value,
                    const char *stand_in)
{
    size_t length = strlen(value);
    add_pair(arena, screen, (struct screen_pair){value, stand_in, length, 0});
    /* Base64 works on groups of three bytes, and what comes before decides where they begin. */
    for (size_t skipped = 0; skipped < 3; skipped++) {
        size_t whole = (length - skipped) / 3 * 3;
        add_pair(arena, screen,
                 (struct screen_pair){base64_encode(arena, value + skipped, whole),
                                      base64_encode(arena, stand_in + skipped, whole),
                                      whole / 3 * 4, 0});
        /* So few would match by chance. */
        screen->pairs.count -= whole < 6;
    }
}

void screen_cover(const struct screen *screen, char *bytes, size_t length)
{
    EACH (pair, &screen->pairs)
        for (char *at = bytes;
             length && (at = memmem(at, (size_t)(bytes + length - at), pair->secret, pair->length));
             at += pair->length)
            memcpy(at, pair->cover, pair->length);
}

static void forget_what_is_far(struct screen *screen)
{
    size_t longest = 0;
    EACH (pair, &screen->pairs)
        longest = LARGER(longest, pair->length);
    size_t far = screen->sent - SMALLER(screen->sent, longest);
    buffer_consume(&screen->window, far);
    screen->sent -= far;
}

void screen_put(struct screen *screen, const char *bytes, size_t length)
{
    forget_what_is_far(screen);
    buffer_add(&screen->window, bytes, length);
}

/* How many of the last bytes may be the start of a secret. */
static size_t doubtful_length(const struct screen *screen)
{
    const struct buffer *window = &screen->window;
    size_t most = 0;
    EACH (pair, &screen->pairs)
        for (size_t length = SMALLER(pair->length - 1, window->length);
             length >= pair->telling && length > most; length--)
            if (window->bytes[window->length - length] == *pair->secret &&
                !memcmp(window->bytes + window->length - length, pair->secret, length))
                most = length;
    return most;
}

const char *screen_take(struct screen *screen, bool is_last, size_t *length)
{
    struct buffer *window = &screen->window;
    size_t start = screen->sent;
    screen_cover(screen, window->bytes, window->length);
    screen->sent = LARGER(start, window->length - (is_last ? 0 : doubtful_length(screen)));
    *length = screen->sent - start;
    const char *bytes = buffer_text(window) + start;
    if (is_last)
        window->length = screen->sent = 0; /* the bytes stay where they are */
    return bytes;
}
