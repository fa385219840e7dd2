#include "run/warm/loans.h"

#include "run/warm/residents.h"

#include <stdlib.h>

/* The ports that a sandbox started with have none. */
struct loan {
    struct loan *next;
    uint16_t inside;
    struct arena arena;
    struct strings elders; /* the ids of the processes that ran before it; sorted */
};

bool loans_has(const struct port_pairs *list, struct port_pair port)
{
    EACH (each, list)
        if (each->host == port.host && each->inside == port.inside)
            return true;
    return false;
}

static struct loan **find_loan(struct loan **link, uint16_t inside)
{
    while (*link && (*link)->inside != inside)
        link = &(*link)->next;
    return link;
}

static void drop_loan(struct loan **link)
{
    struct loan *loan = *link;
    if (!loan)
        return;
    *link = loan->next;
    arena_free(&loan->arena);
    free(loan);
}

static void add_loan(struct loan **loans, uint16_t inside, const struct residents *residents)
{
    drop_loan(find_loan(loans, inside));
    struct loan *loan = memory_new(sizeof *loan);
    *loan = (struct loan){.next = *loans, .inside = inside};
    EACH (id, &residents->ids)
        strings_add(&loan->arena, &loan->elders, arena_copy(&loan->arena, *id));
    *loans = loan;
}

static bool has_borrower(const struct loan *loan, const struct residents *residents)
{
    EACH (id, &residents->ids)
        if (!loan || !strings_search(&loan->elders, *id))
            return true;
    return false;
}

bool loans_settle(struct loan **loans, struct network_ports *ports,
                  const struct network_settings *wanted, const struct port_pairs *in_use,
                  struct error *error)
{
    AUTO_ARENA struct arena scratch = {0};
    const struct port_pairs *open = &ports->now.host_ports;
    struct port_pairs spare = {0};
    bool changes = false;
    EACH (port, open)
        if (!loans_has(&wanted->host_ports, *port) && !loans_has(in_use, *port))
            PUSH(&scratch, &spare, *port);
    EACH (port, &wanted->host_ports)
        changes |= !loans_has(open, *port);
    struct residents residents = {0};
    if (changes || spare.count)
        residents = residents_ask(&scratch, ports->dial->peer, false);
    EACH (port, &spare) {
        struct loan **link = find_loan(loans, port->inside);
        if (has_borrower(*link, &residents))
            continue;
        drop_loan(link);
        network_ports_close_host_port(ports, port->inside);
    }
    EACH (port, &wanted->host_ports)
        if (!network_ports_host_at(open, port->inside))
            add_loan(loans, port->inside, &residents);
    return network_ports_open(ports, wanted, error);
}
