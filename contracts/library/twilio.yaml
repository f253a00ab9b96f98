# Twilio's messages and calls. Sources: twilio/twilio-oai (twilio_api_v2010 and verify_v2), and
# twilio-node 6 and twilio-python 9 for the shape of lists and errors.
#
# In all of twilio-oai, only a payment during a call has an idempotency key with a promise. Twilio
# does not say that a list shows a new record at once, so the lookups are weak.
contract: 1
name: twilio
# Each product has a host, which the SDKs turn into PRODUCT.REGION or PRODUCT.EDGE.REGION.
hosts: [
  api.twilio.com, "*.twilio.com", "*.us1.twilio.com", "*.ie1.twilio.com", "*.au1.twilio.com",
  "*.dublin.ie1.twilio.com", "*.sydney.au1.twilio.com", "*.ashburn.us1.twilio.com",
  "*.umatilla.us1.twilio.com", "*.dublin.us1.twilio.com", "*.frankfurt.us1.twilio.com",
  "*.sao-paulo.us1.twilio.com", "*.singapore.us1.twilio.com", "*.sydney.us1.twilio.com",
  "*.tokyo.us1.twilio.com", "*.roaming.us1.twilio.com"]
errors:
  not_found: {reply: {code: 20404, status: 404, message: "${message}"}}

tools:
  twilio_other_write:
    http: POST /**
    effect_id: reply.sid
    mock: {id: "XX${n:32}"}
  # The SDKs find a page's records under the name in meta.key.
  twilio_other_list:
    http: GET /**
    mock: {reply: {records: "${record}", meta: {key: records, page: 0, next_page_url: null}}}
  twilio_get_account:
    http: GET /2010-04-01/Accounts/{account}.json
    mock: {reply: {sid: "${path.account}", friendly_name: Mock, status: active, type: Full}}
  twilio_look_up_number:
    http: GET /v2/PhoneNumbers/{number}
    mock: {reply: {phone_number: "${path.number}", valid: true, validation_errors: []}}

  twilio_send_message:
    http: POST /2010-04-01/Accounts/{account}/Messages.json
    effect_id: reply.sid
    mock:
      id: SM${n:32}
      fields: {}
      record:
        <<: &made
          account_sid: ${path.account}
          to: ${body.To}
          from: ${body.From}
          status: queued
          direction: outbound-api
          api_version: "2010-04-01"
          date_created: ${mail_date}
          date_updated: ${mail_date}
        body: ${body.Body}
        messaging_service_sid: ${body.MessagingServiceSid}
        error_code: null
        num_segments: "1"
        num_media: "0"
  # It can only blank the text or cancel a scheduled message.
  twilio_update_message:
    http: POST /2010-04-01/Accounts/{account}/Messages/{sid}.json
    effect_id: reply.sid
    idempotent: true
    mock:
      updates: {path.sid: twilio_send_message}
      fields: {}
      record: {}
      cases:
        - {when: {body.Body: ""}, record: {body: ""}}
        - {when: {body.Status: canceled}, record: {status: canceled}}
  twilio_list_messages:
    http: GET /2010-04-01/Accounts/{account}/Messages.json
    looks_up: twilio_send_message
    list: reply.messages
    mock: &page {newest_first: true, reply: {page: 0, page_size: 50, next_page_uri: null}}
  twilio_get_message:
    http: GET /2010-04-01/Accounts/{account}/Messages/{sid}.json
    looks_up: twilio_send_message

  twilio_place_call:
    http: POST /2010-04-01/Accounts/{account}/Calls.json
    effect_id: reply.sid
    mock: {id: "CA${n:32}", fields: {}, record: *made}
  # Each new Url or Twiml is run from its start, but a call ends only once.
  twilio_redirect_call:
    http: POST /2010-04-01/Accounts/{account}/Calls/{sid}.json
    mock: &same_call
      {updates: {path.sid: twilio_place_call}, fields: {}, record: {}, reply: "${record}"}
  twilio_end_call:
    http: POST /2010-04-01/Accounts/{account}/Calls/{sid}.json
    when: {body.Url: null, body.Twiml: null}
    effect_id: reply.sid
    idempotent: true
    mock: {<<: *same_call, cases: {when: {body.Status: completed}, record: {status: completed}}}
  twilio_list_calls:
    http: GET /2010-04-01/Accounts/{account}/Calls.json
    looks_up: twilio_place_call
    list: reply.calls
    mock: *page
  twilio_get_call:
    http: GET /2010-04-01/Accounts/{account}/Calls/{sid}.json
    looks_up: twilio_place_call

  # A second call sends the code again.
  twilio_send_code:
    http: POST /v2/Services/{service}/Verifications
    mock:
      id: VE${n:32}
      fields: {}
      record: {sid: "${id}", to: "${body.To}", channel: "${body.Channel}", status: pending}

  # A code is approved once. The mock approves any.
  twilio_check_code:
    http: POST /v2/Services/{service}/VerificationCheck
    idempotent: true
    mock:
      status: 200
      id: VE${n:32}
      fields: {}
      record: {sid: "${id}", to: "${body.To}", status: approved, valid: true}

  # Twilio promises one transaction for one key and payload. It does not say for how long, nor what
  # another payload gets. The IdempotencyKey of a user-defined message comes with no promise.
  twilio_start_payment:
    http: POST /2010-04-01/Accounts/{account}/Calls/{call}/Payments.json
    effect_id: reply.sid
    key: &key {at: body.IdempotencyKey, mismatch: execute}
    mock: {id: "PK${n:32}", fields: {}, record: {call_sid: "${path.call}"}}
  twilio_update_payment:
    http: POST /2010-04-01/Accounts/{account}/Calls/{call}/Payments/{sid}.json
    effect_id: reply.sid
    key: *key
    mock: {status: 202, updates: {path.sid: twilio_start_payment}, fields: {}, record: {}}
