/* What `plan --json` does not show. Each --settings is a layer above the one before. */
#include "check.h"

#include "base/event.h"
#include "front/cli/options.h"

#include <fcntl.h>
#include <string.h>

static char said[1024];

static void listen(UNUSED void *context, const struct event *event)
{
    const char *line = event->text;
    strncat(said, line, sizeof said - strlen(said) - 1);
}

/* Words are split at spaces, and ' stands for ". Variables come first, as in a shell. */
static struct invocation read_as(struct arena *arena, unsigned traits, const char *line)
{
    char *text = arena_format(arena, "HOME=/nonexistent %s", line);
    for (char *quote; (quote = strchr(text, '\''));)
        *quote = '"';
    char **words = (char **)text_split(arena, text, " ").items;
    struct strings variables = {0};
    for (; *words && **words != '-' && strchr(*words, '='); words++)
        strings_add(arena, &variables, *words);
    AUTO_CLOSE int folder = open(".", O_PATH | O_CLOEXEC);
    CHECK(chdir("/proc") == 0); /* no project there */
    char **environment = environ;
    environ = (char **)variables.items;
    *said = '\0';
    event_listen(listen, NULL);
    struct invocation invocation;
    struct error error;
    if (!options_read_as(arena, words, NULL, traits, &invocation, &error))
        check_fail(__FILE__, __LINE__, "%s", error.text);
    event_listen(NULL, NULL);
    environ = environment;
    CHECK(fchdir(folder) == 0);
    return invocation;
}

static struct settings load(struct arena *arena, const char *line)
{
    return read_as(arena, 0, line).settings;
}

static const char *values(struct arena *arena, struct setting_list list)
{
    struct strings texts = {0};
    EACH (item, &list)
        strings_add(arena, &texts, item->value);
    return strings_join(arena, &texts, " ");
}

#define OURS(members) " --settings {'qodersbx':{" members "}} "
#define NETWORK(members) OURS("'network':{" members "}")

TEST(options_end_at_the_command)
{
    struct invocation read = read_as(arena, 0, "-sny -eA=b=c --vcs=Hidden -c x ls -q -- --help");
    CHECK(read.dry_run && read.yes && read.settings.vcs == VCS_HIDDEN);
    CHECK_TEXT(read.script, "x");
    CHECK_TEXT(values(arena, read.settings.set_env), "A=b=c");
    CHECK_TEXT(strings_join(arena, &read.words, " "), "ls -q -- --help");
    read = read_as(arena, OPTIONS_AMONG_WORDS, "src -n docs -- -y");
    CHECK(read.dry_run && !read.yes);
    CHECK_TEXT(strings_join(arena, &read.words, " "), "src docs -y");
}

TEST(options_have_defaults)
{
    struct settings settings = load(arena, "");
    CHECK(settings.enabled && !settings.backend.value && !settings.image.value && !*said);
    CHECK(settings.network.mode == NETWORK_OFF && settings.vcs == VCS_READ_ONLY);
    CHECK(settings.idle_timeout_ms == 600000 && !settings.limits.timeout_ms);
    CHECK(settings.checkpoint.mode == CHECKPOINT_AUTO && settings.checkpoint.keep == 30);
    CHECK(settings.commands.dangerous == DANGEROUS_CONTAIN && !settings.commands.has_allow_list);
}

TEST(options_set_and_lift_limits)
{
    struct limits limits =
        load(arena,
             OURS("'limits':{'memory':'1g','cpus':1.5,'pids':9}") "--pids none --timeout 90s")
            .limits;
    CHECK(limits.memory_bytes == 1 << 30 && limits.milli_cpus == 1500);
    CHECK(!limits.pids && limits.timeout_ms == 90000);
}

TEST(options_command_lists_intersect_and_add_up)
{
    struct command_settings commands =
        load(arena, OURS("'commands':{'allow':['a','b'],'deny':['x']}")
                        OURS("'commands':{'allow':['c','b'],'deny':['y']}"))
            .commands;
    CHECK_TEXT(values(arena, commands.allow), "b");
    CHECK_TEXT(values(arena, commands.deny), "x y");
    commands =
        load(arena, OURS("'commands':{'allow':[]}") OURS("'commands':{'allow':['a']}")).commands;
    CHECK(commands.has_allow_list && !commands.allow.count);
}

