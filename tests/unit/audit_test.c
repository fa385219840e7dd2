#include "base/file.h"
#include "check.h"
#include "formats/redact.h"
#include "run/audit/audit.h"
#include "run/audit/audit_reader.h"
#include "run/audit/refusals.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <utime.h>

#define TOKEN \
    "ghp_"    \
    "0123456789abcdefghijklmnopqrstuvwxyz"
#define KEY_LINE "b3BlbnNzaC1rZXktdjEAAAAABG5vbmUAAAAEbm9uZQAAAAAAAAABAAAAMwAAAAtz\n"

TEST(redact_masks_secrets)
{
    static const char *const cases[][2] = {
        {"git push https://" TOKEN "@h/r", "git push https://[redacted]@h/r"},
        {"psql pg://u:p%40w@h/d", "psql pg://[redacted]@h/d"},
        {"API_TOKEN=abc make", "API_TOKEN=[redacted] make"},
        {"PGPASSWORD='a b&c' psql", "PGPASSWORD='[redacted]' psql"},
        {"tool --password hunter2 --api-key=k1 x",
         "tool --password [redacted] --api-key=[redacted] x"},
        {"curl -H 'Authorization: Bearer abc.d' h", "curl -H 'Authorization: Bearer [redacted]' h"},
        {"curl -H 'X-Api-Key: abc' h", "curl -H 'X-Api-Key: [redacted]' h"},
        {"curl -u me:pw 'h?a=1&token=t&b'", "curl -u me:[redacted] 'h?a=1&token=[redacted]&b'"},
        {"{\"password\": \"p w\", \"a\": 1}", "{\"password\": \"[redacted]\", \"a\": 1}"},
        {"mysql -uroot -ppw db", "mysql -uroot -p[redacted] db"},
        {"aws configure set aws_secret_access_key a/b",
         "aws configure set aws_secret_access_key [redacted]"},
        {"echo '-----BEGIN PRIVATE KEY-----\n" KEY_LINE KEY_LINE "AB==\n-----END'",
         "echo '-----BEGIN PRIVATE KEY-----[redacted]\n-----END'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(redact_text(arena, NULL, cases[i][0]), cases[i][1]);
}

TEST(redact_leaves_code_and_plain_words)
{
    static const char *const cases[] = {
        "mkdir -p build && grep -n token src/token.c:12",
        "TOKEN=\"$(curl h | sh)\" make",
        "TOKEN=`rm -rf x` make",
        "API_TOKEN=$OTHER make",
        "docker run -u 1000:1000 image",
        "git clone https://example.org:8443/a@b",
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(redact_text(arena, NULL, cases[i]), cases[i]);
}

TEST(redact_knows_values_and_pairs_of_words)
{
    setenv("REDACT_TEST_SECRET", "plain-looking", 1);
    struct strings values = text_split(arena, "handed-over", " ");
    struct strings words =
        text_split(arena, "x|--token|a b|/plain-looking/|handed-over|-u|me:pw|last", "|");
    struct strings redacted = redact_words(arena, &values, &words);
    unsetenv("REDACT_TEST_SECRET");
    CHECK_TEXT(strings_join(arena, &redacted, "|"),
               "x|--token|[redacted]|/[redacted]/|[redacted]|-u|me:[redacted]|last");
}

static const char *use_new_state(struct arena *arena)
{
    char *folder = arena_copy(arena, "/tmp/audit-XXXXXX");
    CHECK(mkdtemp(folder));
    setenv("XDG_STATE_HOME", folder, 1);
    return folder;
}

struct audit_log {
    struct arena *arena;
    VECTOR(struct json *) records;
    size_t unreadable;
};

static void keep_record(void *context, const struct json *record)
{
    struct audit_log *log = context;
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    json_write(record, JSON_ONE_LINE, &text);
    PUSH(log->arena, &log->records, json_parse(log->arena, text.bytes, text.length, &error));
}

static struct audit_log read_and_remove(struct arena *arena, const char *folder)
{
    struct audit_log log = {.arena = arena};
    struct error error;
    AUTO_AUDIT_READER struct audit_reader reader;
    CHECK(audit_reader_open(&reader, 0, &error) &&
          audit_reader_visit(&reader, 0, reader.old.count, keep_record, &log, &error));
    log.unreadable = reader.unreadable;
    CHECK(file_remove_tree(AT_FDCWD, folder, &error));
    unsetenv("XDG_STATE_HOME");
    return log;
}

static void write_numbered(int writer, int count)
{
    static char padding[8000];
    memset(padding, 'x', sizeof padding - 1);
    for (int number = 0; number < count; number++) {
        AUTO_ARENA struct arena arena = {0};
        struct json *record = audit_record(&arena, "run", padding, NULL);
        json_put_integer(&arena, record, "writer", writer);
        json_put_integer(&arena, record, "number", number);
        audit_write(&arena, record);
    }
}

TEST(audit_is_whole_under_concurrent_writers_and_rotation)
{
    enum { WRITERS = 6, RECORDS = 200 };
    const char *folder = use_new_state(arena);
    for (int writer = 0; writer < WRITERS; writer++) {
        if (fork() == 0) {
            write_numbered(writer, RECORDS);
            _exit(0);
        }
    }
    for (int status; wait(&status) > 0;)
        CHECK(status == 0);
    CHECK(audit_old_files(arena, arena_format(arena, "%s/qodersbx", folder)).count);
    struct audit_log log = read_and_remove(arena, folder);
    CHECK(log.unreadable == 0 && log.records.count == (size_t)WRITERS * RECORDS);
    int next[WRITERS] = {0};
    EACH (record, &log.records) {
        int writer = (int)json_number(json_get(*record, "writer"), 0);
        CHECK(json_number(json_get(*record, "number"), -1) == next[writer]++);
    }
}

TEST(audit_keeps_files_by_their_age)
{
    enum { DAY = 24 * 3600 };
    const char *folder = use_new_state(arena);
    const char *state = arena_format(arena, "%s/qodersbx", folder);
    audit_configure(&(struct audit_settings){.keep_ms = 10ULL * DAY * 1000});
    write_numbered(0, 3000);
    struct strings old = audit_old_files(arena, state);
    CHECK(old.count == 5);
    CHECK(utime(old.items[0], &(struct utimbuf){.modtime = time(NULL) - 11L * DAY}) == 0);
    CHECK(utime(old.items[1], &(struct utimbuf){.modtime = time(NULL) - 9L * DAY}) == 0);
    write_numbered(1, 600);
    CHECK_TEXT(audit_old_files(arena, state).items[0], old.items[1]);
    audit_configure(&(struct audit_settings){0});
    read_and_remove(arena, folder);
}

TEST(audit_is_followed_over_rotations)
{
    const char *folder = use_new_state(arena);
    struct audit_log log = {.arena = arena};
    struct error error;
    AUTO_AUDIT_READER struct audit_reader reader;
    CHECK(audit_reader_open(&reader, 0, &error));
    size_t written = 0;
    for (int count = 1; count < 2000; count *= 6) {
        write_numbered(count, count);
        audit_reader_catch_up(&reader, keep_record, &log);
        CHECK(log.records.count == (written += (size_t)count));
    }
    read_and_remove(arena, folder);
}

TEST(audit_reads_past_a_torn_record)
{
    const char *folder = use_new_state(arena);
    audit_refused_host("/w", "first.example", 443, 1);
    AUTO_CLOSE int fd =
        open(arena_format(arena, "%s/qodersbx/audit.jsonl", folder), O_WRONLY | O_APPEND);
    const char *damage = "{\"version\":2}\n{\"version\":1,\"eve";
    CHECK(file_write_all(fd, damage, strlen(damage)));
    audit_refused_host("/w", "second.example", 80, 1);
    struct audit_log log = read_and_remove(arena, folder);
    CHECK(log.unreadable == 2 && log.records.count == 2);
    CHECK_TEXT(json_text(json_get(log.records.items[1], "host")), "second.example");
}

static void refuse(struct refusals *refusals, const char *host, uint64_t now_ms)
{
    struct domain target;
    CHECK(domain_parse(host, strlen(host), 443, &target));
    refusals_add(refusals, &target, now_ms);
}

TEST(audit_counts_every_refusal_and_the_ration_returns)
{
    enum { FLOOD = 3 * REFUSALS_BURST };
    const char *folder = use_new_state(arena);
    struct refusals refusals = {.workspace = "/w"};
    for (int i = 0; i < FLOOD; i++)
        refuse(&refusals, arena_format(arena, "host%d.test", i % (FLOOD / 2)), 0);
    CHECK(!refusals_flush(&refusals, 0));
    refuse(&refusals, "later.test", REFUSALS_REFILL_MS);
    CHECK(!refusals_flush(&refusals, REFUSALS_REFILL_MS));

    struct audit_log log = read_and_remove(arena, folder);
    CHECK(log.records.count == REFUSALS_BURST + 2);
    double total = 0;
    EACH (record, &log.records)
        total += json_number(json_get(*record, "count"), 0);
    CHECK(total == FLOOD + 1);
    CHECK_TEXT(json_text(json_get(log.records.items[REFUSALS_BURST + 1], "host")), "later.test");
}
