/* Any bytes are either written again with plain newlines, or refused with a line's number. */
#include "formats/scrub.h"
#include "formats/secret.h"
#include "formats/toolconf.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("\xef\xbb\xbf; c\r\n@a:registry=\"https://u:p@r/t/x/\" # c\r\nfund\n[s]\nk[]=\\;"),
    FUZZ_SEED("[global]\nindex-url: http://a # c\n  ; c\n  http://b\n\nx = y \\\n z\n! c"),
    FUZZ_SEED(
        "a.\"b\" = { c = [1, # c\n 'x'], d = { e = \"\"\"\n\\\"\"\"\" } }\n[[t]] # c\nf = true"),
    FUZZ_SEED("---\na:\n  \"//b\": # c\n    c: >\n      d\n  e:\n  - f: 'g'\nh: [\n i\n]\n"),
    FUZZ_SEED("<?xml v?><!-- c --><a b='c'><d><![CDATA[<]]></d>\n<e/><f><g></g ></f></a>"),
    FUZZ_SEED("\"\\e[A\": x # c\n--user \"a:b\" #c\nset colour #fff\n"),
    {0},
};

static const char *keep(void *arena, const struct toolconf *node)
{
    bool is_secret =
        node->value && (secret_is_assigned(node->value) || scrub_may_have_login(node->value) ||
                        secret_is_random(node->value, strlen(node->value)));
    return is_secret ? NULL : scrub_urls(arena, node->text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    static const char *const formats[] = {"ini",  "python-ini", "properties", "words",
                                          "curl", "toml",       "yaml",       "xml"};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        AUTO_ARENA struct arena arena = {0};
        struct error error;
        struct toolconf *root =
            toolconf_read(&arena, formats[i], (const char *)bytes, length, &error);
        if (!root && !text_starts_with(error.text, "line "))
            abort();
        const char *text = root ? toolconf_write(&arena, root, keep, &arena) : "";
        if (strchr(text, '\r'))
            abort();
    }
    return 0;
}
