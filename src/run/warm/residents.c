#include "run/warm/residents.h"

#include "base/line.h"

enum { MOST_NAMED = 4 };

struct residents_question {
    struct arena *arena;
    struct residents answer;
    bool is_answered;
};

static const char *name_some(struct arena *arena, struct strings *names)
{
    struct strings some = {0};
    strings_sort(names);
    for (size_t i = 0; i < names->count && i < MOST_NAMED; i++)
        strings_add(arena, &some,
                    line_printable(arena, arena_format(arena, "%.16s", names->items[i])));
    const char *text = strings_join(arena, &some, ", ");
    return names->count > some.count ? arena_format(arena, "%s and more", text) : text;
}

static bool on_census(void *context, struct message *message)
{
    struct residents_question *question = context;
    struct residents *answer = &question->answer;
    answer->ids = wire_get_strings(&message->payload, question->arena);
    struct strings names = wire_get_strings(&message->payload, question->arena);
    strings_sort(&answer->ids);
    answer->names = names.count ? name_some(question->arena, &names) : NULL;
    answer->listen = message->id;
    question->is_answered = true;
    return wire_is_whole(&message->payload);
}

struct residents residents_ask(struct arena *arena, struct peer *init, bool finds_listeners)
{
    struct residents_question question = {.arena = arena};
    channel_on(init->channel, MESSAGE_CENSUS, on_census, &question);
    channel_send(init->channel, MESSAGE_CENSUS, finds_listeners, NULL);
    while (!question.is_answered && !init->lost)
        loop_turn(init->loop);
    channel_on(init->channel, MESSAGE_CENSUS, NULL, NULL);
    return question.answer;
}
