/* The log's records as a table, printed a part at a time. */
#pragma once

#include "formats/json.h"

enum { LOG_COLUMNS = 8 };

struct log_row {
    const char *cells[LOG_COLUMNS];
};

/* A zeroed one is ready. */
struct log_table {
    struct arena arena;
    VECTOR(struct log_row) rows;
    int widths[LOG_COLUMNS];
    bool has_heading;
};

void log_table_add(struct log_table *table, const struct json *record);
void log_table_flush(struct log_table *table);
