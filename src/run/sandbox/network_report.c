#include "run/sandbox/network_report.h"

#include "base/clock.h"
#include "base/packet.h"
#include "run/audit/refusals.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

/* For each call, so that a loop over made-up names does not fill the screen. */
enum { LINES_MAX = 100 };

struct recipient {
    struct recipient *next;
    uint32_t id; /* 0 for this process's own listener */
    struct event_sink events;
    struct arena arena;
    struct strings lines[2]; /* that it has had: of trouble, and for the record */
};

struct posted_report {
    struct trouble report;
    int worker; /* which waits until this is closed */
};

struct network_report {
    struct peer *peer;
    trouble_sink *observer; /* NULL once stopped */
    void *context;
    /* Workers and the key process post to this. It rests during a trace, so that init, for which
     * each is a search, is never kept from its other work for long. */
    struct watch posts;
    int posts_input;
    struct posted_report *in_trace;
    struct recipient *recipients; /* the last one has the id 0 */
    bool has_jobs;
    struct refusals refusals;
    struct timer flush;
};

static bool is_news(const struct recipient *recipient, const struct trouble *report)
{
    const struct strings *lines = &recipient->lines[report->kind >= TROUBLE_REACHED];
    return lines->count < LINES_MAX && !strings_contain(lines, report->line.text);
}

static void give(struct recipient *recipient, struct trouble report)
{
    strings_add(&recipient->arena, &recipient->lines[report.kind >= TROUBLE_REACHED],
                arena_copy(&recipient->arena, report.line.text));
    struct domain_text target = domain_format(&report.target, 0);
    struct event event = {.type = report.kind == TROUBLE_WAITS ? EVENT_WARNING : EVENT_NOTICE,
                          .text = report.line.text};
    if (report.kind == TROUBLE_REFUSED)
        event = (struct event){.type = EVENT_WITHHELD,
                               .text = report.line.text,
                               .kind = "host",
                               .target = target.text,
                               .remedy = *report.remedy ? report.remedy : NULL};
    if (report.kind >= TROUBLE_REACHED)
        event = (struct event){.type = EVENT_USED,
                               .kind = report.kind == TROUBLE_REACHED ? "host" : "key",
                               .target = report.line.text};
    if (recipient->id)
        recipient->events.listener(recipient->events.context, &event);
    else
        event_emit(&event);
}

static void deliver(const struct network_report *reports, struct posted_report *posted,
                    uint32_t call)
{
    struct recipient *recipient = reports->recipients;
    while (recipient && recipient->id && recipient->id != call)
        recipient = recipient->next;
    if (recipient && is_news(recipient, &posted->report))
        give(recipient, posted->report);
    fd_close(&posted->worker);
    free(posted);
}

/* Only where the answer can change who hears of it. */
static bool needs_trace(const struct network_report *reports, const struct trouble *report)
{
    const struct recipient *each = reports->recipients;
    if (!each->id || (!each->next->id && !reports->has_jobs))
        return false;
    while (each->id && !is_news(each, report))
        each = each->next;
    return each->id;
}

static void on_flush(void *context)
{
    struct network_report *reports = context;
    if (refusals_flush(&reports->refusals, clock_ms()))
        loop_start_timer(reports->peer->loop, &reports->flush, REFUSALS_FLUSH_MS);
}

/* The next report, which is logged; NULL if none waits. */
static struct posted_report *take_post(struct network_report *reports)
{
    struct trouble report;
    int fds[PACKET_DESCRIPTORS];
    if (packet_receive(reports->posts.fd, &report, sizeof report, fds, MSG_DONTWAIT) !=
        sizeof report)
        return NULL;
    struct posted_report *posted = memory_new(sizeof *posted);
    *posted = (struct posted_report){report, fds[0]};
    if (reports->observer)
        reports->observer(reports->context, &report);
    if (posted->report.kind == TROUBLE_REFUSED)
        refusals_add(&reports->refusals, &posted->report.target, clock_ms());
    return posted;
}

