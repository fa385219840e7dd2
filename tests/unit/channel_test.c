#include "check.h"

#include "protocol/frame.h"
#include "protocol/setup.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>

enum { MEBIBYTE = 1024 * 1024, TURNS = 100000 };

/* Two channels on one loop. The far one keeps the descriptors that it gets. */
struct bench {
    struct loop *loop;
    struct channel *near;
    struct channel *far;
    int raw_link; /* the near one's descriptor, for writing frames past it */
    struct descriptor received[MESSAGE_MAX_DESCRIPTORS];
    size_t received_count;
    const char *fault;
    struct timer tick;
};

static bool keep_descriptor(void *context, struct message *message)
{
    struct bench *bench = context;
    bench->received[bench->received_count++] = message->descriptors[0];
    fd_take(&message->descriptors[0].fd);
    return true;
}

static void note_fault(void *context, const char *fault)
{
    ((struct bench *)context)->fault = fault;
}

static void do_nothing(UNUSED void *context)
{
}

static void turn(struct bench *bench)
{
    loop_start_timer(bench->loop, &bench->tick, 0);
    loop_turn(bench->loop);
}

static void open_bench(struct bench *bench, bool passes_descriptors)
{
    int ends[2];
    signal(SIGPIPE, SIG_IGN);
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
    *bench =
        (struct bench){.loop = loop_new(), .raw_link = ends[0], .tick = {.expired = do_nothing}};
    struct channel **sides[] = {&bench->near, &bench->far};
    for (size_t i = 0; i < 2; i++)
        *sides[i] =
            channel_new(bench->loop, &(struct link){.input = ends[i],
                                                    .output = ends[i],
                                                    .passes_descriptors = passes_descriptors});
    channel_on(bench->far, MESSAGE_SPAWN, keep_descriptor, bench);
    channel_on_end(bench->far, note_fault, bench);
}

static void close_bench(struct bench *bench)
{
    channel_free(bench->near);
    channel_free(bench->far);
    loop_free(bench->loop);
}

/* Sends one end of a socket pair. Gives the end that was kept, and the one that arrived. */
static void send_socket(struct bench *bench, int *kept, int *arrived)
{
    int ends[2];
    CHECK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    size_t index = bench->received_count;
    channel_send_descriptors(bench->near, MESSAGE_SPAWN, 1, NULL,
                             &(struct descriptor){.fd = ends[1], .use = USE_SOCKET}, 1);
    for (int i = 0; i < TURNS && bench->received_count == index; i++)
        turn(bench);
    CHECK(bench->received_count > index);
    *kept = ends[0];
    *arrived = bench->received[index].fd;
    fcntl(*arrived, F_SETFL, O_NONBLOCK);
}

static ssize_t await_read(struct bench *bench, int fd, char *bytes, size_t size)
{
    ssize_t got = -1;
    for (int i = 0; i < TURNS && (got = read(fd, bytes, size)) < 0; i++)
        turn(bench);
    return got;
}

TEST(channel_carries_a_socket_with_its_half_close)
{
    for (int direct = 0; direct < 2; direct++) {
        struct bench bench;
        int kept;
        int arrived;
        char bytes[8];
        open_bench(&bench, direct);
        send_socket(&bench, &kept, &arrived);
        CHECK(write(kept, "ask", 3) == 3 && shutdown(kept, SHUT_WR) == 0);
        CHECK(await_read(&bench, arrived, bytes, sizeof bytes) == 3);
        CHECK(await_read(&bench, arrived, bytes, sizeof bytes) == 0);
        CHECK(write(arrived, "reply", 5) == 5 && close(arrived) == 0);
        CHECK(await_read(&bench, kept, bytes, sizeof bytes) == 5 && memcmp(bytes, "reply", 5) == 0);
        CHECK(await_read(&bench, kept, bytes, sizeof bytes) == 0);
        close(kept);
        close_bench(&bench);
    }
}

TEST(channel_stalled_tunnel_is_bounded_and_holds_up_no_other)
{
    struct bench bench;
    int kept[2];
    int arrived[2];
    open_bench(&bench, false);
    send_socket(&bench, &kept[0], &arrived[0]);
    send_socket(&bench, &kept[1], &arrived[1]);
    char *bytes = arena_alloc(arena, MEBIBYTE);
    ssize_t accepted = 0;
    for (int i = 0; i < 200; i++) {
        ssize_t written = write(kept[0], bytes, MEBIBYTE);
        accepted += written > 0 ? written : 0;
        turn(&bench);
    }
    CHECK(accepted > 0 && accepted < 4L * MEBIBYTE);
    CHECK(write(kept[1], "x", 1) == 1 && await_read(&bench, arrived[1], bytes, 2) == 1);
    close(kept[0]);
    for (ssize_t got; (got = await_read(&bench, arrived[0], bytes, MEBIBYTE)) > 0;)
        accepted -= got;
    CHECK(accepted == 0 && !bench.fault);
    close_bench(&bench);
}

static bool ends_the_channel(struct frame frame, const void *payload, int times)
{
    struct bench bench;
    int kept;
    int arrived;
    open_bench(&bench, false);
    send_socket(&bench, &kept, &arrived);
    AUTO_BUFFER struct buffer bytes = {0};
    for (int i = 0; i < times; i++) {
        frame_write_header(&frame, buffer_reserve(&bytes, FRAME_HEADER_SIZE));
        buffer_commit(&bytes, FRAME_HEADER_SIZE);
        buffer_add(&bytes, payload, payload ? frame.length : 0);
    }
    for (int i = 0; i < 200; i++) {
        ssize_t written = write(bench.raw_link, bytes.bytes, bytes.length);
        buffer_consume(&bytes, written > 0 ? (size_t)written : 0);
        turn(&bench);
    }
    close(kept);
    close(arrived);
    close_bench(&bench);
    return bench.fault;
}

TEST(channel_ends_on_a_hostile_frame)
{
    const char *zeroes = arena_alloc(arena, MEBIBYTE);
    struct frame data = {.type = FRAME_DATA, .id = 3, .length = MEBIBYTE / 4};
    CHECK(!ends_the_channel(data, zeroes, 1));
    CHECK(ends_the_channel(data, zeroes, 8)); /* past the window */
    CHECK(ends_the_channel((struct frame){.type = FRAME_CREDIT, .id = 3, .length = 4}, "\1\0\0\0",
                           1));
    CHECK(ends_the_channel((struct frame){.type = MESSAGE_SPAWN, .length = UINT32_MAX}, NULL, 1));
    CHECK(ends_the_channel((struct frame){.type = MESSAGE_HELLO}, NULL, 1)); /* has no handler */
    CHECK(ends_the_channel((struct frame){.type = 0x7f}, NULL, 1));
}

TEST(setup_of_another_version_is_refused_by_name)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct setup setup;
    struct error error;
    setup_write(&(struct setup){.uid = 7}, &bytes);
    const struct wire whole = {.next = (unsigned char *)bytes.bytes, .left = bytes.length};
    struct wire payload = whole;
    CHECK(setup_read(arena, &payload, &setup, &error) && setup.uid == 7);
    bytes.bytes[0] = SETUP_VERSION + 1;
    payload = whole;
    CHECK(!setup_read(arena, &payload, &setup, &error) && strstr(error.text, "version"));
}
