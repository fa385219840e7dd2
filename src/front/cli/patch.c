#include "front/cli/patch.h"

#include "base/line.h"
#include "formats/line_diff.h"
#include "workspace/content.h"

#include <stdio.h>
#include <string.h>

enum { CONTEXT = 3, MAX_TEXT = 16 * 1024 * 1024 };

struct patch_printer {
    const struct patch_source *source;
    FILE *out;
    bool terminal; /* a file's control characters must not reach it */
    bool colour;
    struct patch_totals *totals; /* if only numbers are printed */
};

struct patch_totals {
    size_t files, added, removed;
};

/* One side of a file's patch. */
struct side {
    const struct item *item; /* NULL if there is no such file */
    struct buffer text;
};

static void side_free(struct side *side)
{
    buffer_free(&side->text);
}

#define AUTO_SIDE __attribute__((cleanup(side_free)))

/* In C's quotes, unless it is plain. */
static const char *quote(struct arena *arena, const char *prefix, const char *path)
{
    AUTO_BUFFER struct buffer quoted = {0};
    bool plain = true;
    for (const unsigned char *at = (const unsigned char *)path; *at; at++) {
        bool escaped = *at < ' ' || *at > '~' || *at == '"' || *at == '\\';
        if (escaped)
            buffer_format(&quoted, "\\%03o", *at);
        else
            buffer_add_char(&quoted, (char)*at);
        plain &= !escaped && *at != ' ';
    }
    const char *mark = plain ? "" : "\"";
    return arena_format(arena, "%s%s%s%s", mark, prefix, buffer_text(&quoted), mark);
}

static void print_safely(const struct patch_printer *printer, const struct text_line *line,
                         size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    char *rest = arena_copy_bytes(&arena, line->bytes, length);
    while (rest) {
        fputs(line_printable(&arena, strsep(&rest, "\t")), printer->out);
        if (rest)
            fputc('\t', printer->out);
    }
}

static void print_line(const struct patch_printer *printer, char sign, const struct text_line *line)
{
    bool ended = line->bytes[line->length - 1] == '\n';
    bool colour = printer->colour && sign != ' ';
    if (colour)
        fputs(sign == '-' ? "\033[31m" : "\033[32m", printer->out);
    fputc(sign, printer->out);
    if (printer->terminal)
        print_safely(printer, line, line->length - ended);
    else
        fwrite(line->bytes, 1, line->length - ended, printer->out);
    fputs(colour ? "\033[0m\n" : "\n", printer->out);
    if (!ended)
        fputs("\\ No newline at end of file\n", printer->out);
}

static size_t skip_changed(const struct text_lines *lines, size_t at)
{
    while (at < lines->count && lines->items[at].changed)
        at++;
    return at;
}

/* How many unchanged lines both texts have from these places on. */
static size_t count_common(const struct text_lines *old, size_t x, const struct text_lines *new,
                           size_t y)
{
    size_t common = 0;
    while (x + common < old->count && !old->items[x + common].changed && y + common < new->count &&
           !new->items[y + common].changed)
        common++;
    return common;
}

static void print_hunks(const struct patch_printer *printer, const struct text_lines *old,
                        const struct text_lines *new)
{
    size_t gap = count_common(old, 0, new, 0);
    for (size_t x = gap, y = gap; x < old->count || y < new->count; x += gap, y += gap) {
        size_t i = x - SMALLER(gap, (size_t)CONTEXT);
        size_t j = y - SMALLER(gap, (size_t)CONTEXT);
        gap = 0;
        do { /* changes whose contexts would touch share a hunk */
            x = skip_changed(old, x + gap);
            y = skip_changed(new, y + gap);
            gap = count_common(old, x, new, y);
        } while (gap <= 2 * (size_t)CONTEXT && (x + gap < old->count || y + gap < new->count));
        size_t old_end = x + SMALLER(gap, (size_t)CONTEXT);
        size_t new_end = y + SMALLER(gap, (size_t)CONTEXT);
        fprintf(printer->out, "%s@@ -%zu,%zu +%zu,%zu @@%s\n", printer->colour ? "\033[36m" : "",
                i + (old_end > i), old_end - i, j + (new_end > j), new_end - j,
                printer->colour ? "\033[0m" : "");
        while (i < old_end || j < new_end) {
            if (i < old_end && old->items[i].changed) {
                print_line(printer, '-', &old->items[i++]);
            } else if (new->items[j].changed) {
                print_line(printer, '+', &new->items[j++]);
            } else {
                print_line(printer, ' ', &old->items[i++]);
                j++;
            }
        }
    }
}

