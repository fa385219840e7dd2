#include "workspace/manifest.h"

#include "base/checksum.h"
#include "base/text.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>

#define MAGIC "qodersbx checkpoint "

enum { RECORD_RUN, RECORD_ITEM };
enum { FLAG_HARD_LINKED = 1, FLAG_RECENT = 2, OMISSION_SHIFT = 2 };
enum { EXTRA_UNKNOWN = 1, EXTRA_ATTRIBUTES = 2, EXTRA_SPANS = 4, EXTRA_ALL = 7 };
enum { HEAD_HALF_UNDONE = 1, HEAD_OPENS_SESSION = 2, HEAD_ALL = 3 };

static void put_number(struct buffer *out, uint64_t number)
{
    char *bytes = buffer_reserve(out, 10);
    size_t length = 0;
    for (; number >= 0x80; number >>= 7)
        bytes[length++] = (char)(number | 0x80);
    bytes[length++] = (char)number;
    buffer_commit(out, length);
}

static void put_text(struct buffer *out, const char *text)
{
    put_number(out, strlen(text));
    buffer_add_text(out, text);
}

/* A file that is left out has them too, so that a change to it shows. */
static bool has_times(const struct item *item)
{
    return S_ISREG(item->mode) && (!item->omission || item->omission >= OMIT_TOO_LARGE);
}

/* What format 1 lacks. */
static void put_extras(struct buffer *out, const struct item *item)
{
    put_number(out, (item->attributes_unknown ? EXTRA_UNKNOWN : 0) |
                        (item->attributes_length ? EXTRA_ATTRIBUTES : 0) |
                        (item->spans ? EXTRA_SPANS : 0));
    if (item->attributes_length) {
        put_number(out, item->attributes_length);
        buffer_add(out, item->attributes, item->attributes_length);
    }
    if (!item->spans)
        return;
    put_number(out, item->spans->count);
    uint64_t end = 0;
    EACH (span, item->spans) {
        put_number(out, span->start - end);
        put_number(out, span->length);
        end = span->start + span->length;
    }
}

static void put_item(struct buffer *out, const struct item *item, const char *path_before)
{
    size_t shared = 0;
    while (item->path[shared] && item->path[shared] == path_before[shared])
        shared++;
    put_number(out, RECORD_ITEM);
    put_number(out, shared);
    put_text(out, item->path + shared);
    put_number(out, item->mode);
    put_number(out, item->uid);
    put_number(out, item->gid);
    put_number(out, (unsigned)item->omission << OMISSION_SHIFT | (item->recent ? FLAG_RECENT : 0) |
                        (item->hard_linked ? FLAG_HARD_LINKED : 0));
    if (S_ISLNK(item->mode) && !item->omission)
        put_text(out, item->target);
    if (has_times(item)) {
        put_number(out, item->size);
        put_number(out, item->inode);
        put_number(out, (uint64_t)item->mtime_ns);
        put_number(out, (uint64_t)item->ctime_ns - (uint64_t)item->mtime_ns);
    }
    if (listing_has_content(item)) {
        put_number(out, item->extent.archive);
        put_number(out, item->extent.offset);
        put_number(out, item->extent.checksum);
    }
    if (!item->omission)
        put_extras(out, item);
}

static bool same_record(const struct item *a, const struct item *b)
{
    if (a->mode != b->mode || a->uid != b->uid || a->gid != b->gid || a->omission != b->omission)
        return false;
    if (has_times(a) && (a->size != b->size || a->inode != b->inode || a->mtime_ns != b->mtime_ns ||
                         a->ctime_ns != b->ctime_ns || a->recent != b->recent))
        return false;
    /* The same extent has the same spans. */
    return a->omission ||
           (text_equal(a->target, b->target) && a->hard_linked == b->hard_linked &&
            a->attributes_unknown == b->attributes_unknown && listing_same_attributes(a, b) &&
            memcmp(&a->extent, &b->extent, sizeof a->extent) == 0);
}

/* How many items from `index` on equal those of the base from `*start` on. */
static size_t run_length(const struct manifest *manifest, size_t index, size_t *start)
{
    const struct listing *listing = &manifest->listing;
    const struct listing *base = &manifest->base_listing;
    listing_follow(base, start, listing->items[index]->path);
    size_t length = 0;
    for (; index + length < listing->count && *start + length < base->count; length++) {
        const struct item *item = listing->items[index + length];
        const struct item *old = base->items[*start + length];
        if (strcmp(item->path, old->path) != 0 || !same_record(item, old))
            break;
    }
    return length;
}

