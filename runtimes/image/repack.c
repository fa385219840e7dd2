/* A user's archive of a root file system is read to its end and written again as a plain tar, so
 * that an engine gets only what is whole, and in a form that all of them take. */
#include "base/event.h"
#include "base/libarchive.h"
#include "base/text.h"
#include "runtimes/image/tar.h"

#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

enum { STEP = 128 * 1024, MAX_GIB = 8, MAX_ENTRIES = 2000000 };

struct repack {
    struct archive *reader;
    struct tar *tar;
    uint64_t input_size;
    uint64_t free_bytes;
    uint64_t bytes; /* of the files so far, unpacked */
    size_t entries;
    bool has_manifest;
    bool has_system_folder;
};

static bool leads_up(const char *name)
{
    return name && (text_equal(name, "..") || text_starts_with(name, "../") ||
                    text_ends_with(name, "/..") || strstr(name, "/../"));
}

static void note_name(struct repack *repack, const char *name)
{
    name += strspn(name, "./");
    repack->has_manifest |= text_equal(name, "manifest.json") || text_equal(name, "oci-layout");
    repack->has_system_folder |= text_starts_with(name, "bin") || text_starts_with(name, "usr") ||
                                 text_starts_with(name, "etc");
}

/* By its header, so that a small archive that unpacks to a huge one is refused unread. */
static bool admit(struct repack *repack, struct archive_entry *entry, struct error *error)
{
    const char *name = libarchive.entry_pathname(entry);
    uint64_t size = (uint64_t)libarchive.entry_size(entry);
    if (!name)
        return error_set(error, "an entry has no name that can be read");
    if (leads_up(name) || leads_up(libarchive.entry_hardlink(entry)))
        return error_set(error, "its entry %s leads out of the root folder", name);
    if (size > ((uint64_t)MAX_GIB << 30) - repack->bytes)
        return error_set(error, "it unpacks to more than %d GiB", MAX_GIB);
    if (size > repack->free_bytes - repack->bytes)
        return error_set(error, "it unpacks to more than half of the disk's free space");
    if (++repack->entries > MAX_ENTRIES)
        return error_set(error, "it holds more than %d entries", MAX_ENTRIES);
    repack->bytes += size;
    note_name(repack, name);
    return true;
}

/* A sandbox can open no device of its image, and a rootless engine can make none. The root
 * folder's own mode is often that of a private temporary folder. */
static bool is_unwanted(struct archive_entry *entry)
{
    const char *name = libarchive.entry_pathname(entry);
    mode_t type = libarchive.entry_filetype(entry);
    return S_ISCHR(type) || S_ISBLK(type) || !name[strspn(name, "./")];
}

static bool copy_content(struct repack *repack, struct error *error)
{
    char bytes[STEP];
    for (la_ssize_t got; (got = libarchive.read_data(repack->reader, bytes, sizeof bytes));) {
        if (got < 0)
            return error_set(error, "%s", tar_last_error(repack->reader));
        if (!tar_add_bytes(repack->tar, bytes, (size_t)got, error))
            return false;
        event_progress("reading the archive", (uint64_t)libarchive.filter_bytes(repack->reader, -1),
                       repack->input_size);
    }
    return true;
}

static bool copy_entries(struct repack *repack, struct error *error)
{
    struct archive_entry *entry;
    for (int status;
         (status = libarchive.read_next_header(repack->reader, &entry)) != ARCHIVE_EOF;) {
        /* A name outside the locale's character set gets a warning, and keeps its bytes. */
        if (status != ARCHIVE_OK && status != ARCHIVE_WARN)
            return error_set(error, "%s", tar_last_error(repack->reader));
        if (!admit(repack, entry, error))
            return false;
        if (is_unwanted(entry))
            continue;
        if (!tar_add_header(repack->tar, entry, error) || !copy_content(repack, error))
            return false;
    }
    if (!repack->entries)
        return error_set(error, "it is empty");
    return !repack->has_manifest || repack->has_system_folder ||
           error_set(error, "it is a saved image, not a root file system; load it with `docker "
                            "load` or `podman load`, and name it with --image");
}

/* Not every filter: libarchive would start a program from PATH for the rarer ones. */
static bool open_reader(struct archive *reader, int input, struct error *error)
{
    int (*const supports[])(struct archive *) = {
        libarchive.read_support_format_tar,      libarchive.read_support_filter_gzip,
        libarchive.read_support_filter_bzip2,    libarchive.read_support_filter_xz,
        libarchive.read_support_filter_lzma,     libarchive.read_support_filter_lzip,
        libarchive.read_support_filter_zstd,     libarchive.read_support_filter_lz4,
        libarchive.read_support_filter_compress,
    };
    for (size_t i = 0; i < COUNT_OF(supports); i++)
        supports[i](reader);
    return libarchive.read_open_fd(reader, input, STEP) == ARCHIVE_OK ||
           error_set(error, "%s; it must be a tar of a root file system", tar_last_error(reader));
}

bool repack_archive(int input, struct tar *tar, struct error *error)
{
    struct stat status;
    if (fstat(input, &status) < 0)
        return error_errno(error, "cannot examine it");
    if (S_ISDIR(status.st_mode))
        return error_set(error, "it is a folder; pack it with tar first");
    struct statvfs disk;
    if (fstatvfs(tar->fd, &disk) < 0)
        return error_errno(error, "cannot examine the state folder's disk");
    struct repack repack = {.reader = libarchive.read_new(),
                            .tar = tar,
                            .input_size = (uint64_t)status.st_size,
                            .free_bytes = (uint64_t)disk.f_bavail * disk.f_frsize / 2};
    bool whole = open_reader(repack.reader, input, error) && copy_entries(&repack, error);
    libarchive.read_free(repack.reader);
    event_progress_end();
    return whole;
}
