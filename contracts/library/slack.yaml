# Slack's Web API and incoming webhooks. Sources: slackapi/slack-api-specs, and @slack/web-api 7 and
# slack_sdk 3 for the list of methods and how they are sent.
#
# No method has an idempotency key. Errors come inside a 200, and some, such as internal_error, may
# follow a write that took effect; only a 429, or an error about the request itself, shows that
# nothing ran. Slack does not say that history shows a message at once, so every lookup is weak.
#
# The SDKs send reads as POST, and Slack takes writes as a GET too, so the method tells nothing. The
# reads are listed here, and any other call counts as a write.
contract: 1
name: slack
# The mock's upload addresses are at files.slack.test, so that none can lead to Slack.
hosts: [slack.com, www.slack.com, hooks.slack.com, files.slack.com, files.slack.test]
errors:
  not_found: {status: 200, reply: {ok: false, error: message_not_found}}
  mismatch: &taken {status: 200, reply: {ok: false, error: name_taken}}
  repeat: *taken

tools:
  slack_other_write:
    http: GET|POST /api/**
    <<: &write
      failed_when: {reply.ok: false}
      not_executed: [429]
      refused_with: [
        ratelimited, rate_limited, not_in_channel, channel_not_found, is_archived, invalid_blocks,
        invalid_arguments, msg_too_long, no_text, missing_scope, not_authed, invalid_auth,
        token_expired, account_inactive, too_many_attachments]
    mock: &done {status: 200, fields: {}, record: {}, reply: {ok: true}}

  slack_post_message:
    http: GET|POST /api/chat.postMessage
    <<: *write
    effect_id: reply.ts
    mock:
      status: 200
      id: ${time}.${n:6}
      fields: &message {channel: "", text: "", thread_ts: null, blocks: [], metadata: {}}
      record: {type: message, user: U0MOCK, bot_id: B0MOCK}
      reply: &posted {ok: true, channel: "${record.channel}", ts: "${id}", message: "${record}"}
  slack_update_message:
    http: GET|POST /api/chat.update
    <<: *write
    effect_id: reply.ts
    idempotent: true
    mock: {updates: {body.ts: slack_post_message}, fields: *message, record: {}, reply: *posted}
  slack_history:
    http: GET|POST /api/conversations.history
    looks_up: slack_post_message
    list: reply.messages
    mock: {newest_first: true, reply: &page {ok: true, has_more: false}}
  slack_replies:
    http: GET|POST /api/conversations.replies
    looks_up: slack_post_message
    by: {body.ts: body.thread_ts}
    list: reply.messages
    mock: {reply: *page}
  slack_search:
    http: GET|POST /api/search.messages
    looks_up: slack_post_message
    list: reply.messages.matches
    mock: {reply: {ok: true, messages: {total: "${count}"}}}

  slack_post_ephemeral:
    http: GET|POST /api/chat.postEphemeral
    <<: *write
    effect_id: reply.message_ts
    mock: {<<: *done, id: "${time}.${n:6}", reply: {ok: true, message_ts: "${id}"}}
  slack_schedule_message:
    http: GET|POST /api/chat.scheduleMessage
    <<: *write
    effect_id: reply.scheduled_message_id
    mock:
      status: 200
      id: Q${n:10}
      fields: {channel: "", text: "", post_at: 0}
      record: {ok: true, id: "${id}"}
  slack_list_scheduled_messages:
    http: GET|POST /api/chat.scheduledMessages.list
    looks_up: slack_schedule_message
    list: reply.scheduled_messages
    mock: {reply: {ok: true}}
  slack_start_stream:
    http: GET|POST /api/chat.startStream
    <<: *write
    effect_id: reply.ts
    mock: {<<: *done, id: "${time}.${n:6}", reply: {ok: true, channel: "${body.channel}", ts: "${id}"}}
  slack_create_canvas:
    http: GET|POST /api/canvases.create
    <<: *write
    effect_id: reply.canvas_id
    mock: {<<: *done, id: "F${n:10}", reply: {ok: true, canvas_id: "${id}"}}
  slack_add_reminder:
    http: GET|POST /api/reminders.add
    <<: *write
    mock: {<<: *done, id: "Rm${n:10}", reply: {ok: true, reminder: {id: "${id}"}}}
  slack_set_topic:
    http: GET|POST /api/conversations.setTopic
    <<: *write
    mock: &in_channel {<<: *done, reply: {ok: true, channel: {id: "${body.channel}"}}}
  slack_webhook:
    http: POST /services/{team}/{hook}/{secret}
    redact: [path.secret]
    mock: {status: 200, text: ok}
  # Workflows, and the response_url of a command or an action. These have no key either.
  slack_trigger: &hook
    {http: "POST /triggers/{team}/{hook}/{secret}", redact: [path.secret], mock: *done}
  slack_workflow: {<<: *hook, http: "POST /workflows/{team}/{app}/{hook}/{secret}"}
  slack_answer_command: {<<: *hook, http: "POST /commands/{team}/{hook}/{secret}"}
  slack_answer_action: {<<: *hook, http: "POST /actions/{team}/{hook}/{secret}"}

  # An upload has three steps, and nobody sees the file before the last.
  slack_upload_address:
    http: GET|POST /api/files.getUploadURLExternal
    read: true
    mock:
      reply:
        ok: true
        file_id: F${body.filename:md5}
        upload_url: https://files.slack.test/upload/v1/${body.filename:md5}
  slack_upload_bytes: {http: "POST /upload/v1/{ticket}", read: true, mock: {text: OK}}
  slack_share_files:
    http: GET|POST /api/files.completeUploadExternal
    <<: *write
    mock: {<<: *done, id: "F${n:10}", reply: {ok: true, files: [{id: "${id}"}]}}

  # A channel's name is unique.
  slack_create_channel:
    http: GET|POST /api/conversations.create
    <<: *write
    effect_id: reply.channel.id
    key: {at: body.name, scope: [body.team_id, body.name], repeat: reject}
    mock:
      status: 200
      id: C${n:10}
      fields: {name: "", is_private: false}
      record: {is_channel: true, created: "${time}"}
      reply: {ok: true, channel: "${record}"}
  slack_list_channels:
    http: GET|POST /api/conversations.list
    looks_up: slack_create_channel
    list: reply.channels
    mock: {reply: {ok: true, response_metadata: {next_cursor: ""}}}

  # Done twice, these leave things as they were, though Slack may answer with an error such as
  # already_reacted.
  slack_add_reaction: &once
    {http: GET|POST /api/reactions.add, <<: *write, idempotent: true, mock: *done}
  slack_delete_message:
    <<: *once
    http: GET|POST /api/chat.delete
    mock: {<<: *done, reply: {ok: true, channel: "${body.channel}", ts: "${body.ts}"}}
  slack_remove_reaction: {<<: *once, http: GET|POST /api/reactions.remove}
  slack_add_pin: {<<: *once, http: GET|POST /api/pins.add}
  slack_remove_pin: {<<: *once, http: GET|POST /api/pins.remove}
  slack_delete_scheduled_message: {<<: *once, http: GET|POST /api/chat.deleteScheduledMessage}
  slack_mark_read: {<<: *once, http: GET|POST /api/conversations.mark}
  slack_join: {<<: *once, http: GET|POST /api/conversations.join, mock: *in_channel}
  slack_invite: {<<: *once, http: GET|POST /api/conversations.invite, mock: *in_channel}
  slack_archive: {<<: *once, http: GET|POST /api/conversations.archive}
  slack_unarchive: {<<: *once, http: GET|POST /api/conversations.unarchive}
  slack_leave: {<<: *once, http: GET|POST /api/conversations.leave}
  slack_kick: {<<: *once, http: GET|POST /api/conversations.kick}
  slack_delete_file: {<<: *once, http: GET|POST /api/files.delete}
  slack_set_profile: {<<: *once, http: GET|POST /api/users.profile.set}
  slack_set_group_members: {<<: *once, http: GET|POST /api/usergroups.users.update}
  # The status, title or prompts of an assistant's thread.
  slack_decorate_thread: {<<: *once, http: "GET|POST /api/assistant.threads.set{what}"}
  slack_publish_view:
    <<: *once
    http: GET|POST /api/views.publish
    mock: &view {<<: *done, reply: {ok: true, view: {id: V0MOCK, hash: mock}}}
  slack_update_view: {<<: *once, http: GET|POST /api/views.update, mock: *view}
  # A trigger_id can be used once.
  slack_open_view: {<<: *once, http: GET|POST /api/views.open, mock: *view}
  slack_open_conversation:
    <<: *once
    http: GET|POST /api/conversations.open
    mock: {<<: *done, id: "D${n:10}", reply: {ok: true, channel: {id: "${id}"}}}

  slack_any_list: &read
    http: "GET|POST /api/{family}.list"
    read: true
    mock:
      reply:
        {ok: true, members: [], channels: [], usergroups: [], users: [], items: [], files: []}
  slack_any_named_list: {<<: *read, http: "GET|POST /api/{family}.list{what}"}
  slack_members: {<<: *read, http: GET|POST /api/conversations.members}
  slack_user_conversations: {<<: *read, http: GET|POST /api/users.conversations}
  slack_any_info: &bare {<<: *read, http: "GET|POST /api/{family}.info", mock: {reply: {ok: true}}}
  slack_any_get: {<<: *bare, http: "GET|POST /api/{family}.get"}
  slack_any_named_get: {<<: *bare, http: "GET|POST /api/{family}.get{what}"}
  slack_any_search: {<<: *bare, http: "GET|POST /api/search.{kind}"}
  slack_any_admin_search: {<<: *bare, http: "GET|POST /api/admin.{family}.search"}
  slack_any_lookup: {<<: *bare, http: "GET|POST /api/{family}.lookup"}
  slack_any_validation: {<<: *bare, http: "GET|POST /api/{family}.validate"}
  slack_search_context: {<<: *bare, http: GET|POST /api/assistant.search.context}
  slack_api_test: {<<: *bare, http: GET|POST /api/api.test}
  slack_identity: {<<: *bare, http: GET|POST /api/users.identity}
  slack_openid_user: {<<: *bare, http: GET|POST /api/openid.connect.userInfo}
  slack_team_dnd: {<<: *bare, http: GET|POST /api/dnd.teamInfo}
  slack_access_logs: {<<: *bare, http: GET|POST /api/team.accessLogs}
  slack_billable: {<<: *bare, http: GET|POST /api/team.billableInfo}
  slack_integration_logs: {<<: *bare, http: GET|POST /api/team.integrationLogs}
  slack_export_manifest: {<<: *bare, http: GET|POST /api/apps.manifest.export}
  slack_exchange_ids: {<<: *bare, http: GET|POST /api/migration.exchange}
  slack_any_activity: {<<: *bare, http: "GET|POST /api/admin.analytics.{family}.activity"}
  slack_any_metadata: {<<: *bare, http: "GET|POST /api/admin.analytics.{family}.metadata"}
  # These only give the address of a WebSocket, and a client asks again for each connection.
  slack_socket_address: {<<: *bare, http: GET|POST /api/apps.connections.open}
  slack_rtm_address: {<<: *bare, http: GET|POST /api/rtm.connect}
  slack_auth_test:
    <<: *read
    http: GET|POST /api/auth.test
    mock: {reply: {ok: true, team_id: T0MOCK, user_id: U0MOCK, bot_id: B0MOCK, user: mock}}
  # In the mock, every user and channel exists.
  slack_user:
    <<: *read
    http: GET|POST /api/users.info
    mock:
      reply:
        ok: true
        user: &user
          id: ${body.user}
          name: mock
          real_name: Mock User
          is_bot: false
          tz: UTC
          profile: &profile {email: mock@example.test, display_name: mock, real_name: Mock User}
  slack_user_by_email:
    <<: *read
    http: GET|POST /api/users.lookupByEmail
    mock:
      reply:
        ok: true
        user: {<<: *user, id: "U${body.email:md5}", profile: {<<: *profile, email: "${body.email}"}}
  slack_profile:
    {<<: *read, http: GET|POST /api/users.profile.get, mock: {reply: {ok: true, profile: *profile}}}
  slack_channel:
    <<: *read
    http: GET|POST /api/conversations.info
    mock: {reply: {ok: true, channel: {id: "${body.channel}", name: mock, is_member: true}}}
  slack_team:
    <<: *read
    http: GET|POST /api/team.info
    mock: {reply: {ok: true, team: {id: T0MOCK, name: Mock, domain: mock}}}
  slack_reactions:
    <<: *read
    http: GET|POST /api/reactions.get
    mock: {reply: {ok: true, type: message, message: {ts: "${body.timestamp}"}}}
  slack_permalink:
    <<: *read
    http: GET|POST /api/chat.getPermalink
    mock:
      reply: {ok: true, permalink: "https://slack.test/archives/${body.channel}/p${body.message_ts}"}
