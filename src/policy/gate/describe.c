#include "policy/gate/describe.h"

#include "formats/redact.h"

#include <string.h>

enum { RECORD_COMMAND_BYTES = 16384, RECORD_FINDINGS = 16, RECORD_MESSAGE_BYTES = 1024 };

/* A value that was passed by name may be a secret whatever the name is. Short ones and paths are
 * left in, since an effect cannot be told without them. */
static void add_passed(struct arena *arena, struct strings *values, const char *value)
{
    if (value && strlen(value) >= 12 && *value != '/')
        strings_add(arena, values, value);
}

static struct strings secret_values(struct arena *arena, const struct settings *settings)
{
    struct strings values = {0};
    EACH (name, &settings->pass_env)
        add_passed(arena, &values, text_from_environment(name->value));
    EACH (pair, &settings->set_env) {
        const char *value = strchr(pair->value, '=');
        if (value && !text_equal(redact_text(arena, NULL, pair->value), pair->value))
            strings_add(arena, &values, value + 1);
        else if (value)
            add_passed(arena, &values, value + 1);
    }
    const char *key_name = settings->review.api_key_variable;
    if (key_name && text_from_environment(key_name))
        strings_add(arena, &values, text_from_environment(key_name));
    return values;
}

const char *describe_redact(struct arena *arena, const struct settings *settings, const char *text)
{
    struct strings values = secret_values(arena, settings);
    return redact_text(arena, &values, text);
}

static struct strings command_words(struct arena *arena, const struct gate_request *request)
{
    struct strings values = secret_values(arena, request->settings);
    if (!request->script)
        return redact_words(arena, &values, request->words);
    struct strings words = {0};
    strings_add(arena, &words, "bash");
    strings_add(arena, &words, "-c");
    strings_add(arena, &words, redact_text(arena, &values, request->script));
    return words;
}

const char *describe_command(struct arena *arena, const struct gate_request *request)
{
    if (request->script)
        return describe_redact(arena, request->settings, request->script);
    struct strings words = command_words(arena, request);
    return words.count ? strings_quote(arena, &words) : "a shell";
}

struct strings describe_effects(struct arena *arena, const struct settings *settings,
                                const struct verdict *verdict, enum command_class class)
{
    struct strings values = secret_values(arena, settings);
    struct strings effects = {0};
    EACH (finding, &verdict->findings)
        if (finding->class == class)
            strings_add(arena, &effects, redact_text(arena, &values, finding->message));
    return effects;
}

struct strings describe_expansion(struct arena *arena, const struct settings *settings,
                                  const struct verdict *verdict)
{
    struct strings values = secret_values(arena, settings);
    struct strings lines = {0};
    EACH (line, &verdict->lines)
        strings_add(arena, &lines, redact_text(arena, &values, *line));
    return lines;
}

/* Cut short, so that one command cannot rotate the others out of the log. */
static void put_command(struct arena *arena, struct json *record, const struct strings *words)
{
    struct json *command = json_put_array(arena, record, "command");
    size_t room = RECORD_COMMAND_BYTES;
    EACH (word, words) {
        size_t length = strlen(*word);
        if (length >= room) {
            json_put_text(arena, command, NULL, arena_copy_bytes(arena, *word, room));
            json_put_bool(arena, record, "truncated", true);
            return;
        }
        json_put_text(arena, command, NULL, *word);
        room -= length + 1;
    }
}

static void put_findings(struct arena *arena, struct json *record, const struct settings *settings,
                         const struct verdict *verdict)
{
    struct json *findings = json_put_array(arena, record, "findings");
    size_t count = 0;
    EACH (finding, &verdict->findings) {
        if (finding->class != CLASS_DANGEROUS || count++ >= RECORD_FINDINGS)
            continue;
        struct json *entry = json_put_object(arena, findings, NULL);
        json_put_text(arena, entry, "rule", finding->rule);
        json_put_text(arena, entry, "message",
                      arena_format(arena, "%.*s", RECORD_MESSAGE_BYTES,
                                   describe_redact(arena, settings, finding->message)));
    }
}

void describe_record(struct arena *arena, struct json *record, const struct gate_request *request,
                     const struct verdict *verdict)
{
    struct strings words = command_words(arena, request);
    put_command(arena, record, &words);
    json_put_text(arena, record, "backend", request->plan ? request->plan->target.backend : NULL);
    json_put_text(arena, record, "class", judge_class_name(verdict->class));
    if (verdict->class == CLASS_DANGEROUS)
        put_findings(arena, record, request->settings, verdict);
    if (request->escalate)
        json_put_bool(arena, record, "escalate", true);
}
