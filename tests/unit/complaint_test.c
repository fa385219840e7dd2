#include "check.h"
#include "formats/complaint.h"

/* The kind, a "!" for a write, and the subjects. */
static const char *reading_of(struct arena *arena, const char *line)
{
    static const char *const kinds[] = {"none", "missing", "read-only",  "forbidden",
                                        "busy", "program", "connection", "variable"};
    struct complaint complaint = complaint_read(arena, line);
    if (complaint.kind == COMPLAINT_NONE)
        return kinds[COMPLAINT_NONE];
    return arena_format(arena, "%s%s %s", kinds[complaint.kind], complaint.writes ? "!" : "",
                        strings_join(arena, &complaint.subjects, "|"));
}

TEST(complaints_are_read)
{
    static const char *const cases[][2] = {
        {"cat: /srv/a b: No such file or directory", "missing /srv/a b"},
        {"cat: can't open '/srv/it's': No such file or directory", "missing /srv/it's"},
        {"ls: cannot access \u2018/srv/a\u2019: No such file or directory", "missing /srv/a"},
        {"/w/run.sh: line 3: /srv/a: No such file or directory", "missing /srv/a"},
        {"sh: 1: cannot open /srv/a: No such file", "missing /srv/a"},
        {"sh: 1: cannot create /srv/a: Directory nonexistent", "missing! /srv/a"},
        {"zsh: no such file or directory: /srv/a", "missing /srv/a"},
        {"zsh:1: no such file or directory: /srv/a", "missing /srv/a"},
        {"FileNotFoundError: [Errno 2] No such file or directory: '/srv/a'", "missing /srv/a"},
        {"Error: ENOENT: no such file or directory, open '/srv/a'", "missing /srv/a"},
        {"open /srv/a: no such file or directory", "missing /srv/a"},
        {"java.io.FileNotFoundException: /srv/a (No such file or directory)", "missing /srv/a"},
        {"java.nio.file.NoSuchFileException: /srv/a", "missing /srv/a"},
        {"-e:1:in `read': No such file or directory @ rb_sysopen - /srv/a (Errno::ENOENT)",
         "missing /srv/a|read"},
        {"a.c:1:10: fatal error: /srv/a.h: No such file or directory", "missing /srv/a.h"},
        {"tar: /srv/a: Cannot stat: No such file or directory", "missing /srv/a"},
        {"rsync: [sender] change_dir \"/srv\" failed: No such file or directory (2)",
         "missing /srv"},
        {"fatal: repository '/srv/a' does not exist", "missing /srv/a"},
        {"bash: ./a: /srv/bin/b: bad interpreter: No such file or directory", "missing /srv/bin/b"},
        {"mv: cannot move 'a' to '/srv/b': No such file or directory", "missing! a|/srv/b"},
        {"fatal: Unable to create '/w/.git/index.lock': Read-only file system",
         "read-only! /w/.git/index.lock"},
        {"rm: cannot remove '.env': Device or resource busy", "busy! .env"},
        {"sh: 1: cargo: not found", "program cargo"},
        {"./build: line 2: cmake: command not found", "program cmake"},
        {"zsh: command not found: mvn", "program mvn"},
        {"Error: JAVA_HOME is not defined correctly.", "program java"},
        {"The JAVA_HOME environment variable is not defined correctly,", "program java"},
        {"The java/javac command does not exist in PATH nor is JAVA_HOME set", "program java"},
        {"make[1]: javac: No such file or directory", "program javac"},
        {"/usr/bin/env: \u2018node\u2019: No such file or directory", "program node"},
        {"Error: spawn cmake ENOENT", "program cmake|spawn cmake"},
        {"FileNotFoundError: [Errno 2] No such file or directory: 'cargo'", "program cargo"},
        {"exec: \"gcc\": executable file not found in $PATH", "program gcc"},
        {"java.io.IOException: Cannot run program \"git\": error=2", "program git"},
        {"error: linker `cc` not found", "program cc"},
        {"ERROR: JAVA_HOME is not set and no 'java' command could be found in your PATH.",
         "program java"},
        {"cat: cargo: No such file or directory", "missing cargo"},
        {"Error: connect ECONNREFUSED ::1:5432", "connection localhost|5432"},
        {"connection to server at \"localhost\" (127.0.0.1), port 5432 failed: Connection refused",
         "connection localhost|5432"},
        {"Error 111 connecting to localhost:6379. Connection refused.",
         "connection localhost|6379"},
        {"ConnectionRefusedError: [Errno 111] Connection refused", "connection "},
        {"KeyError: 'API_KEY'", "variable KeyError|API_KEY"},
        {"sed: couldn't open temporary file .idea/sedAb: Read-only file system",
         "read-only! .idea/sedAb|couldn't open temporary file .idea/sedAb"},
        {"E: List directory /var/a is missing. - Acquire (2: No such file or directory)",
         "missing /var/a"},
        {"Cannot connect to the Docker daemon at unix:///run/docker.sock. Is it running?",
         "missing /run/docker.sock"},
        {"Not Found: /favicon.ico", "none"},
        {"error: pod /a/b: not found", "none"},
        {"relation \"users\" does not exist", "none"},
        {"No such file or directory (os error 2)", "none"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_TEXT(arena_format(arena, "%s => %s", cases[i][0], reading_of(arena, cases[i][0])),
                   arena_format(arena, "%s => %s", cases[i][0], cases[i][1]));
}
