#include "check.h"

#include "base/spelling.h"
#include "base/units.h"

struct sample {
    const char *text;
    uint64_t value;
};

TEST(units_sizes_are_read_in_powers_of_1024)
{
    static const struct sample good[] = {
        {"17", 17},           {"17b", 17},         {"4k", 4096},
        {"4KiB", 4096},       {"512m", 512 << 20}, {"512 MB", 512 << 20},
        {"512Mi", 512 << 20}, {"1.5g", 3 << 29},   {"2T", UINT64_C(2) << 40},
    };
    static const char *const bad[] = {"",   "m",   "-1",  "1.5",      "1,5g",
                                      "1x", "1mm", "1e9", "9999999t", "18446744073709551617"};
    uint64_t bytes;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        CHECK(units_read_size(good[i].text, &bytes) && bytes == good[i].value);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK(!units_read_size(bad[i], &bytes));
}

TEST(units_times_are_seconds_unless_they_say)
{
    static const struct sample good[] = {
        {"90", 90000},   {"0.25", 250},     {"500ms", 500},      {"90s", 90000},
        {"10m", 600000}, {"1.5h", 5400000}, {"1h 30m", 5400000}, {"2d", 172800000},
    };
    static const char *const bad[] = {"", "s", "-5s", "1h30", "5x", "1.s", "99999999999999999d"};
    uint64_t time;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        CHECK(units_read_time(good[i].text, &time) && time == good[i].value);
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        CHECK(!units_read_time(bad[i], &time));
}

TEST(units_fractions_are_rounded)
{
    uint64_t thousandths;
    CHECK(units_read_thousandths("0.29", &thousandths) && thousandths == 290);
    CHECK(units_read_thousandths(".5", &thousandths) && thousandths == 500);
    CHECK(!units_read_thousandths("1.5 ", &thousandths));
}

TEST(units_are_written_briefly)
{
    CHECK_TEXT(units_size(arena, 17), "17 B");
    CHECK_TEXT(units_size(arena, 3 << 29), "1.5 GiB");
    CHECK_TEXT(units_size(arena, (1 << 20) - 1), "1 MiB");
    CHECK_TEXT(units_time(arena, 0), "0s");
    CHECK_TEXT(units_time(arena, 5400250), "1h30m250ms");
}

TEST(spelling_guesses_only_slips)
{
    struct strings known = text_split(arena, "plan doctor trust exec ps", " ");
    CHECK_TEXT(spelling_guess("paln", &known), "plan");
    CHECK_TEXT(spelling_guess("Doctr", &known), "doctor");
    CHECK(!spelling_guess("make", &known));
    CHECK(!spelling_guess("ls", &known));
    CHECK_TEXT(spelling_nearest("ls", &known), "ps");
}
