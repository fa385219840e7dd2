#include "formats/line_diff.h"

#include "base/checksum.h"

#include <stdlib.h>
#include <string.h>

/* A search from both ends gives up after this many edits, and splits where it has got furthest. */
enum { MAX_EDITS = 512, UNREACHED = -1 };

struct line_diff_span {
    struct text_line *old;
    struct text_line *new;
    ptrdiff_t old_count;
    ptrdiff_t new_count;
};

struct line_diff_point {
    ptrdiff_t x; /* lines of the old text */
    ptrdiff_t y;
};

struct text_lines line_diff_split(struct arena *arena, const char *bytes, size_t length)
{
    const char *end = bytes + length;
    size_t most = 1;
    for (const char *at = bytes; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        most++;
    struct text_lines lines = {.items = arena_alloc(arena, most * sizeof *lines.items)};
    while (bytes < end) {
        const char *feed = memchr(bytes, '\n', (size_t)(end - bytes));
        size_t size = (size_t)((feed ? feed + 1 : end) - bytes);
        lines.items[lines.count++] =
            (struct text_line){.bytes = bytes, .length = size, .sum = checksum_add(0, bytes, size)};
        bytes += size;
    }
    return lines;
}

static bool same(const struct text_line *a, const struct text_line *b)
{
    return a->sum == b->sum && a->length == b->length && memcmp(a->bytes, b->bytes, a->length) == 0;
}

/* `furthest[k]` is how far along the old text the diagonal k = x - y has been followed, from the
 * start or, `backwards`, from the end. Takes it one edit further. */
static ptrdiff_t advance(const struct line_diff_span *span, ptrdiff_t *furthest, ptrdiff_t k,
                         bool backwards)
{
    ptrdiff_t x = furthest[k];
    if (furthest[k - 1] != UNREACHED && furthest[k - 1] < span->old_count)
        x = LARGER(x, furthest[k - 1] + 1);
    if (furthest[k + 1] != UNREACHED && furthest[k + 1] - k <= span->new_count)
        x = LARGER(x, furthest[k + 1]);
    while (x != UNREACHED && x < span->old_count && x - k < span->new_count &&
           same(&span->old[backwards ? span->old_count - 1 - x : x],
                &span->new[backwards ? span->new_count - 1 - (x - k) : x - k]))
        x++;
    return furthest[k] = x;
}

/* A point, neither the start nor the end, that a shortest way through the span passes. The span's
 * first lines differ, and so do its last. */
static __attribute__((noinline)) struct line_diff_point
find_middle(const struct line_diff_span *span)
{
    ptrdiff_t storage[2][2 * MAX_EDITS + 3];
    memset(storage, 0xff, sizeof storage); /* UNREACHED */
    ptrdiff_t *ahead = storage[0] + MAX_EDITS + 1;
    ptrdiff_t *behind = storage[1] + MAX_EDITS + 1;
    ahead[0] = behind[0] = 0;
    ptrdiff_t shift = span->old_count - span->new_count;
    struct line_diff_point best = {0, 0};
    for (ptrdiff_t edits = 1; edits <= MAX_EDITS; edits++)
        for (int backwards = 0; backwards < 2; backwards++)
            for (ptrdiff_t k = -edits; k <= edits; k += 2) {
                ptrdiff_t x = advance(span, backwards ? behind : ahead, k, backwards);
                if (x == UNREACHED)
                    continue;
                ptrdiff_t other =
                    labs(shift - k) > edits ? UNREACHED : (backwards ? ahead : behind)[shift - k];
                if (other != UNREACHED && x + other >= span->old_count)
                    return backwards ? (struct line_diff_point){span->old_count - x,
                                                                span->new_count - x + k}
                                     : (struct line_diff_point){x, x - k};
                if (!backwards && 2 * x - k > best.x + best.y)
                    best = (struct line_diff_point){x, x - k};
            }
    return best;
}

static void compare_span(struct line_diff_span span)
{
    for (;;) {
        while (span.old_count && span.new_count && same(span.old, span.new))
            span = (struct line_diff_span){span.old + 1, span.new + 1, span.old_count - 1,
                                           span.new_count - 1};
        while (span.old_count && span.new_count &&
               same(&span.old[span.old_count - 1], &span.new[span.new_count - 1])) {
            span.old_count--;
            span.new_count--;
        }
        if (!span.old_count || !span.new_count)
            break;
        struct line_diff_point middle = find_middle(&span);
        compare_span((struct line_diff_span){span.old, span.new, middle.x, middle.y});
        span = (struct line_diff_span){span.old + middle.x, span.new + middle.y,
                                       span.old_count - middle.x, span.new_count - middle.y};
    }
    for (ptrdiff_t i = 0; i < span.old_count; i++)
        span.old[i].changed = true;
    for (ptrdiff_t i = 0; i < span.new_count; i++)
        span.new[i].changed = true;
}

void line_diff_compare(const struct text_lines *old, const struct text_lines *new)
{
    size_t new_count = new->count;
    compare_span((struct line_diff_span){old->items, new->items, (ptrdiff_t)old->count,
                                         (ptrdiff_t)new_count});
}