static void on_post(void *context, UNUSED unsigned events)
{
    struct network_report *reports = context;
    struct posted_report *posted = take_post(reports);
    if (!posted)
        return;
    if (!reports->flush.running)
        loop_start_timer(reports->peer->loop, &reports->flush, REFUSALS_FLUSH_MS);
    if (!needs_trace(reports, &posted->report)) {
        deliver(reports, posted, reports->recipients->id);
        return;
    }
    reports->in_trace = posted;
    loop_watch(reports->peer->loop, &reports->posts, 0);
    struct trouble_source source = posted->report.source;
    uint32_t ports = (uint32_t)source.client_port << 16 | source.server_port;
    channel_send(reports->peer->channel, MESSAGE_TRACE, ports, NULL);
}

static bool on_traced(void *context, struct message *message)
{
    struct network_report *reports = context;
    if (!reports->in_trace)
        return false;
    deliver(reports, reports->in_trace, message->id);
    reports->in_trace = NULL;
    loop_watch(reports->peer->loop, &reports->posts, LOOP_READ);
    return true;
}

static bool remove_recipient(struct network_report *reports, uint32_t id)
{
    struct recipient **link = &reports->recipients;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    struct recipient *recipient = *link;
    if (!recipient)
        return false;
    *link = recipient->next;
    arena_free(&recipient->arena);
    free(recipient);
    return true;
}

void network_report_add_call(struct network_report *reports, uint32_t id, bool has_jobs,
                             struct event_sink events)
{
    reports->has_jobs = has_jobs;
    struct recipient *recipient = memory_new(sizeof *recipient);
    *recipient = (struct recipient){.next = reports->recipients, .id = id, .events = events};
    reports->recipients = recipient;
}

void network_report_remove_call(struct network_report *reports, uint32_t id)
{
    if (remove_recipient(reports, id))
        refusals_flush(&reports->refusals, clock_ms());
}

void network_report_forget(struct network_report *reports)
{
    for (struct recipient *each = reports->recipients; each; each = each->next) {
        arena_free(&each->arena);
        memset(each->lines, 0, sizeof each->lines);
    }
}

int *network_report_input(struct network_report *reports)
{
    return &reports->posts_input;
}

struct network_report *network_report_new(struct peer *peer, const char *workspace, int ends[2],
                                          trouble_sink *observer, void *context)
{
    struct network_report *reports = memory_new(sizeof *reports);
    *reports = (struct network_report){
        .peer = peer,
        .observer = observer,
        .context = context,
        .posts = {.fd = fd_take(&ends[0]), .ready = on_post, .context = reports},
        .posts_input = fd_take(&ends[1]),
        .refusals.workspace = workspace,
        .flush = {.expired = on_flush, .context = reports}};
    network_report_add_call(reports, 0, false, (struct event_sink){0});
    loop_watch(peer->loop, &reports->posts, LOOP_READ);
    channel_on(peer->channel, MESSAGE_TRACE, on_traced, reports);
    return reports;
}

static void deliver_the_rest(struct network_report *reports)
{
    for (struct posted_report *posted; (posted = take_post(reports));)
        deliver(reports, posted, 0);
    while (refusals_flush(&reports->refusals, clock_ms()))
        continue;
}

void network_report_stop(struct network_report *reports)
{
    loop_watch(reports->peer->loop, &reports->posts, 0);
    reports->observer = NULL;
    loop_stop_timer(reports->peer->loop, &reports->flush);
    if (reports->in_trace)
        deliver(reports, reports->in_trace, 0);
    reports->in_trace = NULL;
    deliver_the_rest(reports);
    while (reports->recipients)
        remove_recipient(reports, reports->recipients->id);
}

void network_report_free(struct network_report *reports)
{
    deliver_the_rest(reports);
    close(reports->posts.fd);
    close(reports->posts_input);
    free(reports);
}
