# Add to .gitlab-ci.yml. Set the variable AGENT_IMAGE to an image that has retrytrap and whatever
# your agent needs (see docs/install.md).
retrytrap-shard:
  image: $AGENT_IMAGE
  parallel: 3
  script:
    - retrytrap check --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL" --out "shards/$CI_NODE_INDEX"
  artifacts:
    when: always
    paths: [shards/]

retrytrap:
  image: $AGENT_IMAGE
  needs: [retrytrap-shard]
  when: always
  script:
    - >-
      retrytrap report --project retrytrap.yaml shards/*
      --report 'junit=reports/{agent}.xml' --report 'html=reports/{agent}.html'
  artifacts:
    when: always
    paths: [reports/]
    reports:
      junit: reports/*.xml
