#include "workspace/packages.h"

#include "base/dirents.h"
#include "base/file.h"
#include "base/path.h"
#include "workspace/listing.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

#define MODULES "node_modules/"
#define SITE_PACKAGES "site-packages/"

enum { MAX_RECORD = 64 * 1024 * 1024, CONDA_DEPTH = 3 };

struct package_reader {
    struct arena *arena;
    int folder;
    struct map *packages;
    struct buffer text; /* of the record that is being read */
    int64_t time_ns;    /* and its time */
};

static bool read_record(struct package_reader *reader, const char *path)
{
    AUTO_CLOSE int fd = file_open_no_links(reader->folder, path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    buffer_truncate(&reader->text, 0);
    if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
        !file_read_fd(fd, MAX_RECORD, &reader->text))
        return false;
    reader->time_ns = listing_time(status.st_mtim);
    return true;
}

/* The paths in `folder` whose names match. */
static struct strings find_names(struct arena *arena, const struct package_reader *reader,
                                 const char *folder, const char *pattern)
{
    struct strings paths = {0};
    AUTO_CLOSE int fd = file_open_no_links(reader->folder, folder, O_RDONLY | O_DIRECTORY);
    struct dirents entries;
    dirents_start(&entries, fd);
    for (const struct dirent64 *entry; fd >= 0 && (entry = dirents_next(&entries));)
        if (fnmatch(pattern, entry->d_name, 0) == 0)
            strings_add(arena, &paths, path_join(arena, folder, entry->d_name));
    return paths;
}

/* Of several times for one path, the latest counts. */
static void add(struct package_reader *reader, const char *path, size_t length, int64_t time_ns)
{
    int64_t *known = map_get_part(reader->packages, path, length);
    if (!known) {
        known = arena_alloc(reader->arena, sizeof *known);
        map_put(reader->arena, reader->packages, arena_copy_bytes(reader->arena, path, length),
                known);
    }
    *known = LARGER(*known, time_ns);
}

/* Every manager's record spells a package as node_modules/NAME or as NAME@VERSION. */
static void add_node_names(struct package_reader *reader, int64_t time_ns)
{
    char *rest = reader->text.bytes;
    for (const char *word; (word = strsep(&rest, "\"', \r\n"));) {
        const char *name = word;
        for (const char *at; (at = strstr(name, MODULES));)
            name = at + strlen(MODULES);
        size_t length = *name ? 1 + strcspn(name + 1, "@") : 0;
        if (length && (name != word || name[length]))
            add(reader, name, length, time_ns);
    }
}

void packages_read_node(struct arena *arena, int folder, struct map *packages)
{
    /* Those that are written when an installation ends, then the project's lock files. */
    static const char *const records[] = {MODULES ".package-lock.json",
                                          MODULES ".modules.yaml",
                                          MODULES ".yarn-state.yml",
                                          MODULES ".yarn-integrity",
                                          "bun.lock",
                                          "yarn.lock",
                                          "package-lock.json"};
    static const char *const own[] = {".bin", ".pnpm", ".bun", ".store"};
    static const char *const caches[] = {".cache",
                                         ".vite",
                                         ".vite-temp",
                                         ".prisma",
                                         ".pnpm-workspace-state.json",
                                         ".pnpm-workspace-state-v1.json"};
    struct package_reader reader = {.arena = arena, .folder = folder, .packages = packages};
    for (size_t i = 0; i < COUNT_OF(records); i++) {
        const char *name = text_after(records[i], MODULES);
        if ((!name && packages->count) || !read_record(&reader, records[i]))
            continue;
        int64_t time_ns = name ? reader.time_ns : PACKAGES_ANY_TIME;
        add_node_names(&reader, time_ns);
        if (name)
            add(&reader, name, strlen(name), time_ns);
        for (size_t j = 0; j < COUNT_OF(own); j++)
            add(&reader, own[j], strlen(own[j]), time_ns);
        for (size_t j = 0; j < COUNT_OF(caches); j++)
            add(&reader, caches[j], strlen(caches[j]), PACKAGES_ANY_TIME);
    }
    buffer_free(&reader.text);
}

/* Each line starts with a path from site-packages: "six.py", "rich/box.py", "../../../bin/pip". */
static void add_wheel(struct arena *scratch, struct package_reader *reader,
                      const char *site_packages)
{
    char *rest = reader->text.bytes;
    const char *previous = "";
    for (char *line; (line = strsep(&rest, "\r\n"));) {
        const char *outside = text_after(line, "../../../");
        line[strcspn(line, outside ? "," : ",/")] = '\0';
        if (!*line || strcmp(line, previous) == 0)
            continue;
        previous = line;
        const char *path = outside ? outside : path_join(scratch, site_packages, line);
        add(reader, path, strlen(path), reader->time_ns);
    }
}

/* The list under "files" names every file. Their first few components stand for them. */
static void add_conda_package(struct package_reader *reader)
{
    char *rest = reader->text.bytes ? strstr(reader->text.bytes, "\"files\": [") : NULL;
    if (!rest)
        return;
    rest += strlen("\"files\"");
    for (const char *between; (between = strsep(&rest, "\"")) && rest && !strchr(between, ']');) {
        const char *path = strsep(&rest, "\"");
        const char *site_packages = strstr(path, SITE_PACKAGES);
        const char *end = site_packages ? site_packages + strlen(SITE_PACKAGES) : path;
        for (int depth = site_packages ? 1 : CONDA_DEPTH; depth && *end; depth--)
            end = strchrnul(end + 1, '/');
        add(reader, path, (size_t)(end - path), reader->time_ns);
    }
}

void packages_read_python(struct arena *arena, int folder, struct map *packages)
{
    AUTO_ARENA struct arena scratch = {0};
    struct package_reader reader = {.arena = arena, .folder = folder, .packages = packages};
    struct strings versions = find_names(&scratch, &reader, "lib", "py*");
    EACH (version, &versions) {
        const char *site_packages = path_join(&scratch, *version, "site-packages");
        struct strings wheels = find_names(&scratch, &reader, site_packages, "*.dist-info");
        EACH (wheel, &wheels)
            if (read_record(&reader, path_join(&scratch, *wheel, "RECORD")))
                add_wheel(&scratch, &reader, site_packages);
    }
    struct strings records = find_names(&scratch, &reader, "conda-meta", "*.json");
    EACH (record, &records)
        if (read_record(&reader, *record))
            add_conda_package(&reader);
    /* People add their variables to this one. Its siblings were written along with it. */
    if (read_record(&reader, "bin/activate.csh"))
        add(&reader, "bin/activate", strlen("bin/activate"), reader.time_ns + LISTING_SECOND / 10);
    buffer_free(&reader.text);
}

int64_t packages_find(const struct map *packages, const char *path)
{
    const int64_t *time_ns = map_get(packages, path);
    return time_ns ? *time_ns : 0;
}
