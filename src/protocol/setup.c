#include "protocol/setup.h"

void setup_write(const struct setup *setup, struct buffer *payload)
{
    wire_put_u32(payload, SETUP_VERSION);
    wire_put_u32(payload, setup->uid);
    wire_put_u32(payload, setup->gid);
    wire_put_u32(payload, (uint32_t)setup->groups.count);
    EACH (group, &setup->groups)
        wire_put_u32(payload, *group);
    wire_put_u32(payload, setup->switches_ids);
    wire_put_u32(payload, setup->links_down);
    wire_put_u32(payload, setup->sees_attempts);
    wire_put_u32(payload, setup->has_own_system);
    wire_put_u32(payload, setup->expects_gvisor);
    wire_put_u32(payload, setup->passes_environment);
    wire_put_u32(payload, setup->patience_ms);
    wire_put_u32(payload, setup->process_limit);
    wire_put_strings(payload, &setup->environment);
    wire_put_strings(payload, &setup->scratch);
    wire_put_strings(payload, &setup->links);
    wire_put_strings(payload, &setup->writable);
    wire_put_strings(payload, &setup->mount_points);
    wire_put_text(payload, setup->engine_settings);
    wire_put_strings(payload, &setup->addresses);
    wire_put_strings(payload, &setup->devices);
    wire_put_u32(payload, setup->admits_nvidia);
    wire_put_u32(payload, (uint32_t)setup->checks.count);
    EACH (check, &setup->checks) {
        wire_put_text(payload, check->path);
        wire_put_u64(payload, check->inode);
    }
}

bool setup_read(struct arena *arena, struct wire *payload, struct setup *setup, struct error *error)
{
    *setup = (struct setup){0};
    uint32_t version = wire_get_u32(payload);
    if (version != SETUP_VERSION)
        return error_set(
            error, "the sandbox's init speaks version %d of the channel, and qodersbx version %u",
            SETUP_VERSION, version);
    setup->uid = wire_get_u32(payload);
    setup->gid = wire_get_u32(payload);
    for (uint32_t left = wire_get_u32(payload); left && !payload->broken; left--)
        PUSH(arena, &setup->groups, wire_get_u32(payload));
    setup->switches_ids = wire_get_u32(payload);
    setup->links_down = wire_get_u32(payload);
    setup->sees_attempts = wire_get_u32(payload);
    setup->has_own_system = wire_get_u32(payload);
    setup->expects_gvisor = wire_get_u32(payload);
    setup->passes_environment = wire_get_u32(payload);
    setup->patience_ms = wire_get_u32(payload);
    setup->process_limit = wire_get_u32(payload);
    setup->environment = wire_get_strings(payload, arena);
    setup->scratch = wire_get_strings(payload, arena);
    setup->links = wire_get_strings(payload, arena);
    setup->writable = wire_get_strings(payload, arena);
    setup->mount_points = wire_get_strings(payload, arena);
    setup->engine_settings = wire_get_text(payload, arena);
    setup->addresses = wire_get_strings(payload, arena);
    setup->devices = wire_get_strings(payload, arena);
    setup->admits_nvidia = wire_get_u32(payload);
    for (uint32_t left = wire_get_u32(payload); left && !payload->broken; left--) {
        const char *path = wire_get_text(payload, arena);
        PUSH(arena, &setup->checks, (struct setup_check){path, wire_get_u64(payload)});
    }
    return wire_is_whole(payload) || error_set(error, "the sandbox's setup is malformed");
}
