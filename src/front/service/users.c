#include "front/service/users.h"

#include "base/file.h"
#include "base/path.h"
#include "base/state.h"
#include "formats/json.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

enum { USERS_VERSION = 1, MAX_BYTES = 16 << 20, LONGEST_NAME = 64 };

static const char *users_file(struct arena *arena)
{
    return path_join(arena, state_folder(arena), "service/users.json");
}

static struct json *read_users(struct arena *arena, struct error *error)
{
    const char *path = users_file(arena);
    if (access(path, F_OK) < 0)
        return json_new(arena, JSON_OBJECT);
    const struct json *root = json_parse_file(arena, path, MAX_BYTES);
    struct json *users = json_get(root, "users");
    if (users && users->type == JSON_OBJECT &&
        json_number(json_get(root, "version"), 0) == USERS_VERSION)
        return users;
    error_set(error, "%s is damaged, or of a later qodersbx", path);
    return NULL;
}

/* With no hash, removes the user. */
static bool change(struct arena *arena, const char *name, const char *hash, struct error *error)
{
    const char *path = users_file(arena);
    AUTO_CLOSE int lock = state_lock_folder(path_parent(arena, path), error);
    struct json *users = lock < 0 ? NULL : read_users(arena, error);
    if (!users)
        return false;
    if (hash)
        json_put_text(arena, users, name, hash);
    else if (json_get(users, name))
        json_remove(users, json_get(users, name));
    else
        return error_set(error, "the service has no user %.80s", name);
    AUTO_BUFFER struct buffer text = {0};
    struct json *root = json_new(arena, JSON_OBJECT);
    json_put_integer(arena, root, "version", USERS_VERSION);
    json_put(root, "users", json_copy(arena, users));
    json_write(root, JSON_INDENTED, &text);
    return file_replace(path, text.bytes, text.length, 0600, error);
}

struct sha256_hex users_random(void)
{
    char bytes[32];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        abort();
    return sha256_of(bytes, sizeof bytes);
}

const char *users_add(struct arena *arena, const char *name, struct error *error)
{
    size_t length = text_name_length(name, "._@-");
    if (!isalnum((unsigned char)*name) || name[length] || length > LONGEST_NAME) {
        error_set(error, "a user's name has up to %d letters, digits and ._@-", LONGEST_NAME);
        return NULL;
    }
    const char *token = arena_format(arena, "qsbx_%s", users_random().text);
    return change(arena, name, arena_copy(arena, sha256_of(token, strlen(token)).text), error)
               ? token
               : NULL;
}

bool users_remove(struct arena *arena, const char *name, struct error *error)
{
    return change(arena, name, NULL, error);
}

/* The time that a comparison of hashes takes tells nothing of a token. */
const char *users_find(struct arena *arena, const struct sha256_hex *hash)
{
    struct error ignored;
    JSON_EACH (user, read_users(arena, &ignored))
        if (text_equal(json_text(user), hash->text))
            return user->key;
    return NULL;
}

bool users_exist(struct arena *arena)
{
    struct error ignored;
    return json_first(read_users(arena, &ignored));
}
