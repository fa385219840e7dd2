/* The static program that is PID 1 where the launcher's own code cannot be. */
#include "base/text.h"
#include "guest/init/courier.h"
#include "guest/init/door.h"
#include "guest/init/enter.h"
#include "guest/init/hook_client.h"
#include "guest/init/init.h"
#include "guest/init/self_test.h"
#include "policy/plan/plan.h"
#include "protocol/parcel.h"

int main(int argc, char **argv)
{
    if (argc && text_ends_with(argv[0], "/hook"))
        return hook_client_run();
    if (argc && text_starts_with(argv[0], PLAN_SERVER))
        return hook_client_relay(text_after(argv[0], PLAN_SERVER));
    if (argc > 1 && text_equal(argv[1], SELF_TEST_OPTION))
        self_test_all(argv + 2);
    if (argc > 1 && text_equal(argv[1], COURIER_OPTION))
        return courier_run(argv + 2);
    if (argc > 1 && text_equal(argv[1], DOOR_PORTER_OPTION))
        return argc % 2 ? STATUS_FAILED : door_run_porter(argv + 2);
    if (argc > 1 && text_equal(argv[1], DOOR_INIT_OPTION) && !door_take_streams())
        return STATUS_FAILED;
    if (argc > 1 && text_equal(argv[1], INIT_ENTER_OPTION))
        enter_container(argv[2]);
    /* An engine's attach stream may be a socket too, so only an argument can tell. */
    init_serve(argc > 1 && text_equal(argv[1], INIT_DIRECT_OPTION));
}
