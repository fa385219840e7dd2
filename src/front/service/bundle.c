#include "front/service/bundle.h"

#include "formats/base64.h"
#include "workspace/task/task.h"

#include <limits.h>
#include <string.h>

enum { MOST_VALUES = 8 * BUNDLE_MAX_FILES, SHA256_DIGITS = 64 };

const struct json *bundle_parse(struct arena *arena, const char *text, size_t length,
                                struct error *error)
{
    size_t mark = length >= 3 && !memcmp(text, "\xef\xbb\xbf", 3) ? 3 : 0;
    const struct json *root =
        length ? json_parse_at_most(arena, text + mark, length - mark, MOST_VALUES, error)
               : json_new(arena, JSON_OBJECT);
    const char *repeated = json_find_repeated_key(root);
    if (!root)
        error_prepend(error, "the body is not JSON");
    else if (root->type != JSON_OBJECT)
        error_set(error, "the body must be an object");
    else if (repeated)
        error_set(error, "the key \"%.80s\" is given twice", repeated);
    else
        return root;
    return NULL;
}

/* A misspelt "baseSha256" must not pass for none. */
static bool check_keys(const struct json *object, const char *const *known, struct error *error)
{
    JSON_EACH (member, object) {
        const char *const *each = known;
        while (*each && !text_equal(*each, member->key))
            each++;
        if (!*each)
            return error_set(error, "the key \"%.80s\" is not known", member->key ?: "");
    }
    return true;
}

static const char *plain_text(const struct json *value)
{
    return json_text(value) && value->length && strlen(value->text) == value->length &&
                   value->length < PATH_MAX
               ? value->text
               : NULL;
}

static const struct json *given(const struct json *object, const char *key)
{
    const struct json *value = json_get(object, key);
    return value && value->type != JSON_NULL && (value->type != JSON_BOOL || value->truth) ? value
                                                                                           : NULL;
}

static bool read_file(struct arena *arena, const struct json *entry, struct bundle_file *file,
                      struct error *error)
{
    const struct json *content = given(entry, "content");
    const struct json *encoded = given(entry, "base64");
    const struct json *deletes = given(entry, "delete");
    const struct json *base = given(entry, "baseSha256");
    AUTO_BUFFER struct buffer decoded = {0};
    if (!(file->path = plain_text(json_get(entry, "path"))))
        return error_set(error, "\"path\" must be a path");
    if (!check_keys(entry,
                    (const char *[]){"path", "content", "base64", "delete", "baseSha256", NULL},
                    error))
        return false;
    if (!!content + !!encoded + !!deletes != 1 || (deletes && !json_is_true(deletes)) ||
        (!deletes && !json_text(content ?: encoded)))
        return error_set(error, "give one of \"content\", \"base64\" and \"delete\": true");
    char *joined = encoded ? arena_alloc(arena, encoded->length + 1) : NULL;
    for (size_t i = 0, kept = 0; joined && i < encoded->length;
         i++) /* base64(1) breaks its lines */
        if (encoded->text[i] != '\n' && encoded->text[i] != '\r')
            joined[kept++] = (char)(encoded->text[i] ?: '!');
    if (joined && !base64_decode(joined, &decoded))
        return error_set(error, "\"base64\" is not base64");
    file->bytes = content ? content->text : encoded ? buffer_copy(arena, &decoded) : NULL;
    file->length = content ? content->length : decoded.length;
    file->base_sha256 = base ? text_lower(arena, json_text(base) ?: "") : NULL;
    return !base ||
           (base->length == SHA256_DIGITS &&
            strspn(file->base_sha256, "0123456789abcdef") == SHA256_DIGITS) ||
           error_set(error, "\"baseSha256\" must be 64 hexadecimal digits");
}

bool bundle_read(struct arena *arena, const char *text, size_t length, struct bundle *bundle,
                 struct error *error)
{
    const struct json *root = bundle_parse(arena, text, length, error);
    const struct json *commands = given(root, "commands");
    const struct json *files = json_get(root, "files");
    *bundle = (struct bundle){.folder = plain_text(json_get(root, "folder")),
                              .session = plain_text(json_get(root, "session"))};
    if (!root ||
        !check_keys(root, (const char *[]){"folder", "session", "commands", "files", NULL}, error))
        return false;
    if (!bundle->folder || *bundle->folder != '/')
        return error_set(error, "\"folder\" must be an absolute path");
    if (!task_check_name(bundle->session ?: "", error))
        return error_wrap(error, "\"session\"");
    if ((commands && commands->type != JSON_ARRAY) || !files || files->type != JSON_ARRAY)
        return error_set(error, "\"files\" and any \"commands\" must be lists");
    JSON_EACH (command, commands) {
        if (!plain_text(command))
            return error_set(error, "\"commands\" must hold texts");
        strings_add(arena, &bundle->commands, command->text);
    }
    JSON_EACH (entry, files) {
        struct bundle_file file = {0};
        if (bundle->files.count == BUNDLE_MAX_FILES)
            return error_set(error, "a bundle may have %d files", BUNDLE_MAX_FILES);
        if (!read_file(arena, entry, &file, error))
            return error_wrap(error, "files[%zu]", bundle->files.count);
        PUSH(arena, &bundle->files, file);
    }
    return true;
}
