/* Any bytes, as a dotenv file: an error with a line, or variables that read back the same. */
#include "fuzz.h"

#include "base/buffer.h"
#include "formats/dotenv.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("\xef\xbb\xbf# c\r\nexport A = b c # d\r\nB=#e\r\n"),
    FUZZ_SEED("A='b\nc' # d\nB=\"\\n\\\"\\$\\x\"\nC=`d`"),
    FUZZ_SEED("A=b\nB=${A}${A}\nC=\"${B:-x}${D:-y}${E}\"\nA=${C}${C}\n"),
    FUZZ_SEED("\xff\xfe"
              "A\0=\0\x3d\xd8\x00\xde\r\0\n\0"),
    {0},
};

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void write_quoted(const char *name, const char *value, struct buffer *text)
{
    buffer_format(text, "%s=\"", name);
    for (; *value; value++) {
        if (strchr("\"\\$\r", *value))
            buffer_add_char(text, '\\');
        buffer_add(text, *value == '\r' ? "r" : value, 1);
    }
    buffer_add_text(text, "\"\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer text = {0};
    struct error error;
    struct dotenv file;
    struct dotenv again;
    if (!dotenv_parse(&arena, (const char *)bytes, length, &file, &error)) {
        require(text_starts_with(error.text, "line "));
        return 0;
    }
    EACH (name, &file.names)
        write_quoted(*name, map_get(&file.values, *name), &text);
    require(dotenv_parse(&arena, buffer_text(&text), text.length, &again, &error));
    require(again.names.count == file.names.count);
    EACH (name, &file.names)
        require(text_equal(map_get(&file.values, *name), map_get(&again.values, *name)));
    return 0;
}
