#include "cli/subcommand.h"
#include "util/text.h"

static const struct subcommand *const subcommands[] = {
#define SUBCOMMAND(name) &cmd_##name,
#include "cli/subcommands.def"
#undef SUBCOMMAND
    NULL,
};

int main(int argc, char **argv)
{
    AUTO_ARENA struct arena arena = {0};
    for (const struct subcommand *const *each = subcommands; argc > 1 && *each; each++)
        if (text_equal((*each)->name, argv[1]))
            return (*each)->run(&arena, argv + 2);
    return STATUS_FAILED;
}
