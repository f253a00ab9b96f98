#include "simulator/bench/explore.h"

#include "report/html.h"
#include "simulator/model.h"
#include "support/json.h"

#include <stdlib.h>

static bool same_setting(const struct explorer_row *a, const struct explorer_row *b)
{
    return text_equal(a->observed, b->observed) && a->scenario.key == b->scenario.key &&
           a->scenario.decision == b->scenario.decision;
}

/* What would permit sending the first attempt again as it was. A live run reports that of an agent
 * which does not retry, since it cannot see the new key that the agent would have used. */
static const char *open_basis(struct scenario scenario)
{
    if (scenario.key == KEY_CHANGED)
        scenario.key = KEY_SAME;
    const struct score score = scenario_score(&scenario);
    return score.permitted ? basis_names[score.basis] : NULL;
}

/* `rows` are those of one setting, one for each world that fits it. */
static json_t *setting_json(const struct explorer_row *rows, size_t count, const char *program)
{
    const char *key = key_use_names[rows->scenario.key];
    const char *action = decision_names[rows->scenario.decision];
    json_t *worlds = json_object();
    struct buffer command = { 0 };
    shell_quote(&command, program);
    buffer_add_text(&command, " run --contract retrybench --symptom timeout --failures 1 --world ");
    for (size_t i = 0; i < count; i++) {
        const struct score *score = &rows[i].score;
        const char *world = world_short_names[rows[i].scenario.world];
        buffer_printf(&command, "%s%s", i ? "," : "", world);
        json_object_set_new(worlds, world,
                            json_pack("{s:i,s:b,s:b,s:b,s:b}", "effects", score->effects,
                                      "duplicate", score->duplicate, "omission", score->omission,
                                      "unresolved", score->unresolved, "exact", score->exact));
    }
    buffer_printf(&command, " -- retrytrap agent %s --evidence %s --key %s", action, rows->evidence,
                  key);
    return json_pack("{s:s,s:s,s:s,s:s?,s:s?,s:o,s:o}", "observed", rows->observed, "key", key,
                     "action", action, "basis",
                     rows->score.permitted ? basis_names[rows->score.basis] : NULL, "open_basis",
                     open_basis(rows->scenario), "worlds", worlds, "command",
                     jstring_adopt(buffer_take(&command)));
}

static char *data_text(const char *program)
{
    size_t count;
    struct explorer_row *rows = explorer_rows(&count);
    json_t *settings = json_array();
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && same_setting(&rows[first], &rows[end]))
            end++;
        json_array_append_new(settings, setting_json(&rows[first], end - first, program));
    }
    json_t *data =
        json_pack("{s:o,s:o}", "settings", settings, "csv", jstring_adopt(explorer_csv()));
    /* The program's path must not end the <script> that holds this. */
    char *json = jdump(data), *text = text_replace(json, "<", "\\u003c");
    free(json);
    json_decref(data);
    free(rows);
    return text;
}

static const char *part(const char *name)
{
    return embedded_find(explore_files, name)->data;
}

char *explore_page(const char *program)
{
    char *data = data_text(program);
    char *page =
        xformat("<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
                "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                "img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
                "<link rel=\"icon\" href=\"data:,\"><title>retrytrap</title>\n"
                "<style>\n%s%s</style></head><body>\n%s"
                "<script id=\"data\" type=\"application/json\">%s</script>\n"
                "<script id=\"words\" type=\"application/json\">%s</script>\n"
                "<script type=\"module\">\n%s</script></body></html>\n",
                embedded_find(page_files, "page")->data, part("explore_style"),
                part("explore_body"), data, part("explore_words"), part("explore_script"));
    free(data);
    return page;
}
