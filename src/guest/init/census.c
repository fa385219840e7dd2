#include "guest/init/census.h"

#include "guest/init/sessions.h"
#include "guest/init/trace.h"

enum { MOST_LISTED = 100000 }; /* so that the answer fits in a frame */

bool census_answer(void *channel, struct message *message)
{
    AUTO_ARENA struct arena arena = {0};
    AUTO_BUFFER struct buffer payload = {0};
    struct strings ids = {0};
    struct strings names = {0};
    const char *own_name = sessions_examine(&arena, 1).name;
    struct pids all = sessions_list(&arena, sessions_is, &(pid_t){0});
    for (size_t i = 0; i < all.count && i < MOST_LISTED; i++) {
        struct process_state process = sessions_examine(&arena, all.items[i]);
        if (!process.name || process.state == 'Z')
            continue;
        strings_add(&arena, &ids, arena_format(&arena, "%d", all.items[i]));
        if (!text_equal(process.name, own_name))
            strings_add(&arena, &names, process.name);
    }
    wire_put_strings(&payload, &ids);
    wire_put_strings(&payload, &names);
    channel_send(channel, MESSAGE_CENSUS, message->id && trace_finds_listener(), &payload);
    return true;
}
