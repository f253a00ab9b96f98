# GitHub's REST and GraphQL APIs. Sources: docs.github.com/rest and its OpenAPI description,
# PyGithub 2, google/go-github (routes, and the 422 for a second pull request in its issue 1441), and
# GitHub's changelog of 2026-02-19 (dispatch).
#
# No write has an idempotency key, and an Idempotency-Key header is ignored. A few things have a
# unique name, which does a key's work: a second request gets a 422. GitHub does not say that a list
# shows a write at once, so every lookup is weak.
contract: 1
name: github
hosts: [api.github.com, uploads.github.com]
errors:
  not_found: {reply: {message: Not Found, status: "404"}}
  mismatch: &taken
    reply: {message: Validation Failed, errors: [{code: already_exists}], status: "422"}
  repeat: *taken

tools:
  # GraphQL mutations too: clientMutationId is only echoed.
  github_other_post: {http: POST /**}
  github_other_patch: {http: PATCH /**}
  github_render_markdown: {http: POST /markdown, read: true, mock: {reply: "${body.text}"}}
  github_render_raw_markdown: {http: POST /markdown/raw, read: true}
  github_generate_release_notes:
    http: POST /repos/{owner}/{repo}/releases/generate-notes
    read: true
    mock: {reply: {name: "${body.tag_name}", body: ""}}
  github_check_token: {http: "POST /applications/{client}/token", read: true}
  github_list_org_attestations: {http: "POST /orgs/{org}/attestations/bulk-list", read: true}
  github_list_user_attestations: {http: "POST /users/{login}/attestations/bulk-list", read: true}
  # A second token does no harm, and lapses in an hour.
  github_app_token:
    http: POST /app/installations/{installation}/access_tokens
    read: true
    mock:
      status: 201
      reply: {token: ghs_mock, expires_at: "2099-01-01T00:00:00Z", permissions: {}}
  # PyGithub builds each address from the `url` of an earlier reply, and refuses another host than
  # its own. So the mock's are paths, which suit any base URL.
  github_get_repository:
    http: GET /repos/{owner}/{repo}
    read: true
    mock:
      reply:
        id: 1
        name: ${path.repo}
        full_name: ${path.owner}/${path.repo}
        owner: {login: "${path.owner}"}
        default_branch: main
        private: false
        html_url: https://github.test/${path.owner}/${path.repo}
        url: /repos/${path.owner}/${path.repo}
  github_get_own_user: {http: GET /user, mock: {reply: {login: mock, id: 1, url: /users/mock}}}
  github_get_user:
    http: GET /users/{login}
    mock: {reply: {login: "${path.login}", id: 1, type: User, url: "/users/${path.login}"}}
  github_get_rate_limit:
    http: GET /rate_limit
    mock:
      reply:
        rate: &rate {limit: 5000, remaining: 5000, used: 0, reset: "${time}"}
        resources: {core: *rate, search: *rate, graphql: *rate}
  # In the mock, each repository has the branch main, and every commit and workflow exists.
  github_get_main_branch:
    http: GET /repos/{owner}/{repo}/branches/main
    mock:
      reply:
        name: main
        commit:
          sha: &head 0123456789abcdef0123456789abcdef01234567
          url: /repos/${path.owner}/${path.repo}/commits/main
  github_get_main_ref:
    http: GET /repos/{owner}/{repo}/git/ref/heads/main
    mock: &main
      reply:
        ref: refs/heads/main
        object: {type: commit, sha: *head}
        url: /repos/${path.owner}/${path.repo}/git/refs/heads/main
  github_get_main_refs: {http: "GET /repos/{owner}/{repo}/git/refs/heads/main", mock: *main}
  github_get_commit:
    http: GET /repos/{owner}/{repo}/commits/{sha}
    mock:
      reply:
        sha: ${path.sha}
        commit: {message: "", tree: {sha: *head}}
        url: /repos/${path.owner}/${path.repo}/commits/${path.sha}
  github_get_git_commit:
    http: GET /repos/{owner}/{repo}/git/commits/{sha}
    mock: {reply: {sha: "${path.sha}", message: "", tree: {sha: *head}, parents: []}}
  github_get_workflow:
    http: GET /repos/{owner}/{repo}/actions/workflows/{workflow}
    mock:
      reply:
        id: 1
        name: ${path.workflow}
        state: active
        url: /repos/${path.owner}/${path.repo}/actions/workflows/${path.workflow}

  github_create_issue:
    http: POST /repos/{owner}/{repo}/issues
    effect_id: reply.number
    mock:
      fields: &issue {title: "", body: null, state: open}
      record:
        <<: &made {id: "${n}", user: {login: mock}, created_at: "${date}", updated_at: "${date}"}
        labels: {$each: "${body.labels}", $as: {name: "${item}"}}
        assignees: {$each: "${body.assignees}", $as: {login: "${item}"}}
        html_url: https://github.test/${path.owner}/${path.repo}/issues/${id}
        url: /repos/${path.owner}/${path.repo}/issues/${id}
  github_update_issue:
    http: PATCH /repos/{owner}/{repo}/issues/{number}
    effect_id: reply.number
    idempotent: true
    mock: {fields: *issue}
  github_add_labels:
    http: POST /repos/{owner}/{repo}/issues/{number}/labels
    idempotent: true
    mock: &labelled
      status: 200
      fields: {}
      # The labels are a bare list, or a field. The mock keeps the first.
      record: {name: "${body.labels.0}${body.0}"}
      reply: {$each: "${body.labels}", $as: {name: "${item}"}}
  github_set_labels: {http: "PUT /repos/{owner}/{repo}/issues/{number}/labels", mock: *labelled}
  github_list_issue_labels:
    http: GET /repos/{owner}/{repo}/issues/{number}/labels
    looks_up: github_add_labels
  github_add_assignees:
    http: POST /repos/{owner}/{repo}/issues/{number}/assignees
    idempotent: true
    mock:
      fields: {}
      record: {}
      reply: {assignees: {$each: "${body.assignees}", $as: {login: "${item}"}}}
  # Each user has one reaction of a kind.
  github_react_to_issue: &once
    {http: "POST /repos/{owner}/{repo}/issues/{number}/reactions", idempotent: true}
  github_react_to_comment:
    {<<: *once, http: "POST /repos/{owner}/{repo}/issues/comments/{id}/reactions"}
  github_list_issues:
    http: GET /repos/{owner}/{repo}/issues
    looks_up: github_create_issue
    mock: {newest_first: true}
  github_search_issues:
    http: GET /search/issues
    looks_up: github_create_issue
    list: reply.items
    mock: {reply: {total_count: "${count}", incomplete_results: false}}

  # Comments on a pull request's conversation go here too.
  github_create_comment:
    http: POST /repos/{owner}/{repo}/issues/{number}/comments
    mock:
      fields: {body: ""}
      record:
        <<: *made
        html_url: https://github.test/${path.owner}/${path.repo}/issues/${path.number}#${id}
        url: /repos/${path.owner}/${path.repo}/issues/comments/${id}
  github_update_comment:
    http: PATCH /repos/{owner}/{repo}/issues/comments/{id}
    idempotent: true
    mock: {updates: {path.id: github_create_comment}, fields: {body: ""}}
  github_list_comments:
    http: GET /repos/{owner}/{repo}/issues/{number}/comments
    looks_up: github_create_comment

  # One pull request can be open from a head to a base.
  github_create_pull:
    http: POST /repos/{owner}/{repo}/pulls
    effect_id: reply.number
    key: {at: body.head, scope: [path.owner, path.repo, body.base, body.head], repeat: reject}
    identity: [path.owner, path.repo, body.head, body.base]
    idempotent: identity
    mock:
      fields: {title: "", body: null, state: open, draft: false}
      record:
        <<: *made
        head: {ref: "${body.head}", label: "${path.owner}:${body.head}", sha: *head}
        base: {ref: "${body.base}", sha: *head}
        merged: false
        mergeable: true
        html_url: https://github.test/${path.owner}/${path.repo}/pull/${id}
        url: /repos/${path.owner}/${path.repo}/pulls/${id}
        issue_url: /repos/${path.owner}/${path.repo}/issues/${id}
      errors:
        mismatch: &open_already
          reply:
            message: Validation Failed
            errors:
              - resource: PullRequest
                code: custom
                message: A pull request already exists for ${path.owner}:${body.head}.
        repeat: *open_already
  github_update_pull:
    http: PATCH /repos/{owner}/{repo}/pulls/{number}
    effect_id: reply.number
    idempotent: true
    mock: {fields: *issue}
  github_request_reviewers:
    {<<: *once, http: "POST /repos/{owner}/{repo}/pulls/{number}/requested_reviewers"}
  github_merge_pull:
    http: PUT /repos/{owner}/{repo}/pulls/{number}/merge
    mock:
      status: 200
      record: {}
      reply: {sha: *head, merged: true, message: Pull Request successfully merged}
  github_list_pulls:
    http: GET /repos/{owner}/{repo}/pulls
    looks_up: github_create_pull
    mock: {newest_first: true}

  github_create_review_comment:
    http: POST /repos/{owner}/{repo}/pulls/{number}/comments
    mock: {record: *made}
  github_update_review_comment: {<<: *once, http: "PATCH /repos/{owner}/{repo}/pulls/comments/{id}"}
  github_list_review_comments:
    http: GET /repos/{owner}/{repo}/pulls/{number}/comments
    looks_up: github_create_review_comment
  github_create_review:
    http: POST /repos/{owner}/{repo}/pulls/{number}/reviews
    mock: {status: 200, record: *made}
  github_list_reviews:
    http: GET /repos/{owner}/{repo}/pulls/{number}/reviews
    looks_up: github_create_review

  # A label's name is unique.
  github_create_label:
    http: POST /repos/{owner}/{repo}/labels
    key: {at: body.name, scope: [path.owner, path.repo, body.name], repeat: reject}
    identity: [path.owner, path.repo, body.name]
    idempotent: identity
    mock:
      fields: {name: "", color: ededed, description: null}
      record:
        url: /repos/${path.owner}/${path.repo}/labels/${body.name}
  github_list_labels: {http: "GET /repos/{owner}/{repo}/labels", looks_up: github_create_label}

  # Git names these by their content.
  github_create_blob: &by_content
    http: POST /repos/{owner}/{repo}/git/blobs
    idempotent: true
    mock: {fields: {}, record: {}, reply: {sha: "${body.content:md5}00000000"}}
  github_create_tree:
    <<: *by_content
    http: POST /repos/{owner}/{repo}/git/trees
    mock: {fields: {}, record: {}, reply: {sha: "${body.tree:md5}00000000", tree: "${body.tree}"}}
  # A second commit object is on no branch, and nobody sees it.
  github_create_commit:
    <<: *by_content
    http: POST /repos/{owner}/{repo}/git/commits
    mock:
      fields: {}
      record: {}
      reply:
        sha: ${body.message:md5}00000000
        message: ${body.message}
        tree: {sha: "${body.tree}"}

  # A repeat is refused, since the file then exists or has another sha. With the new sha, it is
  # another commit.
  github_put_file:
    http: PUT /repos/{owner}/{repo}/contents/{file+}
    mock:
      fields: {content: ""}
      record:
        type: file
        encoding: base64
        path: ${path.file+}
        sha: ${body.content:md5}00000000
        html_url: https://github.test/${path.owner}/${path.repo}/blob/main/${path.file+}
        url: /repos/${path.owner}/${path.repo}/contents/${path.file+}
      reply:
        content: {path: "${record.path}", sha: "${record.sha}", html_url: "${record.html_url}"}
        commit: &commit
          sha: ${body.message:md5}00000000
          message: ${body.message}
          html_url: https://github.test/${path.owner}/${path.repo}/commit/${body.message:md5}
  github_delete_file:
    http: DELETE /repos/{owner}/{repo}/contents/{file+}
    mock: {reply: {content: null, commit: *commit}}
  github_get_file: {http: "GET /repos/{owner}/{repo}/contents/{file+}", looks_up: github_put_file}

  github_update_ref:
    <<: *once
    http: PATCH /repos/{owner}/{repo}/git/refs/{name+}
    mock: {fields: {}, record: {}, reply: {ref: "refs/${path.name+}", object: {sha: "${body.sha}"}}}
  github_create_ref:
    http: POST /repos/{owner}/{repo}/git/refs
    effect_id: reply.node_id
    key: {at: body.ref, scope: [path.owner, path.repo, body.ref], repeat: reject}
    mock:
      id: REF_${n}
      fields: {ref: ""}
      record:
        object: {type: commit, sha: "${body.sha}"}
        url: /repos/${path.owner}/${path.repo}/git/${body.ref}
      errors:
        mismatch: &ref_taken {reply: {message: Reference already exists, status: "422"}}
        repeat: *ref_taken

  github_create_release:
    http: POST /repos/{owner}/{repo}/releases
    effect: github_release
    key: {at: body.tag_name, scope: [path.owner, path.repo, body.tag_name], repeat: reject}
    identity: [path.owner, path.repo, body.tag_name]
    idempotent: identity
    mock: &release
      fields: {tag_name: "", name: null, body: null, draft: false, prerelease: false}
      record:
        <<: *made
        html_url: https://github.test/${path.owner}/${path.repo}/releases/tag/${body.tag_name}
        url: /repos/${path.owner}/${path.repo}/releases/${id}
        upload_url: /repos/${path.owner}/${path.repo}/releases/${id}/assets{?name,label}
  # Any number of drafts may share a tag.
  github_create_draft_release:
    http: POST /repos/{owner}/{repo}/releases
    when: {body.draft: true}
    effect: github_release
    mock: *release
  github_update_release: {<<: *once, http: "PATCH /repos/{owner}/{repo}/releases/{id}"}
  github_list_releases:
    http: GET /repos/{owner}/{repo}/releases
    looks_up: github_create_release
    mock: {newest_first: true}
  # GitHub finds no draft this way; the mock does.
  github_get_release_by_tag:
    http: GET /repos/{owner}/{repo}/releases/tags/{tag_name}
    looks_up: github_create_release

  # A milestone's title is unique, as is a repository's name.
  github_create_milestone:
    http: POST /repos/{owner}/{repo}/milestones
    effect_id: reply.number
    key: {at: body.title, scope: [path.owner, path.repo, body.title], repeat: reject}
    mock: {record: {<<: *made, url: "/repos/${path.owner}/${path.repo}/milestones/${id}"}}
  github_create_repository:
    http: POST /user/repos
    key: {at: body.name, scope: body.name, repeat: reject}
    mock:
      record:
        full_name: mock/${body.name}
        default_branch: main
        html_url: https://github.test/mock/${body.name}
        url: /repos/mock/${body.name}
  github_create_gist:
    http: POST /gists
    mock:
      id: ${n:32}
      fields: {description: "", public: false}
      record: {html_url: "https://gist.github.test/${id}", url: "/gists/${id}"}

  # Its reply has no `id` of a run, so a stale list of runs cannot be made for it.
  github_dispatch_workflow:
    http: POST /repos/{owner}/{repo}/actions/workflows/{workflow}/dispatches
    effect: github_run
    mock: &dispatch
      status: 204
      fields: {}
      record:
        event: workflow_dispatch
        status: queued
        head_branch: ${body.ref}
        created_at: ${date}
  github_dispatch_workflow_with_details:
    http: POST /repos/{owner}/{repo}/actions/workflows/{workflow}/dispatches
    when: {body.return_run_details: true}
    effect: github_run
    mock: {<<: *dispatch, status: 200, reply: {workflow_run_id: "${id}"}}
  github_list_workflow_runs:
    http: GET /repos/{owner}/{repo}/actions/workflows/{workflow}/runs
    looks_up: github_dispatch_workflow
    list: reply.workflow_runs
    mock: {newest_first: true, reply: {total_count: "${count}"}}
  github_dispatch_event:
    http: POST /repos/{owner}/{repo}/dispatches
    mock: {status: 204}
