#include "base/event.h"
#include "base/file.h"
#include "policy/plan/draft.h"
#include "run/remote/courier_call.h"
#include "run/remote/ledger.h"
#include "run/remote/packing.h"
#include "run/remote/travel.h"

enum { NAMED = 5, ENTRY_BYTES = 64 };

struct outbound {
    struct ledger ledger;
    struct packing packing;
    struct map due;      /* paths to send */
    struct strings gone; /* paths to remove */
    uint64_t bytes;
    bool is_restamped; /* a file has only a new status */
};

static bool has_same_bytes(struct outbound *out, const struct item *sent, const struct item *item)
{
    AUTO_BUFFER struct buffer old = {0};
    return task_base_fetch(&out->ledger.base, sent, &old) &&
           file_tree_holds(&out->packing.files, item->path, &old);
}

static bool is_there(struct outbound *out, const struct item *sent, struct item *item)
{
    if (!sent || (sent->mode & S_IFMT) != (item->mode & S_IFMT))
        return false;
    if (!S_ISREG(item->mode))
        return text_equal(sent->target, item->target);
    bool is_untouched = listing_is_untouched(sent, item);
    if (!is_untouched && (sent->mode != item->mode || !has_same_bytes(out, sent, item)))
        return false;
    out->is_restamped |= !is_untouched;
    item->extent = sent->extent;
    return true;
}

/* With the folders above it, by which the courier knows what stays. */
static void make_due(struct outbound *out, const char *path)
{
    while (*path && map_add(&out->ledger.arena, &out->due, path))
        path = listing_parent(&out->ledger.arena, path);
}

static bool compare(const struct plan *plan, const char *sandbox, struct outbound *out,
                    struct error *error)
{
    const struct workspace *workspace = &plan->settings->workspace;
    const struct listing *sent = &out->ledger.base.listing;
    if (!ledger_open(plan, sandbox, &out->ledger, error) ||
        !packing_list(&out->ledger.arena, plan, workspace->files, workspace->inside, &out->packing,
                      error))
        return false;
    size_t at = 0;
    EACH (each, &out->packing.listing) {
        if (is_there(out, listing_follow(sent, &at, (*each)->path), *each))
            continue;
        make_due(out, (*each)->path);
        out->bytes += (*each)->size + ENTRY_BYTES;
    }
    at = 0;
    EACH (each, sent)
        if (!listing_follow(&out->packing.listing, &at, (*each)->path))
            strings_add(&out->ledger.arena, &out->gone, (*each)->path);
    return true;
}

/* The bytes serve a merge, for which a task has no need, and which nothing that stays gets. */
static bool put_changes(struct outbound *out, const struct plan *plan, struct parcel *parcel,
                        struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    struct listing *sent = &out->ledger.base.listing;
    bool keeps = !workspace_is_copy(&plan->settings->workspace);
    const char *staying = NULL;
    EACH (path, &out->gone)
        if (!parcel_put(parcel, &(struct parcel_entry){.kind = PARCEL_REMOVED, .path = *path}, -1,
                        NULL, error))
            return false;
    *sent = (struct listing){0};
    EACH (each, &out->packing.listing) {
        struct item *item = *each;
        bool is_due = map_get(&out->due, item->path);
        if (!staying || !listing_is_under(item->path, staying))
            staying = map_get(&out->packing.staying, item->path) ? item->path : NULL;
        if (is_due && !packing_put(&out->packing, parcel, "", item, &bytes, error))
            return false;
        if (is_due && keeps && !staying && listing_has_content(item) &&
            item->size == bytes.length && !task_base_keep(&out->ledger.base, item, &bytes, error))
            return false;
        if (!item->omission)
            PUSH(&out->ledger.arena, sent, item);
    }
    return parcel_put(parcel, &(struct parcel_entry){0}, -1, NULL, error);
}

static bool send_changes(struct outbound *out, struct peer *peer, const struct plan *plan,
                         struct error *error)
{
    struct arena *arena = &out->ledger.arena;
    struct strings words = ledger_words(&out->ledger, plan, COURIER_TAKE);
    struct courier_call call;
    if (!courier_call_start(&call, peer, plan, &words, error))
        return false;
    call.total = out->bytes;
    if (!courier_call_finish(&call, put_changes(out, plan, &call.parcel, error), error))
        return false;
    if (out->packing.hidden.count && !out->ledger.generation)
        event_notice("the other machine does not get what is hidden: %s",
                     explain_some(arena, out->packing.hidden, NAMED));
    if (out->packing.unreadable.count)
        event_warning("the other machine does not get what cannot be read: %s",
                      explain_some(arena, out->packing.unreadable, NAMED));
    return ledger_save(&out->ledger, true, error);
}

static void end(struct outbound *out)
{
    packing_end(&out->packing);
    ledger_close(&out->ledger);
    *out = (struct outbound){0};
}

static bool has_news(const struct outbound *out)
{
    return out->due.count || out->gone.count || !out->ledger.generation;
}

bool travel_send(struct peer *peer, const struct plan *plan, struct error *error)
{
    struct outbound out = {0};
    bool is_fine = compare(plan, peer->name, &out, error);
    /* What a job has written there since must not be overwritten unseen. */
    if (is_fine && has_news(&out) && out.ledger.generation) {
        end(&out);
        is_fine = travel_fetch(peer, plan, false, error) && compare(plan, peer->name, &out, error);
    }
    if (is_fine && has_news(&out)) {
        is_fine = send_changes(&out, peer, plan, error);
    } else if (is_fine && out.is_restamped) {
        out.ledger.base.listing = out.packing.listing;
        is_fine = ledger_save(&out.ledger, false, error);
    }
    end(&out);
    return is_fine || error_wrap(error, "the command was not run");
}
