#include "run/audit/audit_reader.h"

#include "base/path.h"
#include "base/state.h"
#include "run/audit/audit.h"

#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

/* Quotes are escaped inside strings, so these occur only as what they are. */
#define OPENING "{\"version\":"
#define START "\"event\":\"start\""
#define ID "\"id\":\""

struct pass {
    struct audit_reader *reader;
    audit_visitor *visitor; /* NULL: only pair starts with ends */
    void *context;
    bool shows_starts;
};

static int compare_ids(const void *one, const void *other)
{
    return strcmp(one, other);
}

/* This looks through the whole log, so it does without the parser. */
static void pair(struct audit_reader *reader, const char *text, size_t length)
{
    const char *id = memmem(text, length, ID, strlen(ID));
    if (!id)
        return;
    id += strlen(ID);
    char *key = strndup(id, strcspn(id, "\""));
    char **found = key ? tfind(key, &reader->unended, compare_ids) : NULL;
    if (found) {
        char *held = *found;
        tdelete(key, &reader->unended, compare_ids);
        free(held);
    }
    if (!key || !memmem(text, length, START, strlen(START)) ||
        !tsearch(key, &reader->unended, compare_ids))
        free(key);
}

static void visit(const struct pass *pass, const char *text, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    struct error ignored;
    const struct json *record = json_parse(&arena, text, length, &ignored);
    const char *id = json_get_text(record, "id");
    if (json_number(json_get(record, "version"), 0) != AUDIT_VERSION)
        pass->reader->unreadable++;
    else if (pass->shows_starts || !id || !text_equal(json_get_text(record, "event"), "start") ||
             tfind(id, &pass->reader->unended, compare_ids))
        pass->visitor(pass->context, record);
}

/* A record that a full disk cut short has no newline, and the next one follows it at once. */
static void read_line(const struct pass *pass, const char *line, const char *end)
{
    for (const char *next; line < end; line = next) {
        next = memmem(line + 1, (size_t)(end - line - 1), OPENING, strlen(OPENING)) ?: end;
        if (pass->visitor)
            visit(pass, line, (size_t)(next - line));
        else
            pair(pass->reader, line, (size_t)(next - line));
    }
}

/* Returns how far it came. What follows the last newline may still be on its way. */
static off_t read_lines(const struct pass *pass, FILE *file, off_t from, off_t to)
{
    char *line = NULL;
    size_t size = 0;
    ssize_t length;
    fseeko(file, from, SEEK_SET);
    for (; from < to && (length = getline(&line, &size, file)) > 0 && line[length - 1] == '\n';
         from += length)
        read_line(pass, line, line + length - 1);
    free(line);
    return from;
}

static bool read_old(const struct pass *pass, const char *path, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return errno == ENOENT || error_errno(error, "cannot read %s", path);
    read_lines(pass, file, 0, INT64_MAX);
    fclose(file);
    return true;
}

/* The files as they are at one moment, between two rotations. */
static struct strings take_stock(struct arena *arena, FILE **newest)
{
    const char *folder = state_folder(arena);
    AUTO_CLOSE int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    flock(lock, LOCK_SH);
    struct strings old = audit_old_files(arena, folder);
    *newest = fopen(path_join(arena, folder, AUDIT_FILE), "re");
    return old;
}

bool audit_reader_open(struct audit_reader *reader, time_t since, struct error *error)
{
    *reader = (struct audit_reader){0};
    const struct pass pass = {.reader = reader};
    struct strings old = take_stock(&reader->arena, &reader->newest);
    if (!reader->newest && errno != ENOENT)
        return error_errno(error, "cannot read %s/" AUDIT_FILE, state_folder(&reader->arena));
    struct stat status;
    EACH (path, &old)
        if (reader->old.count || path + 1 == old.items + old.count || stat(*path, &status) < 0 ||
            status.st_mtime >= since)
            strings_add(&reader->arena, &reader->old, *path);
    EACH (path, &reader->old)
        if (!read_old(&pass, *path, error))
            return false;
    if (reader->newest)
        reader->newest_length = read_lines(&pass, reader->newest, 0, INT64_MAX);
    return true;
}

void audit_reader_close(struct audit_reader *reader)
{
    if (reader->newest)
        fclose(reader->newest);
    tdestroy(reader->unended, free);
    arena_free(&reader->arena);
}

bool audit_reader_visit(struct audit_reader *reader, size_t first, size_t last,
                        audit_visitor *visitor, void *context, struct error *error)
{
    const struct pass pass = {reader, visitor, context, false};
    for (size_t i = first; i <= last && i < reader->old.count; i++)
        if (!read_old(&pass, reader->old.items[i], error))
            return false;
    if (last == reader->old.count && reader->newest)
        read_lines(&pass, reader->newest, 0, reader->newest_length);
    return true;
}

void audit_reader_catch_up(struct audit_reader *reader, audit_visitor *visitor, void *context)
{
    const struct pass pass = {reader, visitor, context, true};
    AUTO_ARENA struct arena arena = {0};
    FILE *newest;
    struct strings old = take_stock(&arena, &newest);
    struct error ignored;
    /* The first file that is new among the old ones is the one that we were reading. */
    EACH (path, &old) {
        const char *last = reader->old.count ? reader->old.items[reader->old.count - 1] : "";
        if (!text_starts_with(path_name(*path), "audit-") ||
            (text_starts_with(path_name(last), "audit-") && strcmp(*path, last) <= 0))
            continue;
        strings_add(&reader->arena, &reader->old, arena_copy(&reader->arena, *path));
        if (!reader->newest) {
            read_old(&pass, *path, &ignored);
            continue;
        }
        read_lines(&pass, reader->newest, reader->newest_length, INT64_MAX);
        fclose(reader->newest);
        reader->newest = NULL;
        reader->newest_length = 0;
    }
    if (reader->newest)
        fclose(reader->newest);
    reader->newest = newest;
    reader->newest_length =
        newest ? read_lines(&pass, newest, reader->newest_length, INT64_MAX) : 0;
}

bool audit_read(time_t since, audit_visitor *visitor, void *context, struct error *error)
{
    AUTO_AUDIT_READER struct audit_reader reader;
    return audit_reader_open(&reader, since, error) &&
           audit_reader_visit(&reader, 0, reader.old.count, visitor, context, error);
}
