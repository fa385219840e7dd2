#include "front/cli/subcommand.h"

#include "base/text.h"

const struct subcommand *const subcommand_list[] = {
#define SUBCOMMAND(name) &cmd_##name,
#include "front/cli/subcommands.def"
#undef SUBCOMMAND
    NULL,
};

const struct subcommand *subcommand_find(const char *name)
{
    const struct subcommand *const *each = subcommand_list;
    while (*each && !text_equal((*each)->name, name))
        each++;
    return *each;
}
