#include "check.h"

#include "base/line.h"
#include "base/path.h"
#include "base/sha256.h"
#include "formats/json.h"

#include <string.h>

TEST(path_containment_goes_by_whole_components)
{
    CHECK(path_within("/srv/shop/a", "/srv/shop"));
    CHECK(path_within("/srv/shop", "/srv/shop"));
    CHECK(path_within("/srv", "/"));
    CHECK(!path_within("/srv/shop-old", "/srv/shop"));
    CHECK_TEXT(path_clean(arena, "/a//b/./../c/"), "/a/c");
    CHECK_TEXT(path_clean(arena, "/../.."), "/");
    CHECK_TEXT(path_resolve(arena, "/proc/self/root/no-such/x"), "/no-such/x");
}

TEST(sha256_matches_the_published_vectors)
{
    const char *two_blocks = "abcdbcdecdefdefgefghfghighijhijkijkljklmklmnlmnomnopnopq";
    struct sha256_hex hash = sha256_of("abc", 3);
    CHECK_TEXT(hash.text, "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
    hash = sha256_of(two_blocks, strlen(two_blocks));
    CHECK_TEXT(hash.text, "248d6a61d20638b8e5c026930c3e6039a33ce45964ff2167f6ecedd419db06c1");
}

TEST(json_keeps_order_and_lines)
{
    const char *text = "{\"b\": 1.50,\n\"a\": [true, null]}";
    struct error error;
    struct json *root = json_parse(arena, text, strlen(text), &error);
    CHECK(root && json_get(root, "a")->line == 2);
    json_put_text(arena, root, "b", "x\xff");
    AUTO_BUFFER struct buffer out = {0};
    json_write(root, JSON_ONE_LINE, &out);
    CHECK_TEXT(out.bytes, "{\"b\":\"x\xef\xbf\xbd\",\"a\":[true,null]}\n");
    CHECK(!json_parse(arena, text, strlen(text) - 2, &error));
    CHECK(text_starts_with(error.text, "line 2: "));
}

TEST(hostile_text_is_escaped_and_quoted)
{
    CHECK_TEXT(line_printable(arena, "a\033[2J\n\xc2\x9bé"), "a\\x1b[2J\\n\\xc2\\x9bé");
    CHECK_TEXT(text_quote(arena, "it's"), "'it'\\''s'");
    CHECK_TEXT(text_quote(arena, ""), "''");
}
