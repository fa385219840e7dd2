#include "network/keys/key_source.h"

#include "base/event.h"
#include "base/path.h"
#include "base/process.h"
#include "formats/stand_in.h"
#include "policy/settings/layer.h"

#include <ctype.h>
#include <string.h>
#include <sys/mman.h>

enum { COMMAND_MS = 30 * 1000 }; /* a keyring may ask to be unlocked */

static const char *absent(struct error *error)
{
    error->code = ENOENT;
    return NULL;
}

static const char *find_program(struct arena *arena, const struct settings *settings,
                                const char *word)
{
    if (!strchr(word, '/'))
        return process_find(arena, word, &settings->writable);
    const char *in_home = text_after(word, "~/");
    const char *path = in_home ? path_join(arena, settings->home, in_home) : word;
    const char *real = *path == '/' ? path_real(arena, path) : NULL;
    return real && !path_within_any(path_clean(arena, path), &settings->writable) &&
                   !path_within_any(real, &settings->writable)
               ? path
               : NULL;
}

static const char *run_command(struct arena *arena, const struct settings *settings,
                               const struct key_grant *grant, struct error *error)
{
    const char *name = grant->command.items[0];
    struct strings words = {0};
    strings_add_all(arena, &words, &grant->command);
    if (!(words.items[0] = find_program(arena, settings, name))) {
        error_set(error, "%s is not installed, or lies where a sandbox can write", name);
        return absent(error);
    }
    AUTO_BUFFER struct buffer output = {0};
    int status = process_capture(words.items, COMMAND_MS, &output, false, error);
    const char *value = text_trim(arena, buffer_text(&output));
    if (status < 0)
        return NULL;
    if (!status && *value)
        return value;
    error_set(error, "%s ended with status %d and gave no key; run it yourself to see why", name,
              status);
    return absent(error);
}

static bool check_value(const char *value, const char *name, struct error *error)
{
    if (strlen(value) < STAND_IN_SHORTEST || strlen(value) > STAND_IN_LONGEST)
        return error_set(error, "it must have from %d to %d characters; -e %s passes it as it is",
                         STAND_IN_SHORTEST, STAND_IN_LONGEST, name);
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return error_set(error,
                             "it is more than one line of text, which no header can hold; -e %s "
                             "passes it as it is",
                             name);
    return true;
}

const char *key_source_read(struct arena *arena, const struct settings *settings,
                            const struct key_grant *grant, struct error *error)
{
    const char *value = key_grant_value(settings, grant->name);
    if (value)
        value = text_trim(arena, value);
    else if (grant->command.count)
        value = run_command(arena, settings, grant, error);
    else if (!error_set(error, "the variable is not set; export it"))
        absent(error);
    if (value && check_value(value, grant->name, error))
        return value;
    error_prepend(error, "the key %s (%s)", grant->name, grant->origin);
    return NULL;
}

void key_source_expose(struct arena *arena, const struct settings **settings)
{
    const struct network_settings *network = &(*settings)->network;
    if (network->mode != NETWORK_FULL || !network->keys.count)
        return;
    struct key_grants grants = key_grant_list(arena, &network->keys);
    struct settings *copy = arena_alloc(arena, sizeof *copy);
    *copy = **settings;
    copy->set_env = copy->network.keys = (struct setting_list){0};
    EACH (grant, &grants) {
        struct error error;
        const char *value = key_source_read(arena, *settings, grant, &error);
        if (value)
            PUSH(arena, &copy->set_env,
                 (struct setting){arena_format(arena, "%s=%s", grant->name, value), grant->origin});
        else if (error.code != ENOENT)
            event_warning("%s", error.text);
    }
    layer_add_items(arena, &copy->set_env, &(*settings)->set_env);
    *settings = copy;
}

bool key_source_hide(struct arena *arena, const struct settings *settings, struct key_stash *stash,
                     struct error *error)
{
    struct key_grants grants = key_grant_list(arena, &settings->network.keys);
    *stash = (struct key_stash){0};
    EACH (grant, &grants) {
        char *value = (char *)key_grant_value(settings, grant->name);
        if (value) {
            PUSH(arena, &stash->places, value);
            stash->size += strlen(value);
        }
    }
    if (!stash->size)
        return true;
    char *next =
        mmap(NULL, stash->size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (next == MAP_FAILED || madvise(next, stash->size, MADV_DONTFORK) < 0)
        return error_errno(error, "cannot keep the keys from the sandbox's init");
    stash->pages = next;
    EACH (place, &stash->places) {
        next = mempcpy(next, *place, strlen(*place));
        memset(*place, '*', strlen(*place));
    }
    return true;
}

void key_source_restore(struct key_stash *stash)
{
    if (!stash->pages)
        return;
    const char *next = stash->pages;
    EACH (place, &stash->places) {
        size_t length = strlen(*place);
        memcpy(*place, next, length);
        next += length;
    }
    munmap(stash->pages, stash->size);
    stash->pages = NULL;
}
