#include "base/spelling.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_WORD = 48 }; /* the rest of a longer word is not compared */

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, changes and swaps between the two, whatever their letter case. */
static size_t spelling_distance(const char *a, const char *b)
{
    size_t rows = strnlen(a, LONGEST_WORD);
    size_t columns = strnlen(b, LONGEST_WORD);
    uint8_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            if (!i || !j) {
                cost[i][j] = (uint8_t)(i + j);
                continue;
            }
            int best = SMALLER(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = SMALLER(best, cost[i - 1][j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1]))
                best = SMALLER(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

const char *spelling_nearest(const char *word, const struct strings *known)
{
    const char *nearest = NULL;
    size_t least = SIZE_MAX;
    EACH (candidate, known) {
        size_t distance = spelling_distance(word, *candidate);
        if (distance < least) {
            least = distance;
            nearest = *candidate;
        }
    }
    return nearest;
}

const char *spelling_guess(const char *word, const struct strings *known)
{
    const char *nearest = spelling_nearest(word, known);
    return nearest && spelling_distance(word, nearest) <= (strlen(word) + 2) / 5 ? nearest : NULL;
}
