#include "front/cli/help.h"

#include "front/cli/flags.h"
#include "policy/settings/preset.h"

#include <string.h>

enum { INDENT = 27, WIDTH = 80 };

static void print_row(struct arena *arena, const char *left, const char *text)
{
    int column = printf("  %-*s", INDENT - 3, left);
    struct strings words = text_split(arena, text, " ");
    EACH (word, &words) {
        if (column + 1 + (int)strlen(*word) > WIDTH)
            column = printf("\n%*s", INDENT - 1, "") - 1;
        column += printf(" %s", *word);
    }
    putchar('\n');
}

static const char *describe(struct arena *arena, unsigned id)
{
    const struct key *flag = flags_get(id);
    const char *text = flag->help;
    if (id == KEY_PRESETS) {
        struct strings names = preset_names(arena);
        return arena_format(arena, "%s: %s", text, strings_join(arena, &names, ", "));
    }
    if (flag->choices)
        text = arena_format(arena, "%s: %s", text, keys_choices(arena, flag));
    if (flag->choices && flag->fallback)
        text = arena_format(arena, "%s (default: %s)", text, flag->fallback);
    return text;
}

static void print_options(struct arena *arena)
{
    puts("\nOptions:");
    for (unsigned id = 0; id < FLAG_COUNT; id++) {
        const struct key *flag = flags_get(id);
        struct strings left = {0};
        if (flag->letter)
            strings_add(arena, &left,
                        arena_format(arena, "-%c%s", flag->letter, flag->flag ? "," : ""));
        if (flag->flag)
            strings_add(arena, &left, flag->flag);
        if (flag->operand)
            strings_add(arena, &left, flag->operand);
        if (left.count)
            print_row(arena, strings_join(arena, &left, " "), describe(arena, id));
    }
}

void help_usage(FILE *out)
{
    fputs("Usage: qodersbx OPTION... [--] [COMMAND [ARG...]]\n"
          "       qodersbx SUBCOMMAND [ARG...]\n"
          "\n"
          "Runs a command in a sandbox, where it can change the project's folder and cannot\n"
          "reach the rest of the disk, the network or your secrets:\n"
          "\n"
          "  qodersbx --sandbox make test\n",
          out);
}

void help_all(struct arena *arena)
{
    help_usage(stdout);
    puts("\nSubcommands:");
    for (const struct subcommand *const *each = subcommand_list; *each; each++)
        printf("  %-12s%s\n", (*each)->name, (*each)->summary);
    print_options(arena);
    print_row(arena, "--schema", "Print the JSON Schema of the settings files");
    puts("\nQODER_SANDBOX beats the options, which beat the settings files. More is in\n"
         "qodersbx SUBCOMMAND --help, man qodersbx-tutorial and man qodersbx.");
}

void help_subcommand(struct arena *arena, const struct subcommand *subcommand)
{
    const char *details = subcommand->details;
    printf("Usage: qodersbx %s %s\n\n%s\n", subcommand->name, subcommand->usage,
           subcommand->summary);
    if (details)
        printf("\n%s%s", details, text_ends_with(details, "\n") ? "" : "\n");
    if (strstr(subcommand->usage, "OPTION"))
        print_options(arena);
}
