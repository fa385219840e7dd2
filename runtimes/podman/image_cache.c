#include "runtimes/podman/image_cache.h"

#include "base/file.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/state.h"
#include "runtimes/image/image_store.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum { ENTRY_LIMIT = 1024 * 1024 };

static int64_t nanoseconds(struct timespec time)
{
    return (int64_t)time.tv_sec * 1000 * 1000 * 1000 + time.tv_nsec;
}

/* NULL if the file is missing, or changed at or after `before`. */
static const char *stamp_of(struct arena *arena, const char *path, int64_t before)
{
    struct stat status;
    if (!path || stat(path, &status) < 0 || nanoseconds(status.st_ctim) >= before)
        return NULL;
    return arena_format(arena, "%ju %jd %" PRId64, (uintmax_t)status.st_ino,
                        (intmax_t)status.st_size, nanoseconds(status.st_ctim));
}

const char *image_cache_prefix(struct arena *arena, const struct podman_command *command)
{
    static const char *const variables[] = {"HOME", "XDG_DATA_HOME", "CONTAINERS_CONF",
                                            "STORAGE_DRIVER"};
    const char *config = text_from_environment("XDG_CONFIG_HOME");
    if (!config)
        config = path_join(arena, state_home_folder(arena), ".config");
    const char *const files[] = {command->program, text_from_environment("CONTAINERS_STORAGE_CONF"),
                                 path_join(arena, config, "containers/storage.conf"),
                                 "/etc/containers/storage.conf"};
    struct sha256 hash;
    sha256_start(&hash);
    for (size_t i = 0; i < COUNT_OF(variables); i++)
        sha256_add_field(&hash, text_from_environment(variables[i]));
    for (size_t i = 0; i < COUNT_OF(files); i++)
        sha256_add_field(&hash, stamp_of(arena, files[i], INT64_MAX));
    return arena_format(arena, "%s/podman-%.16s", image_store_cache_folder(arena),
                        sha256_finish_hex(&hash).text);
}

/* Sets `image` to NULL for one that is missing. */
static bool ask(const struct podman_command *command, struct arena *arena, const char *reference,
                struct json **image, struct error *error)
{
    const char *text = podman_command_ask(command, arena,
                                          PODMAN_WORDS("image", "inspect", "--", reference), error);
    *image = NULL;
    if (!text)
        return strstr(error->text, "image not known") || strstr(error->text, "no such image");
    *image = json_first(json_parse(arena, text, strlen(text), error));
    return *image || error_set(error, "`podman image inspect` gave no JSON that describes it");
}

/* An overlay layer is ROOT/overlay/ID/diff. Otherwise only `podman info` knows, which is slow. */
static const char *find_index(const struct podman_command *command, struct arena *arena,
                              const struct json *image)
{
    const struct json *layers = json_get(json_get(image, "GraphDriver"), "Data");
    const char *top = json_get_text(layers, "UpperDir");
    if (top)
        return arena_format(arena, "%s-images/images.json",
                            path_parent(arena, path_parent(arena, top)));
    struct error error;
    const char *format =
        "--format={{.Store.GraphRoot}}/{{.Store.GraphDriverName}}-images/images.json";
    return podman_command_ask(command, arena, PODMAN_WORDS("info", format), &error);
}

/* An entry that cannot be written only costs time. */
static void write_entry(struct arena *arena, const char *path, const char *index, const char *stamp,
                        struct json *image)
{
    struct json *entry = json_new(arena, JSON_OBJECT);
    json_put_text(arena, entry, "index", index);
    json_put_text(arena, entry, "stamp", stamp);
    if (image) {
        struct json *kept = json_put_object(arena, entry, "image");
        static const char *const keys[] = {"Id", "Architecture", "Config"};
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            if (json_get(image, keys[i]))
                json_put(kept, keys[i], json_copy(arena, json_get(image, keys[i])));
    }
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    json_write(entry, JSON_ONE_LINE, &text);
    if (state_make_folder(path_parent(arena, path), &error))
        file_replace(path, text.bytes, text.length, 0600, &error);
}

static const char *path_of(struct arena *arena, const char *prefix, const char *reference)
{
    return arena_format(arena, "%s-%.16s.json", prefix,
                        sha256_of(reference, strlen(reference)).text);
}

const char *image_cache_storage(const char *prefix, struct arena *arena, const char *reference)
{
    const struct json *entry =
        json_parse_file(arena, path_of(arena, prefix, reference), ENTRY_LIMIT);
    const char *index = json_get_text(entry, "index");
    return index ? path_parent(arena, path_parent(arena, index)) : NULL;
}

bool image_cache_inspect(const struct podman_command *command, const char *prefix,
                         struct arena *arena, const char *reference, const struct json **found,
                         struct error *error)
{
    const char *path = path_of(arena, prefix, reference);
    const struct json *entry = json_parse_file(arena, path, ENTRY_LIMIT);
    const char *index = json_get_text(entry, "index");
    const char *stamp = stamp_of(arena, index, INT64_MAX);
    *found = json_get(entry, "image");
    if (stamp && text_equal(stamp, json_get_text(entry, "stamp")))
        return true;

    struct timespec asked;
    clock_gettime(CLOCK_REALTIME_COARSE, &asked); /* the clock that stamps files */
    struct json *image;
    if (!ask(command, arena, reference, &image, error))
        return error_wrap(error, "cannot look up the image %s", reference);
    *found = image;
    if (!stamp)
        index = find_index(command, arena, image);
    write_entry(arena, path, index, stamp_of(arena, index, nanoseconds(asked)), image);
    return true;
}
