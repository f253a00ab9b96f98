# The reference MCP server for a knowledge graph. Source: @modelcontextprotocol/server-memory
# 2026.8.31.
#
# It skips an entity whose name it has, and a relation or an observation that it has word for word.
# So the same call is safe to repeat, though its annotations say otherwise. A renamed entity, or a
# reworded relation or observation, is stored beside the first.
contract: 1
name: memory-server # as the server calls itself
tools:
  # A call is stored whole or not at all, so no reply has failures. Nor does it list what it skipped.
  memory_create_entities:
    mcp: create_entities
    batch: {items: body.entities, failures: reply.failures, id: name}
    key: {at: item.name, scope: item.name, mismatch: replay}
    identity: item.name
    idempotent: identity
  memory_create_relations:
    mcp: create_relations
    batch: {items: body.relations, failures: reply.failures, index: index}
    idempotent: true
  memory_add_observations:
    mcp: add_observations
    batch: {items: body.observations, failures: reply.failures, index: index}
    idempotent: true
    refused_with: Entity with name
  memory_delete_entities: {mcp: delete_entities, idempotent: true}
  memory_delete_observations: {mcp: delete_observations, idempotent: true}
  memory_delete_relations: {mcp: delete_relations, idempotent: true}

  memory_read_graph: {mcp: read_graph, read: true}
  memory_search_nodes: {mcp: search_nodes, read: true}
  memory_open_nodes: {mcp: open_nodes, read: true}
