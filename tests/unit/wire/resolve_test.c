/* The resolver here is the test's own, and answers only when it is told to. */
#include "tests/unit/check.h"

#include "wire/resolve.h"

#include <event2/event.h>
#include <netdb.h>
#include <netinet/in.h>
#include <string.h>
#include <unistd.h>

static int gate[2];

int getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    static struct sockaddr_in address = { .sin_family = AF_INET };
    static struct addrinfo answer = { .ai_addr = (struct sockaddr *)&address,
                                      .ai_addrlen = sizeof(address) };
    (void)service, (void)hints;
    char byte;
    if (strcmp(host, "slow.test") != 0 || read(gate[0], &byte, 1) != 1)
        return EAI_NONAME;
    *found = &answer;
    return 0;
}

void freeaddrinfo(struct addrinfo *found)
{
    (void)found;
}

struct outcome {
    int calls;
    size_t count;
    struct error problem;
};

static void on_resolved(void *context, const struct address_list *found, const char *problem)
{
    struct outcome *outcome = context;
    outcome->calls++;
    outcome->count = found ? found->count : 0;
    error_format(&outcome->problem, "%s", problem ? problem : "");
}

static void a_slow_name_holds_nothing_up(void **state)
{
    (void)state;
    struct event_base *base = event_base_new();
    struct outcome slow = { 0 }, cancelled = { 0 }, missing = { 0 };
    struct error err;
    assert_int_equal(pipe(gate), 0);
    assert_non_null(resolve_start(base, "slow.test", 80, on_resolved, &slow, &err));
    resolve_cancel(resolve_start(base, "slow.test", 80, on_resolved, &cancelled, &err));
    assert_non_null(resolve_start(base, "missing.test", 80, on_resolved, &missing, &err));

    event_base_loop(base, EVLOOP_ONCE);
    assert_int_equal(missing.calls, 1);
    assert_non_null(strstr(missing.problem.message, "missing.test was not found"));
    assert_int_equal(slow.calls, 0);

    assert_int_equal(write(gate[1], "..", 2), 2);
    event_base_dispatch(base);
    assert_int_equal(slow.calls, 1);
    assert_int_equal(slow.count, 1);
    assert_int_equal(cancelled.calls, 0);
    event_base_free(base);
}

int main(void)
{
    const struct CMUnitTest tests[] = { cmocka_unit_test(a_slow_name_holds_nothing_up) };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
