#include "front/cli/subcommand.h"

#include <stdio.h>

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

void subcommand_print_json(const struct json *value, enum json_style style)
{
    AUTO_BUFFER struct buffer out = {0};
    json_write(value, style, &out);
    fwrite(buffer_text(&out), 1, out.length, stdout);
}
