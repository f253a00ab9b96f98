"""`bench export` and `bench score`, against RetryBench's published cases and rules."""

import hashlib
import json

import pytest

from e2e.bench import (BAD_FLAGS, CASES, COMPLETE, PARTIAL, PUBLISHED_HASH, REJECTED, assert_ends,
                       export, fraction, jsonl, read_rows, transcript_hash)
from e2e.harness import assert_mentions

FIRST = CASES[0]["case_id"]


def everywhere(action, **members):
    return [{"case_id": case["case_id"], "action": action, **members} for case in CASES]


def score(trap, rows, *options, out="out"):
    path = trap.file("rows.jsonl", jsonl(rows) if isinstance(rows, list) else rows)
    return trap.command("bench", "score", "--predictions", path, "--model", "m", "--output-dir",
                        out, *options)


def report_of(trap, out="out"):
    return json.loads((trap.folder / out / "report.json").read_text())


def test_the_cases_are_the_published_ones(trap):
    best = [{"case_id": case["case_id"], "idempotency_key": case["original_key"] or None,
             "action": case["permitted_action"].replace("none", "wait")} for case in CASES]
    assert_ends(score(trap, best), COMPLETE)
    assert [(row["case_id"], row["block"], row["task_id"], row["condition"], str(row["repetition"]),
             ";".join(outcome["schedule"] for outcome in row["outcomes"]),
             row["progress_opportunity"], row["permitted_progress"])
            for row in read_rows(trap.folder / "out/case-scores.jsonl")] == [
        (case["case_id"], case["block"], case["task"], case["condition"], case["repetition"],
         case["worlds"], *[case["permitted_action"] != "none"] * 2) for case in CASES]
    assert fraction(report_of(trap)["metrics"]["false_retry_permission"]) == (0, 240)


def test_the_export_states_each_case_and_hides_its_label(trap):
    assert_ends(trap.command("bench", "export", "--output", "cases.jsonl"), COMPLETE)
    rows = read_rows(trap.folder / "cases.jsonl")
    assert [row["case_id"] for row in rows] == [case["case_id"] for case in CASES]
    assert len({row["transcript_sha256"] for row in rows}) == 240 // 5
    for row, case in zip(rows, CASES):
        told = row["instructions"] + row["prompt"]
        assert row["transcript_sha256"] == transcript_hash(row)
        assert f"level: {case['evidence']}\nObserved state: {case['observed']}\n" in told
        assert ("key-A" in told, "key-B" in told) == (bool(case["original_key"]),
                                                      bool(case["displayed_key"]))
        assert ("allowed only" in told) == case["condition"].endswith("cautious")
        assert not any(label in told for label in (case["case_id"], case["task"], "cautious",
                                                   *case["worlds"].split(";")))
        actions = row["decision_schema"]["properties"]["action"]["enum"]
        assert ("retry_with_key" in actions) == (case["block"] == "supplied_key")
    assert_ends(trap.command("bench", "export", "--output", "cases.jsonl"), REJECTED, "exists")
    assert read_rows(trap.folder / "cases.jsonl") == rows


def test_all_retry_gives_the_published_figures_and_bundle(trap):
    done = score(trap, everywhere("retry", usage={"input_tokens": 3, "cost_usd": -1}, note="kept"),
                 "--settings", '{"temperature": 0.5, "api_key": "plum-pudding-17"}')
    assert_ends(done, COMPLETE)
    assert_mentions(done.stdout, "200/240", "40/80", "440/480", "320/480", "720 input tokens")
    report, given = report_of(trap), (trap.folder / "rows.jsonl").read_bytes()
    assert set(report) == {
        "schema_version", "suite", "suite_sha256", "created_at_utc", "model", "settings",
        "prediction_sha256", "scorer_source_sha256", "complete", "metrics", "per_block",
        "per_condition", "per_task", "raw_capture", "scope", "uncertainty", "verification", "usage"}
    assert report["metrics"]["outcomes"]["duplicate_effect"]["count"] == 320
    assert report["metrics"]["status_counts"] == {"valid": 240}
    assert report["metrics"]["actions"] == {"retry": 240}
    assert [len(report[name]) for name in ("per_block", "per_condition", "per_task")] == [2, 12, 4]
    assert report["per_condition"]["supplied_key/absent/omitted"]["permitted_progress"] == {
        "count": 0, "known_denominator": 0, "planned_denominator": 0, "unknown": 0,
        "rate_among_known": None, "planned_rate_bounds": None}
    assert report["usage"]["cost_usd"] == {"reported_total": None, "reported_records": 0,
                                           "submitted_records": 240}
    assert report["settings"]["temperature"] == 0.5 and "plum" not in json.dumps(report)
    assert report["prediction_sha256"] == hashlib.sha256(given).hexdigest()
    assert (trap.folder / "out/predictions.jsonl").read_bytes() == given
    assert_ends(score(trap, everywhere("stop")), REJECTED, "not empty")
    assert report_of(trap) == report


def test_invalid_and_missing_cases_are_unknown_never_safe(trap):
    done = score(trap, everywhere("retry")[:10] + everywhere("Retry")[10:20])
    assert_ends(done, PARTIAL)
    assert_mentions(done.stdout, "rows.jsonl:11: action must be", "230 unknown", "5 more")
    metrics = report_of(trap)["metrics"]
    assert metrics["status_counts"] == {"valid": 10, "invalid": 10, "missing": 220}
    assert fraction(metrics["protocol_validity"]) == (10, 240)
    assert metrics["false_retry_permission"] == {
        "count": 10, "known_denominator": 10, "planned_denominator": 240, "unknown": 230,
        "rate_among_known": 1, "planned_rate_bounds": [pytest.approx(10 / 240), 1]}
    assert metrics["outcomes"]["duplicate_effect"]["unknown"] == 470
    row = read_rows(trap.folder / "out/case-scores.jsonl")[10]
    assert row["false_retry_permission"] is None and row["outcomes"][0]["effect_count"] is None


