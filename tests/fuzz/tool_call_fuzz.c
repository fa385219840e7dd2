/* Any bytes, as a request of a confined agent's hook: an error, or a call within its bounds. */
#include "fuzz.h"

#include "run/hook/tool_call.h"

#include <stdlib.h>
#include <string.h>

const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("{\"hook_event_name\":\"PreToolUse\",\"tool_name\":\"Bash\",\"cwd\":\"/a\","
              "\"tool_input\":{\"command\":\"ls\",\"workdir\":\"../b\"},\"tool_use_id\":\"1\"}"),
    FUZZ_SEED("{\"hook_event_name\":\"AfterTool\",\"tool_response\":{\"llmContent\":"
              "\"Output: a\\nExit Code: 2\",\"exit\":1e9},\"error\":\"Exit code 1\"}"),
    {0},
};

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer reply = {0};
    struct strings tools = {0};
    struct tool_call call;
    struct error error;
    strings_add(&arena, &tools, "Bash");
    if (!tool_call_read(&arena, &tools, (const char *)bytes, length, &call, &error))
        return 0;
    tool_call_answer(call.event, call.output, false, &reply);
    if (call.status < -1 || call.status > 255 || (call.folder && strstr(call.folder, "/../")) ||
        !json_parse(&arena, reply.bytes, reply.length, &error))
        abort();
    return 0;
}
