#include "policy/checker/windows/ps_bind.h"

#include "policy/checker/windows/ps_value.h"

#include <ctype.h>
#include <string.h>

static const char common_switches[] =
    "recurse force whatif confirm append verbose debug wait passthru file directory";
static const char common_valued[] = "erroraction ea warningaction wa informationaction infa "
                                    "outbuffer ob progressaction encoding credential";
static const char variable_makers[] = "outvariable ov errorvariable ev warningvariable wv "
                                      "informationvariable iv pipelinevariable pv";

/* The first entry of the list that starts with `name`, or that equals it. */
static const char *find_entry(struct arena *arena, const char *list, const char *name, bool whole)
{
    size_t length = strlen(name);
    while (*(list += strspn(list, " |"))) {
        size_t size = strcspn(list, " |");
        if ((whole ? length == size : length <= size) && strncmp(list, name, length) == 0)
            return arena_copy_bytes(arena, list, size);
        list += size;
    }
    return NULL;
}

/* A start that fits several names is an error in PowerShell; the reading that harms most is taken.
 */
static const char *resolve(struct arena *arena, const char *parameters, const char *name,
                           bool *valued)
{
    if (text_starts_with("literalpath", name) || value_listed(name, "lp pspath"))
        name = "path";
    const char *lists[] = {common_switches, parameters, common_valued, variable_makers};
    for (int whole = 1; whole >= 0; whole--) {
        for (size_t i = 0; i < COUNT_OF(lists); i++) {
            /* Of equal names, a command's own comes first. */
            const char *list = lists[whole && i < 2 ? 1 - i : i];
            const char *found = find_entry(arena, list, name, whole);
            *valued = found && list != common_switches;
            if (found)
                return found;
        }
    }
    return name;
}

static bool is_parameter(const char *word)
{
    return word[0] == '-' && (isalpha((unsigned char)word[1]) || word[1] == '?');
}

static const char *plain(const char *word)
{
    return word + (*word == *PS_SIGN_LITERAL);
}

const char *ps_bind_value(const struct ps_call *call, const char *name)
{
    EACH (argument, &call->arguments)
        if (text_equal(argument->name, name))
            return argument->value;
    return NULL;
}

bool ps_bind_switch(const struct ps_call *call, const char *name)
{
    const char *value = ps_bind_value(call, name);
    return value && !text_equal(value, "False");
}

static void bind_positions(struct ps_call *call, const char *parameters)
{
    struct arena *arena = call->judge->arena;
    struct strings names =
        text_split(arena, arena_copy_bytes(arena, parameters, strcspn(parameters, "|")), " ");
    size_t next = 0;
    EACH (argument, &call->arguments) {
        while (!*argument->name && next < names.count &&
               judge_spend(call->judge, call->arguments.count) &&
               ps_bind_value(call, names.items[next]))
            next++;
        if (!*argument->name && next < names.count)
            argument->name = names.items[next++];
    }
}

struct ps_call ps_bind(struct judge *judge, const char *parameters, const char *const *words,
                       size_t count)
{
    struct arena *arena = judge->arena;
    struct ps_call call = {.judge = judge};
    for (size_t at = 0; at < count && judge_spend(judge, strlen(parameters) / 8); at++) {
        struct ps_argument argument = {"", plain(words[at])};
        if (is_parameter(words[at])) {
            bool valued = false;
            char *name = text_lower(arena, words[at] + 1);
            bool has_colon = text_ends_with(name, ":");
            name[strlen(name) - has_colon] = '\0';
            argument.name = resolve(arena, parameters, name, &valued);
            bool takes_next =
                at + 1 < count && (has_colon || (valued && !is_parameter(words[at + 1])));
            argument.value = takes_next ? plain(words[++at]) : "True";
        }
        if (value_listed(argument.name, variable_makers))
            ps_value_write(judge, argument.value + (*argument.value == '+'), MARK_UNKNOWN);
        PUSH(arena, &call.arguments, argument);
    }
    bind_positions(&call, parameters);
    return call;
}

struct strings ps_bind_flatten(struct arena *arena, const struct call *call, bool bare_blocks)
{
    struct strings words = {0};
    strings_add(arena, &words, call->words[0]);
    for (size_t at = 1; at < call->count; at++) {
        const char *word = call->words[at];
        if (is_parameter(word) && text_ends_with(word, ":") && at + 1 < call->count)
            word = arena_format(arena, "%s%s", word, plain(call->words[++at]));
        struct strings items = ps_value_items(arena, plain(word));
        EACH (item, &items) {
            const char *text = ps_value_text(arena, *item);
            bool braced = **item == *PS_SIGN_BLOCK && !bare_blocks;
            strings_add(arena, &words, braced ? arena_format(arena, "{%s}", text) : text);
        }
    }
    return words;
}
