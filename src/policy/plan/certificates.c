/* The authorities that the user trusts. Only certificates are copied, since a private key may lie
 * in the same file. */
#include "base/checksum.h"
#include "base/path.h"
#include "base/stalled.h"
#include "policy/plan/mounts.h"

#include <glob.h>
#include <inttypes.h>
#include <string.h>

#define COPIES ".qodersbx-certificates"

static bool copy_file(struct draft *draft, const char *path, const char *name)
{
    static const char begin[] = "-----BEGIN CERTIFICATE-----", end[] = "-----END CERTIFICATE-----";
    EACH (entry, &draft->notes->home_entries)
        if (text_equal(entry->name, name))
            return true;
    struct place place;
    /* In place, since each call of a warm sandbox does this, and a bundle has 200 kB. */
    char *kept = home_read_file(draft, path, &place, NULL);
    size_t length = 0;
    for (const char *next = kept, *last;
         next && (next = strstr(next, begin)) && (last = strstr(next + strlen(begin), "-----"));
         next = last) {
        if (!text_starts_with(last, end))
            continue;
        last += strlen(end);
        last += strspn(last, " \t\r\n");
        memmove(kept + length, next, (size_t)(last - next));
        length += (size_t)(last - next);
    }
    if (length)
        PUSH(draft->arena, &draft->notes->home_entries,
             (struct home_entry){.name = name, .content = kept, .length = length});
    return length;
}

/* OpenSSL looks there for names such as 0a1b2c3d.0 alone. */
static bool copy_folder(struct draft *draft, const char *path, const char *name)
{
    glob_t found;
    bool has_any = false;
    if (glob(path_join(draft->arena, path, "????????.[0-9]"), 0, NULL, &found) != 0)
        return false;
    for (size_t i = 0; i < found.gl_pathc; i++)
        has_any |= copy_file(draft, found.gl_pathv[i],
                             path_join(draft->arena, name, path_name(found.gl_pathv[i])));
    globfree(&found);
    return has_any;
}

const char *certificates_copy(struct draft *draft, const char *path)
{
    struct place place;
    if (!path || *path != '/' || !place_find(draft, path, &place))
        return NULL;
    strings_add_once(draft->arena, &draft->plan->certificates, place.real);
    if (mounts_is_shown(draft, place.named) && mounts_is_shown(draft, place.real))
        return NULL;
    const char *name =
        arena_format(draft->arena, COPIES "/%016" PRIx64, checksum_add(0, path, strlen(path)));
    bool is_copied = (S_ISDIR(place.status.st_mode) ? copy_folder : copy_file)(draft, path, name);
    return is_copied ? path_join(draft->arena, PLAN_HOME, name) : NULL;
}

static bool has_entries(struct draft *draft, const char *folder)
{
    glob_t found;
    if (stalled_on_way(folder) || glob(path_join(draft->arena, folder, "*"), 0, NULL, &found) != 0)
        return false;
    globfree(&found);
    return true;
}

const char *certificates_of_system(struct draft *draft)
{
    if (draft->plan->target.root == ROOT_HOST || !network_is_open(&draft->settings->network) ||
        text_from_environment("SSL_CERT_FILE")) /* other variables would win over it */
        return NULL;
    EACH (row, &draft->host_variables)
        if (text_equal(row->word[0], "authorities") && has_entries(draft, row->word[1]))
            return certificates_copy(draft, row->word[2]);
    return NULL;
}
