# Amazon SQS, in the JSON protocol that current SDKs speak. Sources: the SQS developer guide
# (exactly-once processing), botocore's service model and endpoints, and @aws-sdk/client-sqs 3.
#
# A FIFO queue drops a message whose MessageDeduplicationId it has seen in the last 5 minutes, even
# one with another body or group, and reports success. It takes a message without that id only if it
# has content-based deduplication, and the body is then the id. A standard queue has no such key. No
# request shows a queue's DeduplicationScope, so this follows the default, the whole queue; for
# messageGroup, add body.MessageGroupId to `scope`. Nothing can look a message up.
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
  sqs.us-west-2.amazonaws.com,
  sqs.us-gov-east-1.amazonaws.com, sqs.us-gov-west-1.amazonaws.com,
  sqs.cn-north-1.amazonaws.com.cn, sqs.cn-northwest-1.amazonaws.com.cn,
  sqs.eusc-de-east-1.amazonaws.eu,
  sqs-fips.ca-central-1.amazonaws.com, sqs-fips.ca-west-1.amazonaws.com,
  sqs-fips.us-east-1.amazonaws.com, sqs-fips.us-east-2.amazonaws.com,
  sqs-fips.us-west-1.amazonaws.com, sqs-fips.us-west-2.amazonaws.com]

tools:
  sqs_other_write:
    http: POST /**
    mock: &done {status: 200, fields: {}, record: {}, reply: {}}

  sqs_send_message: &send
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.SendMessage}
    effect: sqs_message
    effect_id: reply.MessageId
    key: &key
      {at: body.MessageDeduplicationId, retention: 5m, scope: body.QueueUrl, mismatch: replay}
    mock:
      status: 200
      id: 00000000-0000-4000-8000-${n:12}
      fields: {}
      record: {MD5OfMessageBody: "${body.MessageBody:md5}"}
      cases: {when: {body.QueueUrl: &fifo {ends_with: .fifo}}, record: {SequenceNumber: "${n:20}"}}
  sqs_send_batch: &send_batch
    <<: *send
    when: {header.X-Amz-Target: AmazonSQS.SendMessageBatch}
    batch: &entries
      items: body.Entries
      results: reply.Successful
      failures: reply.Failed
      id: Id
      failure: {SenderFault: false, Code: InternalError, Message: The entry was not processed.}
    # An entry's Id only pairs it with its result.
    ignore: item.Id
    key: {<<: *key, at: item.MessageDeduplicationId}
  sqs_send_by_content:
    <<: *send
    when:
      header.X-Amz-Target: AmazonSQS.SendMessage
      body.QueueUrl: *fifo
      body.MessageDeduplicationId: null
    effect: sqs_message_by_content
    key: {<<: *key, at: body.MessageBody, scope: [body.QueueUrl, body.MessageBody]}
  sqs_send_batch_by_content:
    <<: *send_batch
    when:
      header.X-Amz-Target: AmazonSQS.SendMessageBatch
      body.QueueUrl: *fifo
      body.Entries.0.MessageDeduplicationId: null
    effect: sqs_message_by_content
    key: {<<: *key, at: item.MessageBody, scope: [body.QueueUrl, item.MessageBody]}

  sqs_set_queue_attributes: &once
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.SetQueueAttributes}
    idempotent: true
    mock: *done
  sqs_delete_message:
    {<<: *once, when: {header.X-Amz-Target: AmazonSQS.DeleteMessage}, effect: sqs_deletion}
  sqs_create_queue:
    <<: *once
    when: {header.X-Amz-Target: AmazonSQS.CreateQueue}
    # SDKs send a queue's calls to the host in its URL, so that has to be one of `hosts`.
    mock:
      <<: *done
      reply: &queue {QueueUrl: "https://sqs.us-east-1.amazonaws.com/000000000000/${body.QueueName}"}
  sqs_change_visibility:
    <<: *once
    when: {header.X-Amz-Target: AmazonSQS.ChangeMessageVisibility}
    effect: sqs_visibility
  sqs_delete_batch: &once_each
    <<: *once
    when: {header.X-Amz-Target: AmazonSQS.DeleteMessageBatch}
    effect: sqs_deletion
    batch: *entries
    ignore: item.Id
  sqs_change_visibility_batch:
    <<: *once_each
    when: {header.X-Amz-Target: AmazonSQS.ChangeMessageVisibilityBatch}
    effect: sqs_visibility
  sqs_delete_queue: {<<: *once, when: {header.X-Amz-Target: AmazonSQS.DeleteQueue}}
  sqs_tag_queue: {<<: *once, when: {header.X-Amz-Target: AmazonSQS.TagQueue}}
  sqs_untag_queue: {<<: *once, when: {header.X-Amz-Target: AmazonSQS.UntagQueue}}

  sqs_get_queue_url: &read
    http: POST /
    when: {header.X-Amz-Target: AmazonSQS.GetQueueUrl}
    read: true
    mock: {reply: *queue}
  sqs_get_queue_attributes:
    <<: *read
    when: {header.X-Amz-Target: AmazonSQS.GetQueueAttributes}
    mock:
      reply:
        Attributes:
          QueueArn: arn:aws:sqs:us-east-1:000000000000:mock
          VisibilityTimeout: "30"
          ApproximateNumberOfMessages: "0"
          ApproximateNumberOfMessagesNotVisible: "0"
          ApproximateNumberOfMessagesDelayed: "0"
  sqs_list_queues: {<<: *read, when: {header.X-Amz-Target: AmazonSQS.ListQueues}, mock: {reply: {}}}
  sqs_list_queue_tags:
    {<<: *read, when: {header.X-Amz-Target: AmazonSQS.ListQueueTags}, mock: {reply: {Tags: {}}}}
  sqs_list_dead_letter_sources:
    <<: *read
    when: {header.X-Amz-Target: AmazonSQS.ListDeadLetterSourceQueues}
    mock: {reply: {queueUrls: []}}
  sqs_list_move_tasks:
    <<: *read
    when: {header.X-Amz-Target: AmazonSQS.ListMessageMoveTasks}
    mock: {reply: {Results: []}}
  # It hides messages for a while, but one that is not deleted comes back.
  sqs_receive_message:
    {<<: *read, when: {header.X-Amz-Target: AmazonSQS.ReceiveMessage}, mock: {reply: {}}}
