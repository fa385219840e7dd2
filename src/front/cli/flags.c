#include "front/cli/flags.h"

#include "base/spelling.h"

#include <string.h>

/* clang-format off */
static const struct key keyless[FLAG_COUNT - KEY_COUNT] = {
    {.flag = "--workspace", .operand = "DIR", .type = TYPE_PATH,
     .help = "The project's folder; by default the nearest with .git or .qoder"},
    {.flag = "--settings", .operand = "FILE", .type = TYPE_PATH,
     .help = "One more settings file, or JSON that starts with {"},
    {.letter = 'c', .operand = "SCRIPT", .type = TYPE_TEXT,
     .help = "Run a script with bash, or with sh where there is none"},
    {.flag = "--yes", .letter = 'y', .help = "Confirm what would be asked"},
    {.flag = "--escalate", .help = "Ask to run the command on the host"},
    {.flag = "--enforce", .help = "The sandbox is on, whatever variables and settings say"},
    {.flag = "--dry-run", .letter = 'n', .help = "Say what would run and how"},
    {.flag = "--quiet", .letter = 'q', .help = "No notices but those about lost protection"},
    {.flag = "--help", .letter = 'h', .help = "Show this help"},
    {.flag = "--version", .help = "Show the version"},
};
/* clang-format on */

const struct key *flags_get(unsigned id)
{
    return id < KEY_COUNT ? &keys[id] : &keyless[id - KEY_COUNT];
}

bool flags_at_option(const struct flag_reader *reader)
{
    const char *word = *reader->next;
    return reader->letters || (word && word[0] == '-' && word[1] && !text_equal(word, "--"));
}

static bool find(const struct flag_reader *reader, const char *name, struct flag_found *found)
{
    *found = (struct flag_found){0};
    for (const struct own_option *own = reader->own; own && own->name; own++) {
        if (text_equal(own->name, name)) {
            found->own = own;
            return true;
        }
    }
    for (; found->id < FLAG_COUNT; found->id++) {
        const struct key *flag = flags_get(found->id);
        if (text_equal(flag->flag, name) || (flag->letter == name[1] && !name[2]))
            return true;
    }
    return false;
}

static bool refuse_unknown(struct arena *arena, const struct flag_reader *reader, const char *name,
                           struct error *error)
{
    struct strings known = {0};
    for (const struct own_option *own = reader->own; own && own->name; own++)
        strings_add(arena, &known, own->name);
    for (unsigned id = 0; id < FLAG_COUNT; id++)
        if (flags_get(id)->flag)
            strings_add(arena, &known, flags_get(id)->flag);
    const char *guess = spelling_guess(name, &known);
    if (guess)
        return error_set(error, "unknown option %s; did you mean %s?", name, guess);
    return error_set(error, "unknown option %s; qodersbx --help lists the options", name);
}

static bool refuse_value(const struct flag_found *found, const char *name, struct error *error)
{
    error_set(error, "%s takes no value", name);
    if (found->own || found->id != KEY_ENABLED)
        return false;
    if (text_equal(found->value, "false") || text_equal(found->value, "0"))
        return error_hint(error, "--backend chooses a backend, and QODER_SANDBOX=false is off");
    return error_hint(error, "to choose a backend, write --backend %s",
                      *found->value ? found->value : "NAME");
}

bool flags_take(struct arena *arena, struct flag_reader *reader, struct flag_found *found,
                struct error *error)
{
    const char *word =
        reader->letters ? arena_format(arena, "-%s", reader->letters) : *reader->next++;
    const char *rest = word + (word[1] == '-' ? strcspn(word, "=") : 2);
    const char *name = arena_copy_bytes(arena, word, (size_t)(rest - word));
    reader->letters = NULL;
    if (!find(reader, name, found))
        return refuse_unknown(arena, reader, name, error);
    bool takes_value = found->own ? found->own->value || found->own->values
                                  : flags_get(found->id)->operand != NULL;
    if (*rest == '=' || (*rest && takes_value))
        found->value = rest + (*rest == '=');
    else if (*rest)
        reader->letters = rest;
    if (!takes_value)
        return !found->value || refuse_value(found, name, error);
    if (found->own && found->own->present)
        return true;
    if (!found->value && *reader->next && !text_equal(*reader->next, "--"))
        found->value = *reader->next++;
    return found->value || error_set(error, "%s needs a value; see qodersbx --help", name);
}
