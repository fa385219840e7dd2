#include "protocol/spawn.h"

void spawn_write(const struct spawn *spawn, struct buffer *payload)
{
    wire_put_u32(payload, spawn->script != NULL);
    wire_put_text(payload, spawn->script);
    wire_put_strings(payload, &spawn->words);
    wire_put_strings(payload, &spawn->environment);
    wire_put_text(payload, spawn->folder);
    wire_put_text(payload, spawn->zone_rule);
    wire_put_u32(payload, spawn->umask);
    wire_put_bytes(payload, spawn->limits, sizeof spawn->limits);
    wire_put_u32(payload, spawn->ignored_signals);
    wire_put_u64(payload, spawn->timeout_ms);
    wire_put_u32(payload, spawn->is_last);
    for (size_t i = 0; i < COUNT_OF(spawn->routes); i++)
        wire_put_u32(payload, spawn->routes[i]);
    wire_put_bytes(payload, &spawn->passed, sizeof spawn->passed);
    wire_put_u32(payload, spawn->input_length);
    wire_put_bytes(payload, spawn->input, spawn->input_length);
    wire_put_u32(payload, spawn->has_terminal);
    wire_put_u32(payload, spawn->reports_modes);
    wire_put_bytes(payload, &spawn->modes, sizeof spawn->modes);
    wire_put_bytes(payload, &spawn->size, sizeof spawn->size);
}

static bool routes_fit(const struct spawn *spawn, size_t descriptor_count)
{
    size_t first = spawn->has_terminal ? SPAWN_SCREEN + 1 : 0;
    for (size_t i = 0; i < COUNT_OF(spawn->routes); i++) {
        uint32_t route = spawn->routes[i];
        bool fits = route == SPAWN_ROUTE_TERMINAL ? spawn->has_terminal
                                                  : route >= first && route < descriptor_count;
        if (!fits && !(i == STDIN_FILENO && route == SPAWN_ROUTE_FILE))
            return false;
    }
    return spawn->passed.count <= SPAWN_MAX_PASSED &&
           descriptor_count >= first + spawn->passed.count;
}

bool spawn_read(struct arena *arena, struct message *message, struct spawn *spawn)
{
    struct wire *payload = &message->payload;
    bool has_script = wire_get_u32(payload);
    const char *script = wire_get_text(payload, arena);
    spawn->script = has_script ? script : NULL;
    spawn->words = wire_get_strings(payload, arena);
    spawn->environment = wire_get_strings(payload, arena);
    spawn->folder = wire_get_text(payload, arena);
    spawn->zone_rule = wire_get_text(payload, arena);
    spawn->umask = wire_get_u32(payload);
    wire_get_bytes(payload, spawn->limits, sizeof spawn->limits);
    spawn->ignored_signals = wire_get_u32(payload);
    spawn->timeout_ms = wire_get_u64(payload);
    spawn->is_last = wire_get_u32(payload);
    for (size_t i = 0; i < COUNT_OF(spawn->routes); i++)
        spawn->routes[i] = wire_get_u32(payload);
    wire_get_bytes(payload, &spawn->passed, sizeof spawn->passed);
    spawn->input_length = wire_get_u32(payload);
    spawn->input = wire_take(payload, spawn->input_length);
    spawn->has_terminal = wire_get_u32(payload);
    spawn->reports_modes = wire_get_u32(payload);
    wire_get_bytes(payload, &spawn->modes, sizeof spawn->modes);
    wire_get_bytes(payload, &spawn->size, sizeof spawn->size);
    return wire_is_whole(payload) && routes_fit(spawn, message->descriptor_count);
}

void spawn_write_intakes(const struct intakes *intakes, struct buffer *payload)
{
    for (size_t i = 0; i < COUNT_OF(intakes->of); i++) {
        wire_put_u64(payload, intakes->of[i].arrived);
        wire_put_u64(payload, intakes->of[i].unread);
    }
}

struct intakes spawn_read_intakes(struct wire *payload)
{
    struct intakes intakes;
    for (size_t i = 0; i < COUNT_OF(intakes.of); i++) {
        intakes.of[i].arrived = wire_get_u64(payload);
        intakes.of[i].unread = wire_get_u64(payload);
    }
    return intakes;
}

void spawn_write_outcome(const struct outcome *outcome, struct buffer *payload)
{
    wire_put_u32(payload, outcome->status);
    wire_put_u32(payload, outcome->signalled);
    wire_put_u32(payload, outcome->timed_out);
    wire_put_u32(payload, outcome->limits_hit);
    wire_put_u32(payload, outcome->leaves_processes);
    spawn_write_intakes(&outcome->intakes, payload);
    for (size_t i = 0; i < COUNT_OF(outcome->totals); i++)
        wire_put_u64(payload, outcome->totals[i]);
}

bool spawn_read_outcome(struct wire *payload, struct outcome *outcome)
{
    outcome->status = wire_get_u32(payload);
    outcome->signalled = wire_get_u32(payload);
    outcome->timed_out = wire_get_u32(payload);
    outcome->limits_hit = wire_get_u32(payload);
    outcome->leaves_processes = wire_get_u32(payload);
    outcome->intakes = spawn_read_intakes(payload);
    for (size_t i = 0; i < COUNT_OF(outcome->totals); i++)
        outcome->totals[i] = wire_get_u64(payload);
    return wire_is_whole(payload) && outcome->status <= UINT8_MAX;
}

void spawn_send_signal(struct channel *channel, uint32_t id, int number, bool whole_group)
{
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_u32(&payload, (uint32_t)number);
    wire_put_u32(&payload, whole_group);
    channel_send(channel, MESSAGE_SIGNAL, id, &payload);
}
