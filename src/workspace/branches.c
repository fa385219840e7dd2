/* What undo does to the references of one git folder, and to their logs. */
#include "base/path.h"
#include "formats/gitrefs.h"
#include "workspace/content.h"
#include "workspace/history.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define INDEX_SIGNATURE "\377tOc"

enum { MAX_FILE = 1024 * 1024 * 1024, SHA1_DIGITS = 40, SHA256_DIGITS = 64 };
enum { INDEX_COUNT_AT = 1028, INDEX_NAMES_AT = 1032 }; /* in a pack's index of version 2 */

enum moment { SAVED, PRESENT, AFTERWARDS };

struct git_folder {
    struct checkpoint_work *work;
    struct comparison *comparison;
    struct arena *arena;
    const char *path;
    bool lost_objects; /* then what is new may name one that exists nowhere */
    VECTOR(struct buffer) indexes;
};

static const char *path_of(const struct git_folder *git, const char *name)
{
    return path_join(git->arena, git->path, name);
}

/* The difference at `name`, if undo is to act on it. */
static struct difference *due(const struct git_folder *git, const char *name)
{
    struct difference *difference = compare_find(git->comparison, path_of(git, name));
    return difference && !difference->exception ? difference : NULL;
}

static const struct listing *listing_at(const struct git_folder *git, enum moment moment)
{
    return moment == SAVED ? &git->comparison->checkpoint.listing
                           : &git->comparison->inventory.listing;
}

static enum moment side_of(const struct git_folder *git, const char *name, enum moment moment)
{
    return moment != AFTERWARDS ? moment : due(git, name) ? SAVED : PRESENT;
}

static const struct item *item_at(const struct git_folder *git, const char *name,
                                  enum moment moment)
{
    return listing_find(listing_at(git, side_of(git, name, moment)), path_of(git, name));
}

static const char *text_at(const struct git_folder *git, const char *name, enum moment moment)
{
    AUTO_BUFFER struct buffer bytes = {0};
    bool is_saved = side_of(git, name, moment) == SAVED;
    if (!content_read(git->work, item_at(git, name, moment), is_saved, MAX_FILE, &bytes))
        return NULL;
    return buffer_copy(git->arena, &bytes);
}

/* The files under a folder, by their paths in the git folder. */
static struct strings names_under(const struct git_folder *git, const char *name,
                                  enum moment moment)
{
    const struct listing *listing = listing_at(git, moment);
    const char *folder = path_of(git, name);
    size_t skipped = strlen(folder) - strlen(name);
    struct strings names = {0};
    for (size_t i = listing_seek(listing, folder);
         i < listing->count && path_within(listing->items[i]->path, folder); i++)
        if (S_ISREG(listing->items[i]->mode))
            strings_add(git->arena, &names, listing->items[i]->path + skipped);
    return names;
}

static void keep(const struct git_folder *git, const char *name)
{
    struct difference *difference = due(git, name);
    if (difference)
        compare_except(git->comparison, difference, EXCEPT_HISTORY, compare_item(difference));
}

/* Gives `name` this text, in place of what undo would make of it. */
static void rewrite(const struct git_folder *git, const char *name, const char *text)
{
    const struct item *present = item_at(git, name, PRESENT);
    const struct item *model = item_at(git, name, AFTERWARDS);
    model = model ? model : present ? present : item_at(git, "HEAD", AFTERWARDS);
    if (!model || !S_ISREG(model->mode) || (present && !listing_has_content(present)))
        return;
    keep(git, name);
    struct item *wanted = arena_alloc(git->arena, sizeof *wanted);
    *wanted = *model;
    wanted->path = path_of(git, name);
    if (!text_equal(text, text_at(git, name, PRESENT)))
        PUSH(git->arena, &git->comparison->rewrites,
             (struct change){.wanted = wanted, .present = present, .text = text});
}

/* Objects. */

static bool is_id(const char *text, size_t length)
{
    return (length == SHA1_DIGITS || length == SHA256_DIGITS) &&
           strspn(text, "0123456789abcdef") >= length;
}

static void load_indexes(struct git_folder *git)
{
    struct strings objects = names_under(git, "objects", SAVED);
    EACH (name, &objects)
        git->lost_objects |= !item_at(git, *name, PRESENT);
    git->lost_objects &= !item_at(git, "objects/info/alternates", AFTERWARDS);
    for (enum moment moment = SAVED; git->lost_objects && moment <= PRESENT; moment++) {
        struct strings packs = names_under(git, "objects/pack", moment);
        EACH (name, &packs)
            if (text_ends_with(*name, ".idx") && side_of(git, *name, AFTERWARDS) == moment) {
                struct buffer bytes = {0};
                const struct item *index = item_at(git, *name, moment);
                /* With an index that does not read, any object may exist. */
                git->lost_objects &=
                    content_read(git->work, index, moment == SAVED, MAX_FILE, &bytes) &&
                    text_starts_with(buffer_text(&bytes), INDEX_SIGNATURE);
                PUSH(git->arena, &git->indexes, bytes);
            }
    }
}

