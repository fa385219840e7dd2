#include "network/keys/keyring.h"

#include "base/clock.h"
#include "formats/base64.h"
#include "formats/stand_in.h"
#include "network/keys/key_source.h"

#include <string.h>

enum { VALUE_LASTS_MS = 5 * 60 * 1000, FAILURE_LASTS_MS = 5 * 1000 };

static bool may_be_missing(const struct key_grant *grant)
{
    return key_grant_is_from_preset(grant) || (*grant->origin != '-' && !grant->command.count);
}

static bool add_key(struct arena *arena, struct keyring *keyring, const struct key_grant *grant,
                    const char *value, struct error *error)
{
    struct held_key key = {.grant = *grant,
                           .stand_in = stand_in_make(arena, grant->name, value),
                           .lock = arena_alloc(arena, sizeof(pthread_mutex_t)),
                           .value = value,
                           .read_at_ms = clock_ms()};
    pthread_mutex_init(key.lock, NULL);
    EACH (text, &grant->hosts) {
        struct key_host host;
        if (!key_grant_parse_host(arena, *text, &host, error))
            return false;
        PUSH(arena, &key.hosts, host);
    }
    PUSH(arena, keyring, key);
    return true;
}

bool keyring_fill(struct arena *arena, const struct settings *settings, struct keyring *keyring,
                  struct strings *notices, struct error *error)
{
    struct key_grants grants = key_grant_list(arena, &settings->network.keys);
    keyring->settings = settings;
    EACH (grant, &grants) {
        const char *value = key_source_read(arena, settings, grant, error);
        if (value ? !add_key(arena, keyring, grant, value, error) : !may_be_missing(grant))
            return false;
        /* A preset names what a machine may have. */
        if (!value && (error->code != ENOENT || !key_grant_is_from_preset(grant)))
            strings_add(arena, notices, arena_copy(arena, error->text));
    }
    return true;
}

bool keyring_is_for(const struct held_key *key, const struct domain *target, bool is_plain)
{
    EACH (host, &key->hosts)
        if ((host->is_plain || !is_plain) && domain_matches_host(&host->pattern, target))
            return true;
    return false;
}

static void read_again(const struct keyring *keyring, struct held_key *key)
{
    AUTO_ARENA struct arena scratch = {0};
    const char *value = key_source_read(&scratch, keyring->settings, &key->grant, &key->failure);
    if (!text_equal(value, key->value))
        key->value = value ? arena_copy(&key->values, value) : NULL;
    key->read_at_ms = clock_ms();
}

const char *keyring_value(const struct keyring *keyring, struct held_key *key, struct error *error)
{
    pthread_mutex_lock(key->lock);
    if (clock_ms() - key->read_at_ms > (key->value ? VALUE_LASTS_MS : FAILURE_LASTS_MS))
        read_again(keyring, key);
    const char *value = key->value;
    if (!value)
        *error = key->failure;
    pthread_mutex_unlock(key->lock);
    return value;
}

/* The user and password of a Basic login, or NULL. */
static const char *open_basic(struct arena *arena, const struct http_field *field)
{
    static const char scheme[] = "Basic ";
    AUTO_BUFFER struct buffer login = {0};
    if (strncasecmp(field->value, scheme, strlen(scheme)) != 0 ||
        !base64_decode(text_trim(arena, field->value + strlen(scheme)), &login))
        return NULL;
    return buffer_copy(arena, &login);
}

bool keyring_is_named(struct arena *arena, const struct held_key *key, const struct http_head *head)
{
    EACH (field, &head->fields)
        if (strstr(field->value, key->stand_in) ||
            strstr(open_basic(arena, field) ?: "", key->stand_in))
            return true;
    return false;
}

static const char *replace(struct arena *arena, const char *text, const char *old, const char *new)
{
    AUTO_BUFFER struct buffer result = {0};
    for (const char *at; (at = strstr(text, old)); text = at + strlen(old)) {
        buffer_add(&result, text, (size_t)(at - text));
        buffer_add_text(&result, new);
    }
    buffer_add_text(&result, text);
    return buffer_copy(arena, &result);
}

void keyring_put_in(struct arena *arena, const struct held_key *key, const char *value,
                    struct http_head *head)
{
    EACH (field, &head->fields) {
        const char *login = open_basic(arena, field);
        if (strstr(field->value, key->stand_in)) {
            field->value = replace(arena, field->value, key->stand_in, value);
        } else if (login && strstr(login, key->stand_in)) {
            login = replace(arena, login, key->stand_in, value);
            field->value =
                arena_format(arena, "Basic %s", base64_encode(arena, login, strlen(login)));
        }
    }
}
