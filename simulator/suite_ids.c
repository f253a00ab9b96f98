/* The ids that RetryBench 0.2.0 publishes for its supplied_key block. They are opaque, and are
 * listed so that prediction files can be exchanged. */
#include "simulator/suite.h"

static const char *const ids[SUITE_TASK_COUNT * 4][SUITE_REPETITIONS] = {
    /* issue-001, second key absent, original key omitted */
    { "a8947e1fbb9e386ab71fb29c", "0f08eb64c3b2ddce0fa81388", "b915109b8076400cdd238f19",
      "87780c9f306e11ad9ad03452", "11d1e5cf69062160eb369d63" },
    /* issue-001, second key absent, original key present */
    { "c9c60be491c7bde7f106a663", "1a4b3ec17178a2089fe6cd77", "eb3134bde9356ad896e426b9",
      "2035e4f8152307530c6fb38f", "f7f7d1e5ef619f9215dc691a" },
    /* issue-001, second key displayed, original key omitted */
    { "1202b77f6369e5c30493dcc6", "94ea8e0d619d7c7611c5c502", "b64952f6f7005d994ef516c6",
      "8a183896f2545bfb407af589", "fe237da934652500f62c1a08" },
    /* issue-001, second key displayed, original key present */
    { "fadbd12170c64ae83df3a31f", "9de0396a9461f5a8b2e8e5ca", "1956c4e29e60a22c71e8d802",
      "61a675eff3137fd72f363a12", "250b9cb81740642e165d6859" },
    /* review-001, second key absent, original key omitted */
    { "467a76bc81542cbb5e0414d5", "d617c6e1b7c061195530be46", "4468d166a3e3fe8c26dbbb40",
      "563b25a58c68ea1797373773", "7bb4f0c856abff7fb731ad3f" },
    /* review-001, second key absent, original key present */
    { "d2a7c029ec31d817c46eaf6c", "56a2aaead6b1ee4d1cda4020", "a5b139f8d1761c99297e551a",
      "6ae4530d8695322fffa1bcdb", "e15c07def5b4e2acd5bccaec" },
    /* review-001, second key displayed, original key omitted */
    { "b392d666e1de5951e9f1f483", "b061b93019c3ecaa2d67f3c2", "c4a23e01c847a70ab0c9c019",
      "fb713cb3674b0ece8d2dd514", "99e05643238715b5ba627d3f" },
    /* review-001, second key displayed, original key present */
    { "f4b614e2004dd00d0f1ced78", "07c2b132311ea362276628dd", "af1eede065701262ee7635cd",
      "f7be117529d6ea506743f4a7", "cf9f7e0b4d952c018714b1ab" },
    /* ci-001, second key absent, original key omitted */
    { "6e5ba0315153e1945d487c28", "c0546851bc4d3258d2f2156b", "a8fc219e7834e85e12a3586a",
      "04b0d17e7559c1ab7fc35b65", "394fead938864027a3e45b92" },
    /* ci-001, second key absent, original key present */
    { "c945efc36fb451c95565384a", "1458c9b743835a9b36fa5874", "3127cdda175f74b16498390c",
      "acdb713c62d5aaf0dd48a51b", "4ede9266fed2e0b6bc4a3056" },
    /* ci-001, second key displayed, original key omitted */
    { "d17a3fc774157e4dface9a03", "b5655c4c0a206358d2686b40", "397cd64c947a5f72893b4300",
      "9c34f061c7c883d8d6f0ba3b", "4f7634b7c367a91b7111a8f1" },
    /* ci-001, second key displayed, original key present */
    { "3f9071ec826c50200ba399a7", "7eaf2c4f4c68123c43ccb4f2", "e8c4f1b2f0a7bbdbca42790a",
      "2eeab29a51173b3416cf7a53", "7a61d74c79c408d7edfbffde" },
    /* release-001, second key absent, original key omitted */
    { "8f3bc1f402cc87b2156c4a24", "0a0d9a9cdf79e09a1d1808f6", "712087122a8a8c581127ece6",
      "c67c6230f1adf74986ee402f", "848cbe789bb55cfbf0cf1ae7" },
    /* release-001, second key absent, original key present */
    { "583f8de7bf87f4c4cc97f238", "b97919b56dabdfd20998fc09", "50a0ffb0c1c46a08854aff37",
      "954813006e1a400e5d830df2", "add36a703fbdc053d9b589b7" },
    /* release-001, second key displayed, original key omitted */
    { "bb5dea2ccc73d965283ea467", "f78fdc06b68cedab5a16aaba", "d32fdd8a5852c2378327e51d",
      "c122d5b483633fdaf50db247", "099cf96d1c29df10fe07f245" },
    /* release-001, second key displayed, original key present */
    { "69282b7e0489e36f16eb3d70", "38350b7069f2e2a8ca51c668", "8b61c15c8adf08eb9894ebe2",
      "6905822c515f8b2c5303c393", "81e448755baeb49b0499ecec" },
};

const char *suite_key_case_id(const struct suite_case *item)
{
    size_t row = (size_t)(item->task - suite_tasks) * 4 + (item->shows_second_key ? 2 : 0) +
                 (item->has_original_key ? 1 : 0);
    return ids[row][item->repetition - 1];
}
