/* Whatever a sandbox sends, the host's channel neither crashes nor keeps a descriptor. */
#include "fuzz.h"

#include "base/file.h"
#include "protocol/setup.h"
#include "protocol/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>

/* The header is type, three bytes of uses, id and length. */
const struct fuzz_seed fuzz_seeds[] = {
    FUZZ_SEED("\x02\0\0\0\0\0\0\0\0\0\0\0"),
    FUZZ_SEED("\x03\0\0\0\0\0\0\0\x06\0\0\0\x02\0\0\0no"),
    FUZZ_SEED("\x0d\x03\0\0\x50\0\0\0\0\0\0\0"
              "\x80\0\0\0\x03\0\0\0\x02\0\0\0hi"
              "\x82\0\0\0\x03\0\0\0\0\0\0\0"),
    FUZZ_SEED("\x80\0\0\0\x02\0\0\0\x03\0\0\0out"
              "\x81\0\0\0\x02\0\0\0\x04\0\0\0\0\0\0\0"
              "\x83\0\0\0\x02\0\0\0\0\0\0\0"),
    FUZZ_SEED("\x0a\0\0\0\x01\0\0\0\x30\0\0\0"
              "\x07\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
              "\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0"),
    FUZZ_SEED("\x04\x29\0\0\x01\0\0\0\x10\0\0\0\x01\0\0\0\x01\0\0\0x\x01\0\0\0\0\0\0"),
    {0},
};

static bool read_every_way(UNUSED void *context, struct message *message)
{
    AUTO_ARENA struct arena arena = {0};
    struct wire as_setup = message->payload;
    struct wire as_outcome = message->payload;
    struct setup setup;
    struct outcome outcome;
    struct spawn spawn;
    setup_read(&arena, &as_setup, &setup, &(struct error){0});
    if (spawn_read_outcome(&as_outcome, &outcome) && outcome.status > UINT8_MAX)
        abort();
    spawn_read(&arena, message, &spawn);
    return true;
}

static void on_end(void *ended, UNUSED const char *fault)
{
    *(bool *)ended = true;
}

/* Of the lowest descriptors, where a leak would show. */
static int count_open(void)
{
    int count = 0;
    for (int fd = 0; fd < 16; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void feed(const uint8_t *bytes, size_t length, bool passes_descriptors)
{
    int link[2];
    int stream[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, link) < 0 ||
        socketpair(AF_UNIX, SOCK_STREAM, 0, stream) < 0 ||
        !file_write_all(link[1], bytes, length) || shutdown(link[1], SHUT_WR) < 0)
        abort();
    struct loop *loop = loop_new();
    struct channel *channel = channel_new(
        loop, &(struct link){
                  .input = link[0], .output = link[0], .passes_descriptors = passes_descriptors});
    bool ended = false;
    for (int type = MESSAGE_SETUP; type < MESSAGE_TYPE_COUNT; type++)
        channel_on(channel, (enum message_type)type, read_every_way, NULL);
    channel_on_end(channel, on_end, &ended);
    channel_send_descriptors(channel, MESSAGE_SPAWN, 1, NULL,
                             &(struct descriptor){.fd = stream[0], .use = USE_SOCKET}, 1);
    while (!ended)
        loop_turn(loop);
    channel_free(channel);
    loop_free(loop);
    close(link[1]);
    close(stream[1]);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    signal(SIGPIPE, SIG_IGN);
    int before = count_open();
    feed(bytes, length, length % 4 == 1);
    if (count_open() != before)
        abort();
    return 0;
}
