#include "workspace/listing.h"

#include "base/path.h"

#include <string.h>

enum { TAR_BLOCK = 512 };

static int rank(char byte)
{
    return byte == '/' ? 1 : byte ? (unsigned char)byte + 1 : 0;
}

int listing_order(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return rank(*a) - rank(*b);
}

int listing_order_items(const void *a, const void *b)
{
    return listing_order((*(struct item *const *)a)->path, (*(struct item *const *)b)->path);
}

int listing_order_at(const struct listing *a, size_t i, const struct listing *b, size_t j)
{
    if (i == a->count)
        return 1;
    return j == b->count ? -1 : listing_order(a->items[i]->path, b->items[j]->path);
}

size_t listing_seek(const struct listing *listing, const char *path)
{
    size_t low = 0;
    for (size_t high = listing->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (listing_order(listing->items[middle]->path, path) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct item *listing_find(const struct listing *listing, const char *path)
{
    size_t position = listing_seek(listing, path);
    return listing_follow(listing, &position, path);
}

struct item *listing_follow(const struct listing *listing, size_t *position, const char *path)
{
    for (; *position < listing->count; ++*position) {
        int order = listing_order(listing->items[*position]->path, path);
        if (order >= 0)
            return order == 0 ? listing->items[*position] : NULL;
    }
    return NULL;
}

bool listing_is_under(const char *path, const char *folder)
{
    const char *rest = text_after(path, folder);
    return rest && (*folder ? *rest == '/' : *rest != '\0');
}

bool listing_is_within(const char *path, const char *folder)
{
    return !*folder || path_within(path, folder);
}

const char *listing_parent(struct arena *arena, const char *path)
{
    return strchr(path, '/') ? path_parent(arena, path) : "";
}

size_t listing_skip(const struct listing *listing, size_t index)
{
    const char *folder = listing->items[index++]->path;
    while (index < listing->count && listing_is_under(listing->items[index]->path, folder))
        index++;
    return index;
}

int64_t listing_time(struct timespec time)
{
    const int64_t limit = INT64_MAX / LISTING_SECOND - 1;
    return LARGER(SMALLER((int64_t)time.tv_sec, limit), -limit) * LISTING_SECOND + time.tv_nsec;
}

void listing_describe(struct item *item, const struct stat *status)
{
    item->mode = status->st_mode;
    item->uid = status->st_uid;
    item->gid = status->st_gid;
    if (!S_ISREG(status->st_mode))
        return;
    item->size = (uint64_t)status->st_size;
    item->inode = status->st_ino;
    item->mtime_ns = listing_time(status->st_mtim);
    item->ctime_ns = listing_time(status->st_ctim);
    item->hard_linked = status->st_nlink > 1;
}

bool listing_has_content(const struct item *item)
{
    return S_ISREG(item->mode) && !item->omission;
}

bool listing_is_untouched(const struct item *saved, const struct item *present)
{
    /* No program can set the change time, so it shows an edit that puts the other time back. */
    return !saved->recent && saved->size == present->size && saved->inode == present->inode &&
           saved->ctime_ns == present->ctime_ns && saved->mtime_ns == present->mtime_ns;
}

bool listing_same_attributes(const struct item *a, const struct item *b)
{
    return a->attributes_length == b->attributes_length &&
           (!a->attributes_length ||
            memcmp(a->attributes, b->attributes, a->attributes_length) == 0);
}

uint64_t listing_held(const struct item *item)
{
    return item->spans ? item->spans->bytes : item->size;
}

uint64_t listing_cost(const struct item *item)
{
    return TAR_BLOCK + (listing_held(item) + TAR_BLOCK - 1) / TAR_BLOCK * TAR_BLOCK;
}

const char *listing_name(const struct item *item)
{
    return *item->path ? item->path : ".";
}

bool listing_in_vcs(const char *path)
{
    static const char *const names[] = {".git", ".hg", ".svn", ".jj"};
    while (*(path += strspn(path, "/"))) {
        size_t length = strcspn(path, "/");
        for (size_t i = 0; i < COUNT_OF(names); i++)
            if (strlen(names[i]) == length && memcmp(names[i], path, length) == 0)
                return true;
        path += length;
    }
    return false;
}