static bool index_lists(const struct buffer *index, const unsigned char *id, size_t size)
{
    if (index->length < INDEX_NAMES_AT)
        return false;
    uint32_t count;
    memcpy(&count, index->bytes + INDEX_COUNT_AT, sizeof count);
    size_t high = SMALLER((size_t)be32toh(count), (index->length - INDEX_NAMES_AT) / size);
    for (size_t low = 0; low < high;) {
        size_t middle = low + (high - low) / 2;
        int order = memcmp(index->bytes + INDEX_NAMES_AT + middle * size, id, size);
        if (!order)
            return true;
        *(order < 0 ? &low : &high) = middle + (order < 0);
    }
    return false;
}

/* Whether the word at `text` is the id of an object that will be there. A reference to any other
 * would only make git fail. */
static bool names_object(const struct git_folder *git, const char *text)
{
    size_t length = strcspn(text, " ");
    if (!is_id(text, length))
        return false;
    if (!git->lost_objects || strspn(text, "0") >= length ||
        item_at(git, arena_format(git->arena, "objects/%.2s/%.*s", text, (int)length - 2, text + 2),
                AFTERWARDS))
        return true;
    unsigned char id[SHA256_DIGITS / 2];
    for (size_t i = 0; i < length / 2; i++)
        id[i] = (unsigned char)strtoul((char[]){text[2 * i], text[2 * i + 1], '\0'}, NULL, 16);
    EACH (index, &git->indexes)
        if (index_lists(index, id, length / 2))
            return true;
    return false;
}

/* Logs. */

/* Dropping a stash changes the first word of the next line. */
static const char *entry_of(const char *line)
{
    return line + strcspn(line, " ");
}

/* The saved lines, then those that have been added since. NULL if the log will not exist. */
static const char *merge_log(const struct git_folder *git, const char *name)
{
    const char *saved = due(git, name) ? text_at(git, name, SAVED) : NULL;
    const char *present = text_at(git, name, PRESENT);
    if (!present)
        return saved;
    struct strings old_lines = text_split(git->arena, saved ? saved : "", "\n");
    struct strings lines = text_split(git->arena, present, "\n");
    struct map known = {0};
    EACH (line, &old_lines)
        map_add(git->arena, &known, entry_of(*line));
    AUTO_BUFFER struct buffer merged = {0};
    buffer_add_text(&merged, saved ? saved : "");
    EACH (line, &lines)
        if (!map_get(&known, entry_of(*line)) && names_object(git, *line) && *entry_of(*line) &&
            names_object(git, entry_of(*line) + 1))
            buffer_format(&merged, "%s\n", *line);
    return buffer_copy(git->arena, &merged);
}

static const char *log_line(const struct git_folder *git, const struct ref_move *move)
{
    return arena_format(git->arena,
                        "%s %s qodersbx <> %lld +0000\tundo: %s back to checkpoint %" PRIu64 "\n",
                        move->from, is_id(move->to, strlen(move->to)) ? move->to : move->from,
                        (long long)time(NULL), move->name, git->comparison->checkpoint.number);
}

static void add_logs_folder(const struct git_folder *git)
{
    struct item *folder = arena_alloc(git->arena, sizeof *folder);
    *folder = *listing_find(listing_at(git, PRESENT), git->path);
    folder->path = path_of(git, "logs");
    PUSH(git->arena, &git->comparison->rewrites, (struct change){.wanted = folder});
}

/* Each move goes into its reference's log, or else into HEAD's, so that `git reflog` leads to what
 * it left and `git gc` keeps that. */
static void write_logs(const struct git_folder *git, size_t first_move)
{
    AUTO_BUFFER struct buffer for_head = {0};
    struct strings written = {0};
    for (size_t i = first_move; i < git->comparison->moves.count; i++) {
        const struct ref_move *move = &git->comparison->moves.items[i];
        if (!move->from || !move->to || !names_object(git, move->from))
            continue;
        const char *name = path_join(git->arena, "logs", move->name);
        const char *log = text_equal(move->name, "HEAD") ? NULL : merge_log(git, name);
        /* A line in the stash's log would be one more stash. */
        if (log && !text_equal(move->name, "refs/stash")) {
            rewrite(git, name, arena_format(git->arena, "%s%s", log, log_line(git, move)));
            strings_add(git->arena, &written, name);
        } else if (!log) {
            buffer_add_text(&for_head, log_line(git, move));
        }
    }
    const struct item *folder = item_at(git, "logs", AFTERWARDS); /* may be a symlink */
    if (for_head.length && (!folder || listing_is_folder(folder))) {
        const char *log = merge_log(git, "logs/HEAD");
        if (!folder)
            add_logs_folder(git);
        rewrite(git, "logs/HEAD", arena_format(git->arena, "%s%s", log ? log : "", for_head.bytes));
        strings_add(git->arena, &written, "logs/HEAD");
    }
    struct strings logs = names_under(git, "logs", PRESENT);
    EACH (name, &logs) {
        const struct difference *difference = compare_find(git->comparison, path_of(git, *name));
        const char *log =
            difference && !strings_contain(&written, *name) ? merge_log(git, *name) : NULL;
        if (log)
            rewrite(git, *name, log);
    }
}

