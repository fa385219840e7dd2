#include "front/cli/complete.h"

#include "front/cli/flags.h"
#include "front/cli/subcommand.h"
#include "policy/settings/preset.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

static void offer(const struct strings *candidates, const char *lead, const char *typed)
{
    puts("words");
    EACH (candidate, candidates)
        if (text_starts_with(*candidate, typed) && !strchr(*candidate, '\n'))
            printf("%s%s\n", lead, *candidate);
}

static const struct key *find_flag(const char *word)
{
    for (unsigned id = 0; id < FLAG_COUNT; id++) {
        const struct key *flag = flags_get(id);
        if (text_equal(flag->flag, word) || (strlen(word) == 2 && flag->letter == word[1]))
            return flag;
    }
    return NULL;
}

static void offer_values(struct arena *arena, const struct key *flag, const char *lead,
                         const char *typed)
{
    if (flag && (flag->type == TYPE_PATH || flag->type == TYPE_GLOB)) {
        puts("files");
        return;
    }
    struct strings values = flag == &keys[KEY_PRESETS] ? preset_names(arena) : (struct strings){0};
    for (const char *const *choice = flag ? flag->choices : NULL; choice && *choice; choice++)
        strings_add(arena, &values, *choice);
    offer(&values, lead, typed);
}

/* A subcommand's usage line is the one list of its own options and verbs. */
static struct strings usage_words(struct arena *arena, const char *usage)
{
    return text_split(arena, usage, " \n[]()|.=");
}

static void offer_options(struct arena *arena, const char *usage, const char *typed)
{
    struct strings options = {0};
    struct strings words = usage_words(arena, usage);
    EACH (word, &words)
        if (**word == '-' && !text_equal(*word, "--"))
            strings_add_once(arena, &options, *word);
    for (unsigned id = 0; id < FLAG_COUNT; id++)
        if (flags_get(id)->flag && (id == FLAG_HELP || strstr(usage, "OPTION")))
            strings_add_once(arena, &options, flags_get(id)->flag);
    offer(&options, "", typed);
}

static void offer_operands(struct arena *arena, const char *usage, bool is_first, const char *typed)
{
    struct strings candidates = {0};
    struct strings words = usage_words(arena, is_first ? usage : "");
    EACH (word, &words)
        if (islower((unsigned char)**word))
            strings_add(arena, &candidates, *word);
    if (strings_contain(&words, "AGENT"))
        candidates = preset_agents(arena);
    if (candidates.count)
        offer(&candidates, "", typed);
    else
        puts("files");
}

static void complete_after(struct arena *arena, const char *usage, char **words, char **at)
{
    bool takes_command = strstr(usage, "COMMAND");
    bool is_first = true;
    const struct key *awaited = NULL;
    for (; at[1]; at++) {
        if (awaited) {
            awaited = text_equal(*at, "=") ? awaited : NULL; /* Bash splits --vcs=hidden */
        } else if (takes_command && (**at != '-' || text_equal(*at, "--"))) {
            printf("command %td\n", at - words + 1 + (**at == '-'));
            return;
        } else if (**at == '-') {
            const struct key *flag = find_flag(*at);
            awaited = flag && flag->operand ? flag : NULL;
        } else {
            is_first = false;
        }
    }
    const char *typed = *at;
    size_t name_length = strcspn(typed, "=");
    if (awaited)
        offer_values(arena, awaited, "", typed + (*typed == '='));
    else if (*typed == '-' && typed[name_length])
        offer_values(arena, find_flag(arena_copy_bytes(arena, typed, name_length)),
                     arena_copy_bytes(arena, typed, name_length + 1), typed + name_length + 1);
    else if (*typed == '-')
        offer_options(arena, usage, typed);
    else if (takes_command)
        printf("command %td\n", at - words + 1);
    else
        offer_operands(arena, usage, is_first, typed);
}

void complete_print(struct arena *arena, char **words)
{
    const struct subcommand *named = subcommand_find(*words);
    if (*words && **words == '-') {
        complete_after(arena, "OPTION COMMAND", words, words);
    } else if (named && words[1]) {
        complete_after(arena, named->usage, words, words + 1);
    } else {
        struct strings names = {0};
        for (const struct subcommand *const *each = subcommand_list; *each; each++)
            strings_add(arena, &names, (*each)->name);
        offer(&names, "", *words ? *words : "");
    }
}
