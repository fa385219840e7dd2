#include "base/lazy.h"

#include <dlfcn.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>

bool lazy_load(const char *library, const struct lazy_symbol *symbols, size_t count,
               struct error *error)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_LOCAL);
    if (!handle)
        return error_set(error, "%s; install the package that holds it", dlerror());
    for (size_t i = 0; i < count; i++) {
        void *address = dlsym(handle, symbols[i].name);
        if (!address)
            return error_set(error, "%s lacks %s; upgrade it", library, symbols[i].name);
        memcpy(symbols[i].slot, &address, sizeof address);
    }
    return true;
}

/* Such a library's code differs from its file. */
static bool has_patched_code(const struct dl_phdr_info *library)
{
    for (const ElfW(Phdr) *part = library->dlpi_phdr;
         part < library->dlpi_phdr + library->dlpi_phnum; part++) {
        if (part->p_type != PT_DYNAMIC)
            continue;
        for (const ElfW(Dyn) *tag = (void *)(library->dlpi_addr + part->p_vaddr); tag->d_tag; tag++)
            if (tag->d_tag == DT_TEXTREL ||
                (tag->d_tag == DT_FLAGS && tag->d_un.d_val & DF_TEXTREL))
                return true;
    }
    return false;
}

static int release_library(struct dl_phdr_info *library, UNUSED size_t size, UNUSED void *context)
{
    if (has_patched_code(library))
        return 0;
    uintptr_t page = (uintptr_t)getpagesize();
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *part = &library->dlpi_phdr[i];
        uintptr_t start = library->dlpi_addr + part->p_vaddr;
        /* Whole pages only, since a neighbour may hold variables. */
        uintptr_t first = (start + page - 1) / page * page;
        uintptr_t end = (start + part->p_filesz) / page * page;
        if (part->p_type == PT_LOAD && !(part->p_flags & PF_W) && first < end)
            madvise((void *)first, end - first, MADV_DONTNEED);
    }
    return 0;
}

void lazy_release_pages(void)
{
    dl_iterate_phdr(release_library, NULL);
}
