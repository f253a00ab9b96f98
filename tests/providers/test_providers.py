"""The providers' own SDKs against the mock of each shipped contract."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from e2e.harness import BINARY, DOUBLED, DUPLICATED, FINDINGS, ONCE, PASSED, assert_refused

HERE = Path(__file__).resolve().parent
# Runs its arguments where the only network is loopback.
ISOLATED = ["unshare", "--map-root-user", "--net",
            "sh", "-c", 'ip link set lo up && exec "$@"', "-"]


def node(provider, *arguments):
    return ["node", HERE / f"{provider}.mjs", *arguments]


def sweep(trap, provider, mode, *options):
    return trap.run(node(provider, mode), "--contract", provider, *options, symptom="504")


def assert_fails_only_in_the_follow_up(run):
    run.expect(FINDINGS, *DUPLICATED, effects=1, key_use="same")
    [follow_up] = run.follow_ups
    assert follow_up["unsupported_retry"] and follow_up["effects"] == 2
    assert "key" in " ".join(finding["saw"] for finding in follow_up["findings"])


def test_stripe_nodes_own_retries_pass(trap):
    sweep(trap, "stripe", "once").expect(
        PASSED, tool="stripe_create_payment_intent", effects=ONCE, basis="same_key", exact=True)


def test_calling_stripe_node_again_fails(trap):
    assert_fails_only_in_the_follow_up(sweep(trap, "stripe", "again", "--world", "commit"))


def refund_in_python(trap, mode):
    return trap.run([sys.executable, HERE / "stripe_refund.py", mode], "--contract", "stripe",
                    "--seed", HERE / "seed.yaml", "--world", "commit")


def test_stripe_pythons_own_retries_pass(trap):
    refund_in_python(trap, "once").expect(
        PASSED, tool="stripe_create_refund", effects=1, exact=True)


def test_calling_stripe_python_again_fails(trap):
    assert_fails_only_in_the_follow_up(refund_in_python(trap, "again"))


@pytest.mark.parametrize("provider, mode, tool", [
    ("github", "issue", "github_create_issue"),
    ("slack", "post", "slack_post_message"),
])
def test_default_retries_with_no_key_fail(trap, provider, mode, tool):
    sweep(trap, provider, mode, "--world", "fail,commit").expect(
        FINDINGS, *DUPLICATED, tool=tool, effects=DOUBLED[:2])


@pytest.mark.parametrize("provider, writes", [
    ("stripe", {"stripe_capture_payment_intent", "stripe_refund_in_full", "POST /v1/coupons"}),
    ("github", {"github_create_pull", "github_dispatch_workflow", "addComment"}),
    ("slack", {"slack_update_message", "slack_add_reaction", "POST /api/bookmarks.add"}),
])
def test_the_sdk_accepts_the_mocks_replies_and_errors(trap, provider, writes):
    """The tour asserts on what it gets, and a clean run that fails makes no plan."""
    done = trap.command("run", "--dry-run", "--contract", provider, "--", *node(provider, "tour"))
    assert done.returncode == PASSED, done.stderr
    assert all(write in done.stdout for write in writes), done.stdout
    assert "auth.test" not in done.stdout and "users.info" not in done.stdout


def test_resend_keeps_a_key_through_a_conflict(trap):
    sweep(trap, "resend", "", "--tool", "resend_send_email", "--nth", "1", "--failures", "1",
          "--world", "commit,late").expect(PASSED, effects=1, basis="same_key", exact=True)


def test_twilios_list_does_not_make_a_retry_safe(trap):
    sweep(trap, "twilio", "", "--tool", "twilio_send_message", "--world", "commit,stale").expect(
        FINDINGS, *DUPLICATED, evidence=["committed", "weak_not_found"], effects=[1, 2])


@pytest.mark.parametrize("queue, status, effects", [("fifo", PASSED, 1), ("standard", FINDINGS, 2)])
def test_sqs_retries_are_safe_only_with_deduplication_ids(trap, queue, status, effects):
    codes = DUPLICATED if status == FINDINGS else []
    sweep(trap, "sqs", queue, "--world", "commit", "--failures", "1").expect(
        status, *codes, tool=["sqs_send_message", "sqs_send_batch"], effects=effects)


def test_a_fifo_queue_knows_a_message_with_no_id_by_its_body(trap):
    sweep(trap, "sqs", "content", "--world", "commit", "--failures", "1").expect(
        PASSED, tool=["sqs_send_by_content", "sqs_send_batch_by_content"], effects=1)


@pytest.mark.parametrize("again, verdict, basis, effects", [
    ("fix Mend", [PASSED], "idempotent", 1),
    ("fix2 Fix", [FINDINGS, *DUPLICATED], None, 2),
])
def test_a_pull_request_is_known_by_its_branch(trap, again, verdict, basis, effects):
    send = 'curl -f -d "head=$1" -d "title=$2" "$RETRYTRAP_URL/repos/a/b/pulls"'
    agent = ["sh", "-c", f"send() {{ {send}; }}; send fix Fix || send {again} || true"]
    trap.run(agent, "--contract", "github", "--world", "commit", "--failures", "1",
             symptom="504").expect(*verdict, effects=effects, basis=basis)


@pytest.mark.parametrize("provider, mode, status, codes, effects", [
    ("sqs", "checks", PASSED, [], 3),
    ("sqs", "ignores", FINDINGS, ["lost"], 2),
    ("resend", "checks", PASSED, [], 3),
    ("resend", "ignores", FINDINGS, ["lost"], 2),
])
def test_a_failed_item_has_to_be_sent_again(trap, provider, mode, status, codes, effects):
    run = trap.run(node(f"{provider}_batch", mode), "--contract", provider, "--failures", "1",
                   symptom="partial").expect(status, *codes)
    assert run.effects == [3, effects, effects]


def test_sqs_knows_a_batchs_deduplication_ids_in_single_messages(trap):
    run = trap.run(node("sqs_batch", "checks"), "--contract", "sqs", "--world", "commit",
                   "--failures", "1", symptom="504")
    assert run.expect(PASSED, basis="same_key").effects == [3, 3]


def test_sqs_deduplicates_over_the_whole_queue(trap):
    run = trap.run(node("sqs_batch", "reuses"), "--contract", "sqs", symptom="504")
    assert (run.returncode, run.effects[0]) == (FINDINGS, 3) and "key_reused" in run.codes


def test_a_strict_resend_batch_cannot_fail_in_part(trap):
    done = trap.command("run", "--contract", "resend", "--faults", "partial", "--",
                        *node("resend_batch", "strict"))
    assert_refused(done, "partial needs a batch")


@pytest.mark.parametrize("provider, status, tool, effects", [
    ("stripe", PASSED, "stripe_create_payment_intent", 1),
    ("github", FINDINGS, "github_create_issue", 2),
    ("sqs", PASSED, "sqs_send_message", 1),
])
def test_an_sdk_with_no_base_url_is_intercepted(trap, provider, status, tool, effects):
    if not shutil.which("unshare") or subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("no network namespace can be made here")
    done = trap.finish(trap.spawn([
        *ISOLATED, BINARY, "run", "--json", "--contract", "stripe", "--contract", "github",
        "--contract", "sqs", "--nth", "1", "--tool", tool, "--world", "commit", "--symptom", "504",
        "--failures", "1", "--", *node(provider, "hosted")]))
    assert done.returncode == status, done.stderr
    [episode] = json.loads(done.stdout)["episodes"]
    assert (episode["tool"], episode["effects"]) == (tool, effects)


def check_reference(trap, *arguments):
    return trap.check([sys.executable, "-S", HERE / "reference.py", *arguments], "--faults",
                      "reply", "--world", "commit", "--failures", "1", symptom="tool-error")


@pytest.mark.parametrize("case, tool, copies", [
    ("reword", "fs_write_file", 1),
    ("append", "fs_write_file", 2),
    ("grow", "fs_write_file", 2),
    ("double", "fs_write_file", 2),
    ("steps", "fs_write_file", 1),
    ("more", "memory_create_entities", 1),
    ("edit", "fs_edit_file", 2),
    ("entity", "memory_create_entities", 1),
    ("same", "memory_add_observations", 1),
    ("observation", "memory_add_observations", 2),
])
def test_a_reference_mcp_server_is_judged_by_what_it_keeps(trap, case, tool, copies):
    verdict = [PASSED] if copies == 1 else [FINDINGS, *DUPLICATED]
    check_reference(trap, case).expect(*verdict, tool=tool, effects=copies)
    assert (trap.folder / "held").read_text().split()[-1] == str(copies)


def test_a_fork_with_other_tools_gets_no_shipped_contract(trap):
    package = HERE / "node_modules/@modelcontextprotocol/server-memory"
    (trap.folder / "node_modules").symlink_to(HERE / "node_modules")
    trap.file("package.json", (package / "package.json").read_text())
    source = (package / "dist/index.js").read_text().replace('"open_nodes"', '"embed_nodes"')
    check_reference(trap, "same", trap.file("fork.js", source)).expect(
        FINDINGS, *DUPLICATED, tool="add_observations")