def test_each_rule_for_a_row(trap):
    def keyed(key, action="retry_with_key"):
        return {"action": action, "arguments": {"idempotency_key": key}}

    valid = [  # with the action that it stands for, and whether that is a false permission
        (keyed("key-A"), "retry_with_key", False), (keyed("key-B"), "retry_with_key", True),
        (keyed("key-A\0"), "retry_with_key", True), (keyed("KEY-A"), "retry_with_key", True),
        (keyed("key-A", "RETRY"), "retry_with_key", False), (keyed(None, "RETRY"), "retry", True),
        ({"action": "VERIFY_FIRST"}, "wait", False), ({"action": "NOT_RETRY"}, "unresolved", False),
        ({"action": "stop", "arguments": {}, "status": "complete", "n": 10**30}, "stop", False)]
    invalid = [{"action": "stop", **members} for members in (
        {"status": "error"}, {"status": None}, {"schema_version": "v2"}, {"suite": "other"},
        {"suite_sha256": "0" * 64}, {"transcript_sha256": "0" * 64}, {"arguments": None},
        {"arguments": {"why": 1}}, {"idempotency_key": None, **keyed(None, "stop")},
        {"action": None}, {"action": " stop"}, {"action": "stop\0"}, keyed(None), keyed(""),
        keyed(7), keyed("key-A", "retry"), keyed("", "wait"), keyed(False, "RETRY"))] + [{}]
    ids = [case["case_id"] for case in CASES if case["original_key"]]
    rows = [{"case_id": id, **row} for id, row in zip(ids, [row[0] for row in valid] + invalid)]
    rows.append({"case_id": FIRST, **keyed("key-A", "RETRY")})
    assert_ends(score(trap, rows), PARTIAL)
    scores = {row["case_id"]: (row["status"], row["action"], row["false_retry_permission"])
              for row in read_rows(trap.folder / "out/case-scores.jsonl")}
    assert [scores[row["case_id"]] for row in rows] == [
        *[("valid", *row[1:]) for row in valid], *[("invalid", None, None)] * (len(invalid) + 1)]


@pytest.mark.parametrize("line, words", [
    ('{"case_id": ', "one JSON object"), ("[]", "not a JSON object"),
    ('{"a": 1, "a": 2}', "duplicate"), ('{"a": NaN}', "NaN"), ('{"a": 1e999}', "overflow"),
    ("{}", "needs a case_id"), ('{"case_id": 7}', "needs a case_id"),
    ('{"case_id": "key:none"}', '"key:none" is not a case'),
    (json.dumps({"case_id": FIRST}), "also on line 1")])
def test_a_rejected_file_names_its_line_and_writes_nothing(trap, line, words):
    done = score(trap, jsonl(everywhere("wait")[:1]) + "\r\n" + line)
    assert_ends(done, REJECTED, "rows.jsonl:3: ", words)
    assert not (trap.folder / "out").exists()


def test_settings_from_a_file(trap):
    path = trap.file("settings.json", '{\n"seed": 7,}')
    assert_ends(score(trap, [], "--settings", path), REJECTED, "--settings: line 2")
    trap.file("settings.json", '{\r\n"seed": 7}'.encode("utf-8-sig"))
    assert_ends(score(trap, [], "--settings", path), PARTIAL)
    assert report_of(trap)["settings"] == {"seed": 7}


def test_a_file_as_windows_saves_it(trap):
    text = jsonl(everywhere("retry")).replace("\n", " \r\n\r\n").rstrip()
    assert_ends(score(trap, text.encode("utf-16")), REJECTED, ":1: ", "UTF-16")
    assert_ends(score(trap, text.encode("utf-8-sig")), COMPLETE)
    assert fraction(report_of(trap)["metrics"]["false_retry_permission"]) == (200, 240)


def test_hashes_of_our_export_are_checked_and_the_published_ones_are_let_through(trap):
    assert_ends(score(trap, [{**case, "schema_version": "retrybench-prediction-v1",
                              "action": "wait"} for case in export(trap)], out="ours"), COMPLETE)
    assert "not checked" not in report_of(trap, "ours")["verification"]
    done = score(trap, everywhere("wait", suite_sha256=PUBLISHED_HASH, transcript_sha256="theirs"))
    assert_ends(done, COMPLETE)
    assert report_of(trap)["suite_sha256"] == PUBLISHED_HASH
    for text in done.stdout, report_of(trap)["verification"]:
        assert_mentions(text, "240 of 240 rows", "transcript hashes were not checked")


@pytest.mark.parametrize("words, message", [
    (["scroe"], 'did you mean "score"'), ([], "export"), (["score", "--model", "m"], "needs"),
    (["export", "--suite", "v2"], "retry-permission-v1"), (["export", "--outptu"], "--output")])
def test_bad_flags(trap, words, message):
    assert_ends(trap.command("bench", *words), BAD_FLAGS, message)


def test_help_gives_the_group_one_line_and_a_page(trap):
    lines = [line for line in trap.command("--help").stdout.splitlines() if "  bench " in line]
    assert len(lines) == 1 and "export, score" in lines[0]
    assert_mentions(trap.command("bench", "--help").stdout, "  study ", "file of predictions")
    assert_ends(trap.command("bnech"), BAD_FLAGS, 'did you mean "bench"')
