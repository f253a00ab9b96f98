# Stripe's v1 API. Sources: docs.stripe.com (api/idempotent_requests, error-low-level, search,
# api/refunds/create, api/payment_intents), stripe/openapi, stripe-node 23 and stripe-python 17.
#
# Every POST honours Idempotency-Key for at least 24 hours, within one account. Once a request has
# begun to run its result is kept, even a 500. Stripe gives no time by which a request has settled,
# so no lookup can show that one never ran: only the key makes a retry safe.
#
# /v2 has other rules and, but for meter events, is left to the defaults. Stripe refuses a key that
# was first used on another route.
contract: 1
name: stripe
hosts: [api.stripe.com, files.stripe.com, meter-events.stripe.com, connect.stripe.com]
errors:
  conflict:
    reply: {error: {type: idempotency_error, code: idempotency_key_in_use, message: "${message}"}}
  mismatch:
    status: 400
    reply: {error: {type: idempotency_error, message: "${message}"}}
  not_found:
    reply: {error: {type: invalid_request_error, code: resource_missing, message: "${message}"}}

tools:
  stripe_other_write:
    http: POST /v1/**
    <<: &write
      key:
        at: header.Idempotency-Key
        retention: 24h
        scope: [header.Stripe-Account, header.Stripe-Context]
        shared: true
        stores_errors: true
        mismatch: reject
        in_flight: conflict
      # Not 402: a declined payment has run, and may leave a PaymentIntent behind.
      not_executed: [400, 401, 403, 404, 429]
      redact: [body.card, body.source, body.payment_method_data, reply.client_secret]
    mock:
      status: 200
      id: obj_${n}
      record: &made {created: "${time}", livemode: false}
  stripe_other_delete: {http: DELETE /v1/**, mock: {reply: {id: "${id}", deleted: true}}}
  stripe_other_list:
    http: GET /v1/**
    mock: {reply: {object: list, data: "${record}", has_more: false}}
  stripe_get_account:
    http: GET /v1/account
    mock: {reply: {id: acct_mock, object: account, country: US, default_currency: usd}}
  stripe_get_balance:
    http: GET /v1/balance
    mock:
      reply:
        object: balance
        available: [{amount: 100000000, currency: usd}]
        pending: [{amount: 0, currency: usd}]

  # Payments

  stripe_create_payment_intent:
    http: POST /v1/payment_intents
    sample: {form: {amount: 100, currency: usd, description: "probe ${n}"}}
    <<: *write
    mock:
      status: 200
      id: pi_${n}
      fields: &payment
        amount: 0
        currency: usd
        customer: null
        description: null
        metadata: {}
        payment_method: null
        receipt_email: null
        transfer_group: null
        capture_method: automatic_async
        payment_method_types: [card]
      record:
        <<: *made
        object: payment_intent
        status: requires_payment_method
        amount_received: 0
        client_secret: ${id}_secret_mock
        latest_charge: null
        last_payment_error: null
        next_action: null
      cases:
        - when: {body.confirm: true}
          record: &paid
            {status: succeeded, amount_received: "${record.amount}", latest_charge: "ch_${id}"}
        - when: {body.confirm: true, body.capture_method: manual}
          record: {status: requires_capture, amount_received: 0}
  stripe_update_payment_intent:
    http: POST /v1/payment_intents/{id}
    <<: *write
    idempotent: true
    mock:
      updates: &payment_intent {path.id: stripe_create_payment_intent}
      fields: *payment
  # A PaymentIntent makes at most one successful charge, so its steps cannot happen twice. Without
  # its key, a repeated step gets a 400 from Stripe and the first reply from the mock.
  stripe_confirm_payment_intent:
    http: POST /v1/payment_intents/{id}/confirm
    <<: *write
    idempotent: true
    mock: {updates: *payment_intent, fields: *payment, record: *paid}
  stripe_capture_payment_intent:
    http: POST /v1/payment_intents/{id}/capture
    <<: *write
    idempotent: true
    mock: &capture {updates: *payment_intent, fields: {metadata: {}}, record: *paid}
  # With multicapture, each call takes more money.
  stripe_capture_part: &part
    http: POST /v1/payment_intents/{id}/capture
    when: {body.final_capture: false}
    <<: *write
    mock: {<<: *capture, record: {status: requires_capture}}
  stripe_capture_part_by_query: {<<: *part, when: {query.final_capture: false}}
  stripe_cancel_payment_intent:
    http: POST /v1/payment_intents/{id}/cancel
    <<: *write
    idempotent: true
    mock: {updates: *payment_intent, fields: {}, record: {status: canceled}}
  stripe_list_payment_intents:
    http: GET /v1/payment_intents
    looks_up: stripe_create_payment_intent
    <<: &list
      evidence: fresh
      list: reply.data
      redact: [reply.client_secret]
      mock: {newest_first: true, reply: {object: list, has_more: false}}
  # A search is usually under a minute behind, and up to an hour in an outage.
  stripe_search_payment_intents:
    http: GET /v1/payment_intents/search
    looks_up: stripe_create_payment_intent
    <<: &search
      evidence: weak
      list: reply.data
      mock: {newest_first: true, reply: {object: search_result, has_more: false, next_page: null}}
  stripe_get_payment_intent:
    http: GET /v1/payment_intents/{id}
    looks_up: stripe_create_payment_intent
    evidence: fresh
    redact: [reply.client_secret]

  stripe_create_charge:
    http: POST /v1/charges
    <<: *write
    mock:
      status: 200
      id: ch_${n}
      fields:
        amount: 0
        currency: usd
        customer: null
        description: null
        metadata: {}
        receipt_email: null
        transfer_group: null
      record:
        <<: *made
        object: charge
        status: succeeded
        paid: true
        captured: true
        refunded: false
        amount_refunded: 0
        receipt_url: https://pay.stripe.test/receipts/${id}
      cases: {when: {body.capture: false}, record: {captured: false}}
  stripe_capture_charge:
    http: POST /v1/charges/{id}/capture
    <<: *write
    idempotent: true
    mock: {updates: {path.id: stripe_create_charge}, fields: {}, record: {captured: true}}
  stripe_list_charges: {http: GET /v1/charges, looks_up: stripe_create_charge, <<: *list}
  stripe_search_charges: {http: GET /v1/charges/search, looks_up: stripe_create_charge, <<: *search}
  stripe_get_charge: {http: "GET /v1/charges/{id}", looks_up: stripe_create_charge, evidence: fresh}

  stripe_create_refund:
    http: POST /v1/refunds
    <<: *write
    effect: stripe_refund
    mock: &refund
      status: 200
      id: re_${n}
      needs:
        body.payment_intent: stripe_create_payment_intent
        body.charge: stripe_create_charge
      fields:
        amount: ${needed.amount}
        currency: ${needed.currency}
        payment_intent: null
        charge: null
        reason: null
        metadata: {}
      record: {object: refund, status: succeeded, created: "${time}"}
  # With no amount, all that is left is refunded, and a second call finds nothing to refund.
  stripe_refund_in_full:
    http: POST /v1/refunds
    when: {body.amount: null, query.amount: null}
    <<: *write
    effect: stripe_refund
    idempotent: true
    mock: *refund
  stripe_list_refunds: {http: GET /v1/refunds, looks_up: stripe_create_refund, <<: *list}
  stripe_get_refund: {http: "GET /v1/refunds/{id}", looks_up: stripe_create_refund, evidence: fresh}

  stripe_create_checkout_session:
    http: POST /v1/checkout/sessions
    <<: *write
    mock:
      status: 200
      id: cs_test_${n}
      fields:
        mode: payment
        customer: null
        customer_email: null
        client_reference_id: null
        success_url: null
        cancel_url: null
        metadata: {}
      record:
        <<: *made
        object: checkout.session
        status: open
        payment_status: unpaid
        url: https://checkout.stripe.test/${id}
  stripe_expire_checkout_session:
    http: POST /v1/checkout/sessions/{id}/expire
    <<: *write
    idempotent: true
    mock: {updates: {path.id: stripe_create_checkout_session}, fields: {}, record: {status: expired}}
  stripe_list_checkout_sessions:
    {http: GET /v1/checkout/sessions, looks_up: stripe_create_checkout_session, <<: *list}
  stripe_create_payment_link:
    http: POST /v1/payment_links
    <<: *write
    mock:
      status: 200
      id: plink_${n}
      fields: {metadata: {}}
      record: {object: payment_link, active: true, url: "https://buy.stripe.test/${id}"}
  stripe_create_setup_intent:
    http: POST /v1/setup_intents
    <<: *write
    mock:
      status: 200
      id: seti_${n}
      fields: {customer: null, payment_method: null, usage: off_session, metadata: {}}
      record:
        <<: *made
        object: setup_intent
        status: requires_payment_method
        client_secret: ${id}_secret_mock
      cases: {when: {body.confirm: true}, record: {status: succeeded}}
  # A payment method belongs to one customer at most.
  stripe_attach_payment_method:
    http: POST /v1/payment_methods/{id}/attach
    <<: *write
    idempotent: true
    mock: &attachment
      status: 200
      record: {}
      reply: {id: "${path.id}", object: payment_method, type: card, customer: "${body.customer}"}
  stripe_detach_payment_method:
    {http: "POST /v1/payment_methods/{id}/detach", <<: *write, idempotent: true, mock: *attachment}

  stripe_create_transfer:
    http: POST /v1/transfers
    <<: *write
    mock:
      status: 200
      id: tr_${n}
      fields: &movement
        amount: 0
        currency: usd
        destination: null
        description: null
        transfer_group: null
        metadata: {}
      record: {<<: *made, object: transfer, reversed: false}
  stripe_list_transfers: {http: GET /v1/transfers, looks_up: stripe_create_transfer, <<: *list}
  stripe_create_payout:
    http: POST /v1/payouts
    <<: *write
    mock:
      status: 200
      id: po_${n}
      fields: *movement
      record: {<<: *made, object: payout, status: pending}
  stripe_list_payouts: {http: GET /v1/payouts, looks_up: stripe_create_payout, <<: *list}

  # Customers and billing

  stripe_create_customer:
    http: POST /v1/customers
    sample: {form: {description: "probe ${n}"}}
    <<: *write
    mock:
      status: 200
      id: cus_${n}
      fields: &customer
        {email: null, name: null, phone: null, description: null, balance: 0, metadata: {}}
      record: {<<: *made, object: customer}
  stripe_update_customer:
    http: POST /v1/customers/{id}
    <<: *write
    idempotent: true
    mock: {updates: {path.id: stripe_create_customer}, fields: *customer}
  stripe_delete_customer:
    http: DELETE /v1/customers/{id}
    mock: {reply: {id: "${path.id}", object: customer, deleted: true}}
  stripe_list_customers: {http: GET /v1/customers, looks_up: stripe_create_customer, <<: *list}
  stripe_search_customers:
    {http: GET /v1/customers/search, looks_up: stripe_create_customer, <<: *search}
  stripe_get_customer:
    {http: "GET /v1/customers/{id}", looks_up: stripe_create_customer, evidence: fresh}

  stripe_adjust_balance:
    http: POST /v1/customers/{customer}/balance_transactions
    <<: *write
    mock:
      status: 200
      id: cbtxn_${n}
      fields: {amount: 0, currency: usd, description: null, metadata: {}}
      record: {<<: *made, object: customer_balance_transaction, customer: "${path.customer}"}
  # It only makes a link that soon lapses, so a second one does no harm.
  stripe_open_portal:
    http: POST /v1/billing_portal/sessions
    read: true
    mock:
      reply: {id: bps_mock, object: billing_portal.session, url: "https://billing.stripe.test/p"}

  stripe_create_product:
    http: POST /v1/products
    <<: *write
    mock:
      status: 200
      id: prod_${n}
      fields: &product {name: "", description: null, active: true, default_price: null, metadata: {}}
      record: {<<: *made, object: product}
  stripe_update_product:
    http: POST /v1/products/{id}
    <<: *write
    idempotent: true
    mock: {updates: {path.id: stripe_create_product}, fields: *product}
  stripe_search_products:
    {http: GET /v1/products/search, looks_up: stripe_create_product, <<: *search}
  stripe_create_price:
    http: POST /v1/prices
    <<: *write
    mock:
      status: 200
      id: price_${n}
      fields: &price
        product: null
        unit_amount: 0
        currency: usd
        recurring: null
        lookup_key: null
        active: true
        metadata: {}
      record: {<<: *made, object: price}
  stripe_update_price:
    http: POST /v1/prices/{id}
    <<: *write
    idempotent: true
    mock: {updates: {path.id: stripe_create_price}, fields: *price}
  stripe_search_prices: {http: GET /v1/prices/search, looks_up: stripe_create_price, <<: *search}

  stripe_create_subscription:
    http: POST /v1/subscriptions
    <<: *write
    mock:
      status: 200
      id: sub_${n}
      fields: &subscription
        {customer: null, description: null, cancel_at_period_end: false, metadata: {}}
      record:
        <<: *made
        object: subscription
        status: active
        latest_invoice: in_${id}
        items:
          object: list
          has_more: false
          data: [{id: "si_${n}", object: subscription_item, price: {id: "${body.items.0.price}"}}]
  # Each call may add items, or start a new period and bill it.
  stripe_change_subscription:
    http: POST /v1/subscriptions/{id}
    <<: *write
    mock: &changed_subscription
      {updates: {path.id: stripe_create_subscription}, fields: *subscription}
  stripe_update_subscription:
    http: POST /v1/subscriptions/{id}
    when:
      body.items: null
      body.add_invoice_items: null
      body.billing_cycle_anchor: null
      body.trial_end: null
      query.items: null
      query.add_invoice_items: null
      query.billing_cycle_anchor: null
      query.trial_end: null
    <<: *write
    idempotent: true
    mock: *changed_subscription
  stripe_cancel_subscription:
    http: DELETE /v1/subscriptions/{id}
    mock: {reply: {id: "${path.id}", object: subscription, status: canceled}}
  stripe_list_subscriptions:
    {http: GET /v1/subscriptions, looks_up: stripe_create_subscription, <<: *list}
  stripe_search_subscriptions:
    {http: GET /v1/subscriptions/search, looks_up: stripe_create_subscription, <<: *search}

  # An identifier counts once in 24 hours. Stripe answers a repeat with a 400, unless it has the
  # same Idempotency-Key too, as an SDK's own retry does; the mock gives both the first reply.
  stripe_report_usage:
    http: POST /v1/billing/meter_events
    <<: *write
    effect: stripe_meter_event
    effect_id: reply.identifier
    key: {at: body.identifier, retention: 24h, scope: [header.Stripe-Account, header.Stripe-Context]}
    ignore: body.timestamp
    mock: &usage
      status: 200
      id: evt_${n}
      fields: {event_name: "", payload: {}}
      record: {<<: *made, object: billing.meter_event, identifier: "${body.identifier}"}
  stripe_report_unnamed_usage:
    http: POST /v1/billing/meter_events
    when: {body.identifier: null}
    <<: *write
    effect: stripe_meter_event
    effect_id: reply.identifier
    mock: {<<: *usage, record: {<<: *made, object: billing.meter_event}}
  stripe_report_usage_v2:
    http: POST /v2/billing/meter_events
    effect_id: reply.identifier
    key: {at: body.identifier, retention: 24h, scope: [header.Stripe-Account, header.Stripe-Context]}
    ignore: body.timestamp
    mock: &usage_v2
      <<: *usage
      record: {object: v2.billing.meter_event, identifier: "${body.identifier}", livemode: false}
  stripe_report_unnamed_usage_v2:
    http: POST /v2/billing/meter_events
    when: {body.identifier: null}
    effect_id: reply.identifier
    key: {at: header.Idempotency-Key, scope: [header.Stripe-Account, header.Stripe-Context]}
    mock: *usage_v2

  stripe_create_invoice:
    http: POST /v1/invoices
    <<: *write
    mock:
      status: 200
      id: in_${n}
      fields: &invoice
        {customer: null, currency: usd, description: null, auto_advance: false, metadata: {}}
      record:
        <<: *made
        object: invoice
        status: draft
        total: 0
        amount_due: 0
        amount_paid: 0
        number: null
        hosted_invoice_url: null
        invoice_pdf: null
  stripe_update_invoice:
    http: POST /v1/invoices/{id}
    <<: *write
    idempotent: true
    mock: &step {updates: {path.id: stripe_create_invoice}, fields: *invoice}
  # An invoice is finalized, paid or voided once. But each send is another email.
  stripe_finalize_invoice:
    http: POST /v1/invoices/{id}/finalize
    <<: *write
    idempotent: true
    mock: &issued
      <<: *step
      record: &open
        status: open
        number: MOCK-${id}
        hosted_invoice_url: https://invoice.stripe.test/${id}
        invoice_pdf: https://invoice.stripe.test/${id}/pdf
  stripe_send_invoice: {http: "POST /v1/invoices/{id}/send", <<: *write, mock: *issued}
  stripe_pay_invoice:
    http: POST /v1/invoices/{id}/pay
    <<: *write
    idempotent: true
    mock: {<<: *step, record: {<<: *open, status: paid}}
  stripe_void_invoice:
    http: POST /v1/invoices/{id}/void
    <<: *write
    idempotent: true
    mock: {<<: *step, record: {status: void}}
  stripe_list_invoices: {http: GET /v1/invoices, looks_up: stripe_create_invoice, <<: *list}
  stripe_search_invoices:
    {http: GET /v1/invoices/search, looks_up: stripe_create_invoice, <<: *search}
  stripe_preview_invoice:
    http: POST /v1/invoices/create_preview
    read: true
    mock: {reply: {object: invoice, status: draft, customer: "${body.customer}"}}
  stripe_create_invoice_item:
    http: POST /v1/invoiceitems
    <<: *write
    mock:
      status: 200
      id: ii_${n}
      fields:
        {customer: null, invoice: null, amount: 0, currency: usd, description: null, metadata: {}}
      record: {object: invoiceitem, date: "${time}", livemode: false}
  stripe_list_invoice_items:
    {http: GET /v1/invoiceitems, looks_up: stripe_create_invoice_item, <<: *list}
