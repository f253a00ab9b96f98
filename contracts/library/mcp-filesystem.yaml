# The reference MCP server for files. Source: @modelcontextprotocol/server-filesystem 2026.8.31.
#
# write_file replaces the whole file, so a reworded retry leaves one file. edit_file replaces the
# first match of a text: done twice, it changes a second match, or repeats an addition.
contract: 1
name: secure-filesystem-server # as the server calls itself
tools:
  fs_write_file: {mcp: write_file, identity: body.path, idempotent: identity}
  fs_edit_file: {mcp: edit_file, refused_with: Could not find exact match}
  fs_preview_edit: {mcp: edit_file, when: {body.dryRun: true}, read: true}
  fs_create_directory: {mcp: create_directory, idempotent: true}
  # A second move finds no source.
  fs_move_file: {mcp: move_file, idempotent: true}

  fs_read_text_file: {mcp: read_text_file, looks_up: fs_write_file}
  fs_read_file: {mcp: read_file, looks_up: fs_write_file}
  fs_read_media_file: {mcp: read_media_file, looks_up: fs_write_file}
  fs_read_multiple_files: {mcp: read_multiple_files, looks_up: fs_write_file}

  # These show nothing of what a file holds.
  fs_list_directory: {mcp: list_directory, read: true}
  fs_list_directory_with_sizes: {mcp: list_directory_with_sizes, read: true}
  fs_directory_tree: {mcp: directory_tree, read: true}
  fs_search_files: {mcp: search_files, read: true}
  fs_get_file_info: {mcp: get_file_info, read: true}
  fs_list_allowed_directories: {mcp: list_allowed_directories, read: true}