/* References. */

static struct gitrefs read_refs(const struct git_folder *git, const char *packed,
                                enum moment moment)
{
    struct gitrefs refs = {0};
    gitrefs_add_packed(git->arena, &refs, packed ? packed : "");
    for (enum moment side = SAVED; side <= PRESENT; side++) {
        struct strings names = names_under(git, "refs", side);
        strings_add(git->arena, &names, "HEAD");
        EACH (name, &names)
            if (side_of(git, *name, moment) == side)
                gitrefs_add_loose(git->arena, &refs, *name, text_at(git, *name, side));
    }
    gitrefs_settle(&refs);
    return refs;
}

static bool is_checked_out(const struct git_folder *git, const struct strings *untouched,
                           const char *name)
{
    EACH (folder, untouched) {
        struct git_folder other = *git;
        other.path = *folder;
        const char *head = listing_is_under(*folder, path_of(git, "worktrees"))
                               ? text_at(&other, "HEAD", PRESENT)
                               : NULL;
        if (head && text_equal(text_after(text_trim(git->arena, head), "ref: "), name))
            return true;
    }
    return false;
}

static bool must_stay(const struct git_folder *git, const struct gitref *ref, const char *saved,
                      const struct strings *untouched)
{
    if (text_equal(ref->value, saved) || text_equal(ref->name, "HEAD") ||
        !(text_starts_with(ref->value, "ref: ") || names_object(git, ref->value)))
        return false;
    if (saved && text_equal(ref->name, "refs/stash")) {
        const char *log = text_at(git, "logs/refs/stash", SAVED);
        return !log || !strstr(log, ref->value);
    }
    return !saved || is_checked_out(git, untouched, ref->name);
}

/* The text of packed-refs afterwards: the saved one, with the references that stay in it. With no
 * header, git assumes nothing about it. */
static const char *keep_packed(const struct git_folder *git, const struct gitrefs *staying)
{
    const char *text = text_at(git, "packed-refs", AFTERWARDS);
    if (!staying->count || !due(git, "packed-refs"))
        return text;
    struct gitrefs refs = {0};
    gitrefs_add_packed(git->arena, &refs, text ? text : "");
    EACH (ref, staying)
        gitrefs_add_loose(git->arena, &refs, ref->name, ref->value);
    gitrefs_settle(&refs);
    AUTO_BUFFER struct buffer lines = {0};
    EACH (ref, &refs)
        buffer_format(&lines, "%s %s\n", ref->value, ref->name);
    text = buffer_copy(git->arena, &lines);
    rewrite(git, "packed-refs", text);
    return text;
}

static void add_move(const struct git_folder *git, const char *name, const char *from,
                     const char *to)
{
    PUSH(git->arena, &git->comparison->moves, (struct ref_move){git->path, name, from, to});
}

void branches_protect(struct checkpoint_work *work, struct comparison *comparison,
                      const char *git_folder, const struct strings *untouched)
{
    struct git_folder git = {
        .work = work, .comparison = comparison, .arena = &comparison->arena, .path = git_folder};
    size_t first_move = comparison->moves.count;
    load_indexes(&git);
    struct gitrefs saved = read_refs(&git, text_at(&git, "packed-refs", SAVED), SAVED);
    struct gitrefs present = read_refs(&git, text_at(&git, "packed-refs", PRESENT), PRESENT);
    struct gitrefs packed = {0};
    EACH (ref, &present) {
        if (!must_stay(&git, ref, gitrefs_get(&saved, ref->name), untouched))
            continue;
        bool is_loose = item_at(&git, ref->name, PRESENT);
        if (due(&git, ref->name) || (!is_loose && due(&git, "packed-refs")))
            add_move(&git, ref->name, ref->value, NULL);
        keep(&git, ref->name);
        if (!is_loose)
            PUSH(git.arena, &packed, *ref);
    }
    struct gitrefs afterwards = read_refs(&git, keep_packed(&git, &packed), AFTERWARDS);
    EACH (ref, &afterwards)
        if (!text_equal(gitrefs_get(&present, ref->name), ref->value))
            add_move(&git, ref->name, gitrefs_get(&present, ref->name), ref->value);
    write_logs(&git, first_move);
    EACH (index, &git.indexes)
        buffer_free(index);
}
