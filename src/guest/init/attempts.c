#include "guest/init/attempts.h"

#include "base/file.h"
#include "base/tcp.h"
#include "guest/init/jobs.h"
#include "guest/init/trace.h"

#include <linux/filter.h>
#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>

enum { BACKLOG_MAX = 64 * 1024, PORTS_AT_ONCE = 64, QUERY_MAX = 512, IP_HEADER_MAX = 60 };
enum { DNS_PORT = 53 };
enum { TABLE_MAX = 64 * 1024, FAILS_COLUMN = 7 }; /* AttemptFails, in /proc/net/snmp */

static struct {
    struct channel *channel;
    struct watch names;
    struct watch ports;
    uint64_t refusal_count;
} attempts;

static int open_for_names(void)
{
    union address_socket where;
    socklen_t size = address_to_socket(&tcp_loopbacks[0], DNS_PORT, &where);
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    return fd >= 0 && bind(fd, &where.any, size) == 0 ? fd_take(&fd) : -1;
}

/* A port where nobody listens answers with RST and ACK, and a sequence number of 0. The kernel
 * hands over those packets and no others. */
static int open_for_ports(void)
{
    static struct sock_filter refusals[] = {
        BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0), /* the length of the IP header */
        BPF_STMT(BPF_LD | BPF_B | BPF_IND, offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, TH_RST | TH_ACK, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_IND, offsetof(struct tcphdr, th_seq)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, 0, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, IP_HEADER_MAX + sizeof(struct tcphdr)),
        BPF_STMT(BPF_RET | BPF_K, 0),
    };
    struct sock_fprog filter = {COUNT_OF(refusals), refusals};
    AUTO_CLOSE int fd = socket(AF_INET, SOCK_RAW | SOCK_NONBLOCK | SOCK_CLOEXEC, IPPROTO_TCP);
    return fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0
               ? fd_take(&fd)
               : -1;
}

void attempts_open(int sockets[ATTEMPTS_SOCKETS])
{
    sockets[ATTEMPTS_NAMES] = open_for_names();
    sockets[ATTEMPTS_PORTS] = open_for_ports();
}

static void tell(enum message_type type, uint32_t id, const struct buffer *payload)
{
    if (channel_backlog(attempts.channel) < BACKLOG_MAX)
        channel_send(attempts.channel, type, id, payload);
}

static void on_query(UNUSED void *context, UNUSED unsigned events)
{
    uint8_t packet[QUERY_MAX];
    union address_socket client = {0};
    socklen_t size = sizeof client;
    ssize_t got = recvfrom(attempts.names.fd, packet, sizeof packet, 0, &client.any, &size);
    if (got <= 0)
        return;
    AUTO_BUFFER struct buffer query = {0};
    wire_put_bytes(&query, &client.ipv4, sizeof client.ipv4);
    wire_put_bytes(&query, packet, (size_t)got);
    tell(MESSAGE_LOOKED_UP, jobs_are_several() ? trace_datagram(ntohs(client.ipv4.sin_port)) : 0,
         &query);
}

static bool on_answer(UNUSED void *context, struct message *message)
{
    struct wire *answer = &message->payload;
    union address_socket client;
    wire_get_bytes(answer, &client.ipv4, sizeof client.ipv4);
    sendto(attempts.names.fd, answer->next, answer->left, 0, &client.any, sizeof client.ipv4);
    return true;
}

static void tell_of_refusal(const struct address *address, uint16_t port)
{
    AUTO_BUFFER struct buffer payload = {0};
    wire_put_bytes(&payload, address, sizeof *address);
    tell(MESSAGE_PORT_CLOSED, port, &payload);
}

static void on_refusals(UNUSED void *context, UNUSED unsigned events)
{
    uint8_t packet[IP_HEADER_MAX + sizeof(struct tcphdr)] = {0};
    for (int i = 0; i < PORTS_AT_ONCE && recv(attempts.ports.fd, packet, sizeof packet, 0) > 0;
         i++) {
        const uint8_t *source_port = packet + (size_t)(packet[0] & 0xf) * 4;
        struct address source = address_from_ipv4(packet + offsetof(struct iphdr, saddr));
        tell_of_refusal(&source, (uint16_t)(source_port[0] << 8 | source_port[1]));
    }
}

/* gVisor has no raw sockets. It can tell that some port has refused, and not which. */
static void count_refusals(void)
{
    AUTO_ARENA struct arena arena = {0};
    const char *table = file_read(&arena, "/proc/net/snmp", TABLE_MAX, NULL);
    const char *names = table ? strstr(table, "\nTcp:") : NULL;
    const char *values = names ? strstr(names + 1, "\nTcp:") : NULL;
    struct strings columns = text_split(&arena, values ? values : "", " ");
    uint64_t count =
        columns.count > FAILS_COLUMN ? strtoull(columns.items[FAILS_COLUMN], NULL, 10) : 0;
    if (count > attempts.refusal_count)
        tell_of_refusal(&tcp_loopbacks[0], 0);
    attempts.refusal_count = count;
}

void attempts_catch_up(void)
{
    if (attempts.ports.events)
        on_refusals(NULL, LOOP_READ);
    else if (attempts.channel)
        count_refusals();
}

void attempts_start(struct loop *loop, struct channel *channel, const int sockets[ATTEMPTS_SOCKETS])
{
    attempts.channel = channel;
    channel_on(channel, MESSAGE_LOOKED_UP, on_answer, NULL);
    attempts.names = (struct watch){.fd = sockets[ATTEMPTS_NAMES], .ready = on_query};
    attempts.ports = (struct watch){.fd = sockets[ATTEMPTS_PORTS], .ready = on_refusals};
    loop_watch(loop, &attempts.names, attempts.names.fd >= 0 ? LOOP_READ : 0);
    loop_watch(loop, &attempts.ports, attempts.ports.fd >= 0 ? LOOP_READ : 0);
}