static unsigned git_mode(const struct item *item)
{
    return S_ISLNK(item->mode) ? 0120000 : item->mode & S_IXUSR ? 0100755 : 0100644;
}

static bool same_text(const struct side *old, const struct side *new)
{
    return old->text.length ==
           new->text.length &&memcmp(buffer_text(&old->text), buffer_text(&new->text),
                                     old->text.length) == 0;
}

static void print_file(const struct patch_printer *printer, const char *path,
                       const struct side *old, const struct side *new)
{
    AUTO_ARENA struct arena arena = {0};
    const char *a = quote(&arena, "a/", path);
    const char *b = quote(&arena, "b/", path);
    fprintf(printer->out, "%sdiff --git %s %s\n", printer->colour ? "\033[1m" : "", a, b);
    /* Without the name of the empty blob, patch(1) would not delete an empty file. */
    if (!new->item)
        fprintf(printer->out, "deleted file mode %o\n%s", git_mode(old->item),
                old->text.length ? "" : "index e69de29..0000000\n");
    else if (!old->item)
        fprintf(printer->out, "new file mode %o\n", git_mode(new->item));
    else if (git_mode(old->item) != git_mode(new->item))
        fprintf(printer->out, "old mode %o\nnew mode %o\n", git_mode(old->item),
                git_mode(new->item));
    if (!same_text(old, new))
        fprintf(printer->out, "--- %s\n+++ %s\n", old->item ? a : "/dev/null",
                new->item ? b : "/dev/null");
    if (printer->colour)
        fputs("\033[0m", printer->out);
    struct text_lines old_lines =
        line_diff_split(&arena, buffer_text(&old->text), old->text.length);
    struct text_lines new_lines =
        line_diff_split(&arena, buffer_text(&new->text), new->text.length);
    line_diff_compare(&old_lines, &new_lines);
    print_hunks(printer, &old_lines, &new_lines);
}

static size_t count_changed(const struct text_lines *lines)
{
    size_t count = 0;
    EACH (line, lines)
        count += line->changed;
    return count;
}

static void print_numbers(const struct patch_printer *printer, const struct difference *difference,
                          const struct side *old, const struct side *new)
{
    AUTO_ARENA struct arena arena = {0};
    struct text_lines before = line_diff_split(&arena, buffer_text(&old->text), old->text.length);
    struct text_lines after = line_diff_split(&arena, buffer_text(&new->text), new->text.length);
    line_diff_compare(&before, &after);
    printer->totals->added += count_changed(&after);
    printer->totals->removed += count_changed(&before);
    fprintf(printer->out, "%-8s %7s %7s  %s\n", compare_word(difference),
            arena_format(&arena, "+%zu", count_changed(&after)),
            arena_format(&arena, "-%zu", count_changed(&before)),
            line_printable(&arena, compare_item(difference)->path));
}

static bool print_comment(const struct patch_printer *printer, const struct difference *difference,
                          const char *why)
{
    AUTO_ARENA struct arena arena = {0};
    const char *name = listing_name(compare_item(difference));
    if (printer->totals)
        fprintf(printer->out, "%-24s  %s (%s)\n", compare_word(difference),
                line_printable(&arena, name), why);
    else
        fprintf(printer->out, "# %s: %s (%s)\n", compare_word(difference), quote(&arena, "", name),
                why);
    return true;
}

