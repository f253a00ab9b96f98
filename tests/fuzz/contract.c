/* A contract, a seed file, and traffic that puts both to use. */
#include "tests/fuzz/traffic.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
    struct bytes rest = { (const char *)data, len }, text = take_part(&rest);
    struct contracts *contracts = contracts_new();
    struct error err;
    if (contracts_parse(contracts, "fuzz.yaml", text.data, text.len, &err)) {
        struct seed *seed = seed_load(scratch_file(take_part(&rest)), contracts, false, &err);
        traffic_play(contracts, seed, rest);
        seed_free(seed);
    } else {
        assert(text_starts(err.message, "fuzz.yaml") && !contracts_count(contracts));
    }
    contracts_free(contracts);
    return 0;
}