static void put_head(struct buffer *out, const struct manifest *manifest)
{
    buffer_format(out, MAGIC "%d\n", MANIFEST_VERSION);
    put_number(out, manifest->time);
    put_number(out, (manifest->half_undone ? HEAD_HALF_UNDONE : 0) |
                        (manifest->opens_session ? HEAD_OPENS_SESSION : 0));
    put_text(out, manifest->reason);
    put_number(out, manifest->base);
    put_number(out, manifest->archives.count);
    EACH (archive, &manifest->archives)
        put_number(out, *archive);
    put_number(out, manifest->last_used);
    put_number(out, manifest->folder.inode);
    put_number(out, manifest->folder.born_ns);
    put_number(out, manifest->deleted);
    put_text(out, manifest->deleted ? manifest->first_deleted : "");
    put_number(out, checksum_add(0, out->bytes, out->length));
}

size_t manifest_write(const struct manifest *manifest, struct buffer *out)
{
    const struct listing *listing = &manifest->listing;
    put_head(out, manifest);
    put_number(out, listing->count);

    size_t in_full = 0;
    for (size_t index = 0, start = 0; index < listing->count;) {
        size_t length = run_length(manifest, index, &start);
        if (length) {
            put_number(out, RECORD_RUN);
            put_number(out, start);
            put_number(out, length);
        } else {
            put_item(out, listing->items[index], index ? listing->items[index - 1]->path : "");
            in_full++;
        }
        start += length;
        index += length ? length : 1;
    }
    uint64_t sum = htole64(checksum_add(0, out->bytes, out->length));
    buffer_add(out, &sum, sizeof sum);
    return in_full;
}

/* Past the end it gives zeros and sets `failed`, so that only the last step needs a check. */
struct decoder {
    struct arena *arena;
    const char *at;
    const char *end;
    bool is_format_1;
    bool failed;
};