static const struct item *patchable(const struct item *item)
{
    return item && (S_ISREG(item->mode) || S_ISLNK(item->mode)) ? item : NULL;
}

static bool read_side(const struct patch_printer *printer, struct side *side, bool is_saved)
{
    const struct patch_source *source = printer->source;
    if (side->item && side->item->target)
        buffer_add_text(&side->text, side->item->target);
    return !side->item || side->item->target ||
           source->read(source->context, side->item, is_saved, &side->text);
}

static bool is_binary(const struct side *side)
{
    return memchr(buffer_text(&side->text), 0, side->text.length) != NULL;
}

static bool print_difference(const struct patch_printer *printer,
                             const struct difference *difference, struct error *error)
{
    const struct item *item = compare_item(difference);
    AUTO_SIDE struct side old = {.item = patchable(difference->saved)};
    AUTO_SIDE struct side new = {.item = patchable(difference->present)};
    if (difference->exception == EXCEPT_LOST)
        return print_comment(printer, difference, "not in the checkpoint");
    if (item->secret)
        return print_comment(printer, difference, "hidden");
    if (listing_in_vcs(item->path))
        return print_comment(printer, difference, "version control");
    if (!old.item && !new.item)
        return print_comment(printer, difference, S_ISDIR(item->mode) ? "folder" : "special file");
    if ((old.item && old.item->size > MAX_TEXT) || (new.item &&new.item->size > MAX_TEXT))
        return print_comment(printer, difference, "too large to show");
    if (!read_side(printer, &old, true))
        return printer->source->may_lack
                   ? print_comment(printer, difference, "what it was is not kept")
                   : error_set(error, "the checkpoint's copy of %s is damaged", item->path);
    if (!read_side(printer, &new, false))
        return print_comment(printer, difference, "cannot be read");

    bool in_place = old.item && new.item &&S_ISREG(old.item->mode) && S_ISREG(new.item->mode);
    if (in_place && same_text(&old, &new)) {
        if (git_mode(old.item) == git_mode(new.item))
            return print_comment(printer, difference,
                                 old.item->mode == new.item->mode ? "attributes" : "mode");
    } else if (is_binary(&old) || is_binary(&new)) {
        return print_comment(printer, difference, "binary");
    }
    if (printer->totals) {
        print_numbers(printer, difference, &old, &new);
        return true;
    }
    const struct side none = {0};
    if (old.item)
        print_file(printer, item->path, &old, in_place ? &new : &none);
    if (new.item && !in_place)
        print_file(printer, item->path, &none, &new);
    return true;
}

static bool read_checkpoint(void *work, const struct item *item, bool is_saved,
                            struct buffer *bytes)
{
    return content_read(work, item, is_saved, MAX_TEXT, bytes);
}

struct patch_source patch_source_of(struct checkpoint_work *work)
{
    return (struct patch_source){work, read_checkpoint, false};
}

bool patch_print(const struct patch_source *source, const struct differences *differences,
                 FILE *out, struct error *error)
{
    const struct patch_printer printer = {source, out, isatty(fileno(out)),
                                          line_uses_colour(fileno(out)), NULL};
    /* Deletions first: they may empty a folder whose place a file takes. */
    for (int deletions = 1; deletions >= 0; deletions--)
        EACH (each, differences)
            if ((each->present == NULL) == deletions && compare_is_shown(differences, each) &&
                !print_difference(&printer, each, error))
                return false;
    return true;
}

bool patch_print_stat(const struct patch_source *source, const struct differences *differences,
                      struct error *error)
{
    struct patch_totals totals = {0};
    const struct patch_printer printer = {.source = source, .out = stdout, .totals = &totals};
    EACH (each, differences) {
        if (!compare_is_shown(differences, each))
            continue;
        totals.files++;
        if (!print_difference(&printer, each, error))
            return false;
    }
    printf("%zu file%s changed, %zu line%s added, %zu removed\n", totals.files,
           totals.files == 1 ? "" : "s", totals.added, totals.added == 1 ? "" : "s",
           totals.removed);
    return true;
}
