#include "workspace/attributes.h"

#include "base/buffer.h"
#include "base/text.h"

#include <endian.h>
#include <linux/limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/xattr.h>

enum { MAX_BYTES = 1024 * 1024 };

struct attribute {
    const char *name;
    const char *value;
    size_t length;
};

/* The calls for attributes take no folder's descriptor, and no O_PATH one. */
struct handle {
    char path[32 + NAME_MAX];
    bool follows;
};

static struct handle handle_of(int fd, const char *name)
{
    struct handle handle = {.follows = !name};
    snprintf(handle.path, sizeof handle.path, "/proc/self/fd/%d%s%s", fd, name ? "/" : "",
             name ? name : "");
    return handle;
}

static bool is_ours(const char *name)
{
    return !text_starts_with(name, "security.") || text_equal(name, "security.capability");
}

static bool is_acl(const char *name)
{
    return text_starts_with(name, "system.");
}

static bool add_value(const struct handle *handle, const char *name, struct buffer *out)
{
    char value[XATTR_SIZE_MAX];
    ssize_t length =
        (handle->follows ? getxattr : lgetxattr)(handle->path, name, value, sizeof value);
    if (length < 0)
        return errno == ENODATA;
    uint32_t stored = htole32((uint32_t)length);
    buffer_add(out, name, strlen(name) + 1);
    buffer_add(out, &stored, sizeof stored);
    buffer_add(out, value, (size_t)length);
    errno = E2BIG;
    return out->length <= MAX_BYTES;
}

static bool read_all(struct arena *arena, const struct handle *handle, struct item *item)
{
    char list[XATTR_LIST_MAX];
    ssize_t length = (handle->follows ? listxattr : llistxattr)(handle->path, list, sizeof list);
    if (length < 0)
        return errno == ENOTSUP;
    AUTO_ARENA struct arena scratch = {0};
    struct strings names = {0};
    for (const char *name = list; name < list + length; name += strlen(name) + 1)
        if (is_ours(name))
            strings_add(&scratch, &names, name);
    if (!names.count)
        return true;
    strings_sort(&names);
    AUTO_BUFFER struct buffer bytes = {0};
    EACH (name, &names)
        if (!add_value(handle, *name, &bytes))
            return false;
    item->attributes = buffer_copy(arena, &bytes);
    item->attributes_length = (uint32_t)bytes.length;
    return true;
}

bool attributes_read(struct arena *arena, int fd, const char *name, struct item *item)
{
    item->attributes_length = 0;
    /* Nearly all have none, which a descriptor tells fastest. */
    if (!name && flistxattr(fd, NULL, 0) == 0)
        return true;
    struct handle handle = handle_of(fd, name);
    return read_all(arena, &handle, item);
}

/* `*at` starts at 0. */
static bool next_attribute(const struct item *item, size_t *at, struct attribute *attribute)
{
    size_t left = item->attributes_length - *at;
    uint32_t stored;
    size_t head = left ? strnlen(item->attributes + *at, left) + 1 + sizeof stored : SIZE_MAX;
    if (head > left)
        return false;
    const char *name = item->attributes + *at;
    memcpy(&stored, name + head - sizeof stored, sizeof stored);
    *attribute = (struct attribute){name, name + head, SMALLER(le32toh(stored), left - head)};
    *at += head + attribute->length;
    return true;
}

/* The one of that name; with no name if there is none. */
static struct attribute find_attribute(const struct item *item, const char *name)
{
    struct attribute each;
    for (size_t at = 0; next_attribute(item, &at, &each);)
        if (text_equal(each.name, name))
            return each;
    return (struct attribute){0};
}

mode_t attributes_mode(const struct item *saved, const struct item *present)
{
    if (!saved->attributes_unknown || (saved->mode & S_IROTH))
        return saved->mode;
    mode_t harmless = (saved->mode & S_IRWXO) << 3;
    if (present && (present->mode & S_IFMT) == (saved->mode & S_IFMT))
        harmless |= present->mode;
    return saved->mode & ~(S_IRWXG & ~harmless);
}

bool attributes_same(const struct item *saved, const struct item *present)
{
    return present->mode == attributes_mode(saved, present) &&
           (saved->attributes_unknown || present->omission ||
            listing_same_attributes(saved, present));
}

/* Does all that it can, of the ACLs or of the others. `*code` is why something failed. */
static bool change(const char *path, const struct item *now, const struct item *wanted, bool acls,
                   int *code)
{
    int failure = 0;
    struct attribute each;
    for (size_t at = 0; next_attribute(now, &at, &each);)
        if (is_acl(each.name) == acls && !find_attribute(wanted, each.name).name &&
            removexattr(path, each.name) < 0)
            failure = errno;
    for (size_t at = 0; next_attribute(wanted, &at, &each);)
        if (is_acl(each.name) == acls && setxattr(path, each.name, each.value, each.length, 0) < 0)
            failure = errno;
    *code = failure ? failure : *code;
    return !failure;
}

bool attributes_apply(int fd, const struct item *saved, const struct item *present, mode_t allowed)
{
    AUTO_ARENA struct arena arena = {0};
    const struct item *wanted = saved->attributes_unknown && present ? present : saved;
    mode_t mode = attributes_mode(saved, present) & allowed & ALLPERMS;
    /* The usual case, without the slow way through /proc. */
    if (!wanted->attributes_length && flistxattr(fd, NULL, 0) == 0)
        return fchmod(fd, mode) == 0;
    struct handle handle = handle_of(fd, NULL);
    struct item now = {0};
    struct stat status;
    if (fstat(fd, &status) < 0)
        return false;
    if (read_all(&arena, &handle, &now) && listing_same_attributes(&now, wanted))
        return (status.st_mode & ALLPERMS) == mode || chmod(handle.path, mode) == 0;
    /* The others need our own permission, which an ACL may take away again. */
    if (chmod(handle.path, (mode & S_IXUSR) | S_IRUSR | S_IWUSR) < 0)
        return false;
    int code = read_all(&arena, &handle, &now) ? 0 : errno;
    bool is_known = !code;
    change(handle.path, &now, wanted, false, &code);
    if (!change(handle.path, &now, wanted, true, &code) || !is_known)
        mode &= ~(mode_t)(S_IRWXG | S_IRWXO);
    if (chmod(handle.path, mode) < 0)
        return false;
    errno = code;
    return !code;
}
