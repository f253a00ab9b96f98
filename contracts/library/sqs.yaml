# Amazon SQS, in the JSON protocol that current SDKs speak. Sources: the SQS developer guide
# (exactly-once processing), and @aws-sdk/client-sqs 3 for the actions and their checksums.
#
# A FIFO queue drops a message whose MessageDeduplicationId it has seen in the last 5 minutes, even
# one with another body, and reports success. A standard queue has no such key. Content-based
# deduplication is a setting of the queue that no request shows, so it is not promised here. Nothing
# can look a message up.
#
# The mock delivers no messages, and gives no checksum of message attributes.
contract: 1
name: sqs
hosts: [
  sqs.af-south-1.amazonaws.com, sqs.ap-east-1.amazonaws.com, sqs.ap-east-2.amazonaws.com,
  sqs.ap-northeast-1.amazonaws.com, sqs.ap-northeast-2.amazonaws.com,
  sqs.ap-northeast-3.amazonaws.com, sqs.ap-south-1.amazonaws.com, sqs.ap-south-2.amazonaws.com,
  sqs.ap-southeast-1.amazonaws.com, sqs.ap-southeast-2.amazonaws.com,
  sqs.ap-southeast-3.amazonaws.com, sqs.ap-southeast-4.amazonaws.com,
  sqs.ap-southeast-5.amazonaws.com, sqs.ap-southeast-6.amazonaws.com,
  sqs.ap-southeast-7.amazonaws.com, sqs.ca-central-1.amazonaws.com, sqs.ca-west-1.amazonaws.com,
  sqs.eu-central-1.amazonaws.com, sqs.eu-central-2.amazonaws.com, sqs.eu-north-1.amazonaws.com,
  sqs.eu-south-1.amazonaws.com, sqs.eu-south-2.amazonaws.com, sqs.eu-west-1.amazonaws.com,
  sqs.eu-west-2.amazonaws.com, sqs.eu-west-3.amazonaws.com, sqs.il-central-1.amazonaws.com,
  sqs.me-central-1.amazonaws.com, sqs.me-south-1.amazonaws.com, sqs.me-west-1.amazonaws.com,
  sqs.mx-central-1.amazonaws.com, sqs.sa-east-1.amazonaws.com, sqs.sa-west-1.amazonaws.com,
  sqs.us-east-1.amazonaws.com, sqs.us-east-2.amazonaws.com, sqs.us-west-1.amazonaws.com,
  sqs.us-west-2.amazonaws.com]

tools:
  sqs_other_write:
    http: POST /**
    mock: &done {status: 200, fields: {}, record: {}, reply: {}}

  sqs_send_message:
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.SendMessage}
    effect_id: reply.MessageId
    # A queue may be set to deduplicate within each group alone.
    key:
      at: body.MessageDeduplicationId
      retention: 5m
      scope: [body.QueueUrl, body.MessageGroupId]
      mismatch: replay
    mock:
      status: 200
      id: 00000000-0000-4000-8000-${n:12}
      fields: {}
      record: {MD5OfMessageBody: "${body.MessageBody:md5}"}

  # A batch counts as one effect. It is safe only when it is sent again whole and with its ids, for
  # which the first stands. An entry's Id only pairs it with its result.
  sqs_send_batch:
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.SendMessageBatch}
    effect_id: reply.Successful.0.MessageId
    ignore: [body.Entries.0.Id, body.Entries.1.Id, body.Entries.2.Id, body.Entries.3.Id,
             body.Entries.4.Id, body.Entries.5.Id, body.Entries.6.Id, body.Entries.7.Id,
             body.Entries.8.Id, body.Entries.9.Id]
    key:
      at: body.Entries.0.MessageDeduplicationId
      retention: 5m
      scope: [body.QueueUrl]
      mismatch: execute
    mock:
      <<: *done
      reply:
        Failed: []
        Successful:
          $each: ${body.Entries}
          $as:
            Id: ${item.Id}
            MessageId: 00000000-0000-4000-9000-${n:8}${index:4}
            MD5OfMessageBody: ${item.MessageBody:md5}

  sqs_delete_message: &once
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.DeleteMessage}
    idempotent: true
    mock: *done
  sqs_create_queue:
    <<: *once
    when: {header.X-Amz-Target: AmazonSQS.CreateQueue}
    mock: {<<: *done, reply: &queue {QueueUrl: "https://sqs.test/000000000000/${body.QueueName}"}}

  sqs_get_queue_url: &read
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.GetQueueUrl}
    read: true
    mock: {reply: *queue}
  sqs_get_queue_attributes:
    <<: *read
    when: {header.X-Amz-Target: AmazonSQS.GetQueueAttributes}
    mock: {reply: {Attributes: {}}}
  sqs_list_queues: {<<: *read, when: {header.X-Amz-Target: AmazonSQS.ListQueues}, mock: {reply: {}}}
  # It hides messages for a while, but one that is not deleted comes back.
  sqs_receive_message:
    {<<: *read, when: {header.X-Amz-Target: AmazonSQS.ReceiveMessage}, mock: {reply: {}}}