static uint64_t get_number(struct decoder *in)
{
    uint64_t number = 0;
    for (unsigned shift = 0; in->at < in->end && shift < 64; shift += 7) {
        unsigned char byte = (unsigned char)*in->at++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    in->failed = true;
    return 0;
}

static uint64_t get_up_to(struct decoder *in, uint64_t limit)
{
    uint64_t number = get_number(in);
    in->failed |= number > limit;
    return in->failed ? 0 : number;
}

static const char *get_text(struct decoder *in, const char *prefix, size_t prefix_length)
{
    size_t length = get_up_to(in, LISTING_MAX_PATH + 256 - prefix_length);
    in->failed |= length > (size_t)(in->end - in->at) || memchr(in->at, 0, length) != NULL;
    if (in->failed)
        return "";
    char *text = arena_alloc(in->arena, prefix_length + length + 1);
    memcpy(mempcpy(text, prefix, prefix_length), in->at, length);
    in->at += length;
    return text;
}

static void get_extras(struct decoder *in, struct item *item)
{
    uint64_t extras = in->is_format_1 ? EXTRA_UNKNOWN : get_up_to(in, EXTRA_ALL);
    item->attributes_unknown = extras & EXTRA_UNKNOWN;
    if (extras & EXTRA_ATTRIBUTES) {
        size_t length = get_up_to(in, UINT32_MAX);
        in->failed |= length > (size_t)(in->end - in->at);
        item->attributes_length = in->failed ? 0 : (uint32_t)length;
        item->attributes = arena_copy_bytes(in->arena, in->at, item->attributes_length);
        in->at += item->attributes_length;
    }
    if (!(extras & EXTRA_SPANS))
        return;
    item->spans = arena_alloc(in->arena, sizeof *item->spans);
    for (uint64_t left = get_number(in), end = 0; left && !in->failed; left--) {
        uint64_t start = end + get_up_to(in, item->size - end);
        end = start + get_up_to(in, item->size - start);
        in->failed |= end == start;
        PUSH(in->arena, item->spans, (struct span){start, end - start});
        item->spans->bytes += end - start;
    }
}

static struct item *get_item(struct decoder *in, const char *path_before)
{
    struct item *item = arena_alloc(in->arena, sizeof *item);
    item->path = get_text(in, path_before, get_up_to(in, strlen(path_before)));
    item->mode = (uint32_t)get_up_to(in, UINT16_MAX);
    item->uid = (uint32_t)get_up_to(in, UINT32_MAX);
    item->gid = (uint32_t)get_up_to(in, UINT32_MAX);
    uint64_t flags = get_up_to(in, ((OMIT_LAST + 1) << OMISSION_SHIFT) - 1);
    item->omission = (uint8_t)(flags >> OMISSION_SHIFT);
    item->hard_linked = flags & FLAG_HARD_LINKED;
    item->recent = flags & FLAG_RECENT;
    if (S_ISLNK(item->mode) && !item->omission)
        item->target = get_text(in, "", 0);
    if (in->is_format_1 ? listing_has_content(item) : has_times(item)) {
        item->size = get_up_to(in, INT64_MAX);
        item->inode = get_number(in);
        item->mtime_ns = (int64_t)get_number(in);
        item->ctime_ns = (int64_t)(get_number(in) + (uint64_t)item->mtime_ns);
    }
    if (listing_has_content(item)) {
        item->extent.archive = get_number(in);
        item->extent.offset = get_up_to(in, INT64_MAX / 2);
        item->extent.checksum = get_number(in);
    }
    if (!item->omission)
        get_extras(in, item);
    return item;
}

/* Whether `path` can come next: a plain name, in a folder that is listed. By induction no path
 * leads out of the workspace. */
static bool can_follow(const struct listing *listing, const char *path)
{
    if (!listing->count)
        return !*path;
    const struct item *last = listing->items[listing->count - 1];
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    size_t parent = slash ? (size_t)(slash - path) : 0;
    if (!*name || slash == path || strcmp(name, ".") == 0 || strcmp(name, "..") == 0 ||
        strncmp(last->path, path, parent) != 0 || listing_order(last->path, path) >= 0)
        return false;
    if (!last->path[parent])
        return S_ISDIR(last->mode) && !last->omission;
    return !parent || last->path[parent] == '/';
}

static void get_record(struct decoder *in, struct manifest *manifest, size_t total)
{
    struct listing *listing = &manifest->listing;
    const struct listing *base = &manifest->base_listing;
    if (get_up_to(in, RECORD_ITEM) == RECORD_ITEM) {
        struct item *item =
            get_item(in, listing->count ? listing->items[listing->count - 1]->path : "");
        in->failed |= !can_follow(listing, item->path);
        listing->items[listing->count++] = item;
        return;
    }
    size_t start = get_up_to(in, base->count);
    size_t length = get_up_to(in, SMALLER(base->count - start, total - listing->count));
    in->failed |= !length || !can_follow(listing, base->items[start]->path);
    for (size_t i = 0; i < length; i++)
        listing->items[listing->count++] = base->items[start + i];
}

/* The first line and the checksum are known to be there. */
static bool is_whole(const struct buffer *bytes)
{
    uint64_t sum;
    size_t length = bytes->length - sizeof sum;
    memcpy(&sum, bytes->bytes + length, sizeof sum);
    return le64toh(sum) == checksum_add(0, bytes->bytes, length);
}

/* The same. */
static struct decoder get_head(struct arena *arena, const struct buffer *bytes,
                               struct manifest *manifest)
{
    struct decoder in = {.arena = arena,
                         .at = bytes->bytes + strlen(MAGIC "1\n"),
                         .end = bytes->bytes + bytes->length - sizeof(uint64_t),
                         .is_format_1 = bytes->bytes[strlen(MAGIC)] == '1'};
    manifest->time = get_up_to(&in, INT64_MAX);
    uint64_t flags = get_up_to(&in, HEAD_ALL);
    manifest->half_undone = flags & HEAD_HALF_UNDONE;
    manifest->opens_session = flags & HEAD_OPENS_SESSION;
    manifest->reason = get_text(&in, "", 0);
    manifest->base = get_number(&in);
    manifest->archives = (struct numbers){0};
    for (size_t left = get_up_to(&in, bytes->length); left; left--)
        PUSH(arena, &manifest->archives, get_number(&in));
    if (in.is_format_1) {
        in.failed |= !is_whole(bytes);
        return in;
    }
    manifest->last_used = get_up_to(&in, INT64_MAX);
    manifest->folder.inode = get_number(&in);
    manifest->folder.born_ns = get_number(&in);
    manifest->deleted = get_number(&in);
    manifest->first_deleted = get_text(&in, "", 0);
    uint64_t sum = checksum_add(0, bytes->bytes, (size_t)(in.at - bytes->bytes));
    if (get_number(&in) != sum)
        in.failed = true;
    return in;
}

bool manifest_read_head(struct arena *arena, const struct buffer *bytes, struct manifest *manifest,
                        struct error *error)
{
    const char *version = text_after(buffer_text(bytes), MAGIC);
    if (version && strtoul(version, NULL, 10) > MANIFEST_VERSION) {
        error_set(error, "a later release wrote it; upgrade qodersbx");
        error->code = ENOTSUP;
        return false;
    }
    if (!version || !(text_starts_with(version, "1\n") || text_starts_with(version, "2\n")) ||
        bytes->length < strlen(MAGIC "1\n") + sizeof(uint64_t) ||
        get_head(arena, bytes, manifest).failed)
        return error_set(error, "it is damaged");
    return true;
}

bool manifest_read_listing(struct arena *arena, const struct buffer *bytes,
                           struct manifest *manifest, struct error *error)
{
    struct decoder in = get_head(arena, bytes, manifest);
    in.failed |= !is_whole(bytes);
    size_t total = get_up_to(&in, bytes->length + manifest->base_listing.count);
    manifest->listing = (struct listing){
        .items = arena_alloc(arena, (total + 1) * sizeof(struct item *)), .capacity = total + 1};
    while (!in.failed && manifest->listing.count < total)
        get_record(&in, manifest, total);
    return (total && !in.failed && in.at == in.end) || error_set(error, "it is damaged");
}