TEST(options_higher_variables_win)
{
    struct settings settings =
        load(arena, "SANDBOX_ENV=C=3,D=4" OURS("'setEnv':{'A':1,'B':true}") "-e A -e C=2");
    CHECK_TEXT(values(arena, settings.set_env), "B=true C=2 C=3 D=4");
    CHECK_TEXT(values(arena, settings.pass_env), "A");
    CHECK_TEXT(said, "SANDBOX_ENV overrides -e C");
}

TEST(options_network_modes)
{
    static const struct {
        const char *line;
        enum network_mode mode;
        const char *allowed;
    } cases[] = {
        {"--allow-domain a.test", NETWORK_PROXIED, "a.test"},
        {NETWORK("'allowDomains':['a.test']") "--allow-domain b.test", NETWORK_PROXIED,
         "a.test b.test"},
        {NETWORK("'allowDomains':['a.test']") "--network none", NETWORK_NONE, ""},
        {NETWORK("'allowDomains':['a.test']") "--network full", NETWORK_PROXIED, "a.test"},
        {NETWORK("'mode':'off'") "--allow-domain b.test", NETWORK_PROXIED, "b.test"},
        {NETWORK("'allowDomains':['a.test']") "--network off --allow-domain b.test",
         NETWORK_PROXIED, "b.test"},
        {"--deny-domain a.test", NETWORK_OFF, ""},
        {"--deny-domain a.test --network full", NETWORK_PROXIED, "*"},
        {"--preset go", NETWORK_PROXIED, "proxy.golang.org sum.golang.org storage.googleapis.com"},
        {"--preset go --network off", NETWORK_OFF, ""},
        {"--preset go --network full", NETWORK_FULL, ""},
        {OURS("'presets':['go']") "--network localhost", NETWORK_LOCALHOST, ""},
        {"QODER_SANDBOX_PROXY_COMMAND=p --preset go", NETWORK_PROXIED, ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct network_settings network = load(arena, cases[i].line).network;
        CHECK_TEXT(values(arena, network.allow_domains), cases[i].allowed);
        if (network.mode != cases[i].mode)
            check_fail(__FILE__, __LINE__, "%s: mode %d", cases[i].line, network.mode);
    }
    load(arena, "QODER_SANDBOX_PROXY_COMMAND=p --network off");
    CHECK(text_starts_with(said, "QODER_SANDBOX_PROXY_COMMAND overrides --network"));
}

TEST(options_ports)
{
    const char *line = "SANDBOX_PORTS=81" NETWORK("'hostPorts':[5,5.0],'publish':['8080:80']");
    struct network_settings network = load(arena, line).network;
    CHECK(network.mode == NETWORK_OFF && network.host_ports.count == 1);
    CHECK(network.published.count == 2 && network.published.items[1].host == 81);
    CHECK(network.published.items[0].host == 8080 && network.published.items[0].inside == 80);
    network = load(arena, arena_format(arena, "%s --network off", line)).network;
    CHECK(!network.host_ports.count && network.published.count == 1);
}

TEST(options_paths_expand_and_globs_quote_what_was_put_in)
{
    struct settings settings =
        load(arena, "V=/a[1] --allow-path ${V}/../b$V --allow-path ~/$$x --deny-path $V/*.key");
    CHECK_TEXT(values(arena, settings.allow_paths), "/b/a[1] /nonexistent/$x");
    CHECK_TEXT(values(arena, settings.deny_paths), "/a\\[1]/*.key");
}

TEST(options_tool_sandboxing_turns_tools_on)
{
    const char *line = "--settings {'tools':{'sandbox':false},'security':{'toolSandboxing':true}}";
    CHECK(!load(arena, line).enabled);
    CHECK(read_as(arena, OPTIONS_RUNS_TOOLS, line).settings.enabled);
}

TEST(options_give_a_confined_agent_its_preset)
{
    struct settings settings = read_as(arena, OPTIONS_NAMES_AGENT, "qodercli --x").settings;
    CHECK(settings.logins.count == 1 && settings.network.mode == NETWORK_PROXIED);
    CHECK_TEXT(settings.logins.items[0].source, "/nonexistent/.local/state/qodersbx/logins/qoder");
    const char *on_host = "--settings {'security':{'toolSandboxing':true}} qodercli";
    CHECK(!read_as(arena, OPTIONS_NAMES_AGENT, on_host).settings.logins.count);
    CHECK(!read_as(arena, OPTIONS_NAMES_AGENT, "other-agent").settings.logins.count);
}
