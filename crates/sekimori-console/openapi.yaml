openapi: 3.1.0
info:
  title: Sekimori console
  version: "1"
  description: Approvals, tasks and the inbox. Clients must tolerate new keys and new states.
servers:
  - url: http://127.0.0.1:8401
security: [{ approver: [] }, { password: [] }]
paths:
  /api/approvals:
    get:
      operationId: listApprovals
      summary: List approvals, newest first
      parameters:
        - { name: state, in: query, schema: { type: string }, description: A comma list of states }
        - { name: agent, in: query, schema: { type: string }, description: Only this agent’s }
        - { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 200, default: 50 }, description: The length of a page }
        - { $ref: "#/components/parameters/before" }
      responses:
        "200": { $ref: "#/components/responses/Approvals" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}:
    get:
      operationId: getApproval
      summary: Get an approval as it is stored
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}/approve:
    post:
      operationId: approveApproval
      summary: Give one role’s approval
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}/reject:
    post:
      operationId: rejectApproval
      summary: Reject a pending call
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}/cancel:
    post:
      operationId: cancelApproval
      summary: Cancel a call that is scheduled, or approved and still waiting
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}/renew:
    post:
      operationId: renewApproval
      summary: Open a new approval for one that expired or failed
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Decision" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}/settle:
    post:
      operationId: settleApproval
      summary: Record what became of an unknown outcome
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Settlement" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/approvals/{id}/correct:
    post:
      operationId: correctApproval
      summary: Replace a pending approval with one for other arguments
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Correction" }
      responses:
        "200": { $ref: "#/components/responses/Approval" }
        default: { $ref: "#/components/responses/Error" }
  /api/switch:
    get:
      operationId: getSwitch
      summary: Get the stop switch
      responses:
        "200": { $ref: "#/components/responses/Switch" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: setSwitch
      summary: Stop or resume all writes
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Stop" }
      responses:
        "200": { $ref: "#/components/responses/Switch" }
        default: { $ref: "#/components/responses/Error" }
  /api/tasks:
    get:
      operationId: listTasks
      summary: List tasks, newest first. An app knows only of its own
      security: [{ app: [] }, { approver: [] }, { password: [] }]
      parameters:
        - { $ref: "#/components/parameters/before" }
      responses:
        "200": { $ref: "#/components/responses/Tasks" }
        default: { $ref: "#/components/responses/Error" }
    post:
      operationId: startTask
      summary: Start a task, and get its token
      security: [{ app: [] }]
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/NewTask" }
      responses:
        "201": { $ref: "#/components/responses/Task" }
        default: { $ref: "#/components/responses/Error" }
  /api/tasks/{id}:
    get:
      operationId: getTask
      summary: Get a task
      security: [{ app: [] }, { approver: [] }, { password: [] }]
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200": { $ref: "#/components/responses/Task" }
        default: { $ref: "#/components/responses/Error" }
  /api/tasks/{id}/timeline:
    get:
      operationId: getTimeline
      summary: List a task’s steps, oldest first
      security: [{ app: [] }, { approver: [] }, { password: [] }]
      parameters:
        - { $ref: "#/components/parameters/id" }
        - { name: after, in: query, schema: { type: integer }, description: The last step of the page before }
      responses:
        "200": { $ref: "#/components/responses/Steps" }
        default: { $ref: "#/components/responses/Error" }
  /api/tasks/{id}/check_draft:
    post:
      operationId: checkDraft
      summary: List the conditions of verified findings that a draft drops
      security: [{ app: [] }, { approver: [] }, { password: [] }]
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Text" }
      responses:
        "200": { $ref: "#/components/responses/Gaps" }
        default: { $ref: "#/components/responses/Error" }
  /api/tasks/{id}/end:
    post:
      operationId: endTask
      summary: End a task and its approvals
      security: [{ app: [] }, { approver: [] }, { password: [] }]
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200": { $ref: "#/components/responses/Task" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox:
    get:
      operationId: getInbox
      summary: Get the inbox’s counts, sources and switches
      responses:
        "200": { $ref: "#/components/responses/Overview" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/collect:
    post:
      operationId: collect
      summary: Collect from every source now
      responses:
        "200": { $ref: "#/components/responses/Overview" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items:
    get:
      operationId: listItems
      summary: List items
      parameters:
        - { name: done, in: query, schema: { type: boolean, default: false }, description: Those that are done }
        - { $ref: "#/components/parameters/offset" }
        - { $ref: "#/components/parameters/limit" }
      responses:
        "200": { $ref: "#/components/responses/Items" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items/{id}:
    get:
      operationId: getItem
      summary: Get an item with its thread
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200": { $ref: "#/components/responses/ItemPage" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items/{id}/send:
    post:
      operationId: sendItem
      summary: Send a reply to the recipients that the server derives
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Sending" }
      responses:
        "200": { $ref: "#/components/responses/Reply" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items/{id}/draft:
    post:
      operationId: draftItem
      summary: Save a draft
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Text" }
      responses:
        "200": { $ref: "#/components/responses/Item" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items/{id}/done:
    post:
      operationId: doneItem
      summary: Mark an item as done
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Revision" }
      responses:
        "200": { $ref: "#/components/responses/Item" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items/{id}/reopen:
    post:
      operationId: reopenItem
      summary: Open an item again
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Nothing" }
      responses:
        "200": { $ref: "#/components/responses/Item" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/items/{id}/triage:
    post:
      operationId: triageItem
      summary: Triage an item again
      parameters:
        - { $ref: "#/components/parameters/id" }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/Nothing" }
      responses:
        "200": { $ref: "#/components/responses/Item" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/dropped:
    get:
      operationId: listDropped
      summary: List the messages that were dropped
      parameters:
        - { $ref: "#/components/parameters/offset" }
        - { $ref: "#/components/parameters/limit" }
      responses:
        "200": { $ref: "#/components/responses/Dropped" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/dropped/{source}/{fingerprint}/restore:
    post:
      operationId: restoreDropped
      summary: Make an item of a dropped message
      parameters:
        - { name: source, in: path, required: true, schema: { type: string } }
        - { name: fingerprint, in: path, required: true, schema: { type: string } }
      responses:
        "200": { $ref: "#/components/responses/Restored" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/replies/{id}/cancel:
    post:
      operationId: cancelReply
      summary: Cancel a reply that waits, by its approval’s id
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200": { $ref: "#/components/responses/Overview" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/replies/{id}/review:
    post:
      operationId: reviewReply
      summary: Mark an automatic reply as reviewed
      parameters:
        - { $ref: "#/components/parameters/id" }
      responses:
        "200": { $ref: "#/components/responses/Overview" }
        default: { $ref: "#/components/responses/Error" }
  /api/inbox/switches/{name}:
    post:
      operationId: setInboxSwitch
      summary: Turn a kind of automatic reply on or off
      parameters:
        - { name: name, in: path, required: true, schema: { type: string } }
      requestBody:
        required: true
        content:
          application/json:
            schema: { $ref: "#/components/schemas/IsOn" }
      responses:
        "200": { $ref: "#/components/responses/Overview" }
        default: { $ref: "#/components/responses/Error" }
components:
  securitySchemes:
    approver: { type: http, scheme: bearer, description: An approver’s token }
    password: { type: http, scheme: basic, description: An approver’s name and password }
    app: { type: http, scheme: bearer, description: An app’s token }
  parameters:
    id: { name: id, in: path, required: true, schema: { type: string } }
    before: { name: before, in: query, schema: { type: string }, description: From the Link header of the page before }
    offset: { name: offset, in: query, schema: { type: integer, minimum: 0, default: 0 }, description: How many to skip }
    limit: { name: limit, in: query, schema: { type: integer, minimum: 1, maximum: 500, default: 100 }, description: The length of a page }
  responses:
    Error:
      description: A refusal, in plain words
      content: { application/json: { schema: { $ref: "#/components/schemas/Error" } } }
    Approval:
      description: An approval
      content: { application/json: { schema: { $ref: "#/components/schemas/Approval" } } }
    Approvals:
      description: A page of approvals
      headers: { Link: { description: The next page, schema: { type: string } } }
      content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Approval" } } } }
    Switch:
      description: The stop switch
      content: { application/json: { schema: { $ref: "#/components/schemas/Switch" } } }
    Task:
      description: A task
      content: { application/json: { schema: { $ref: "#/components/schemas/Task" } } }
    Tasks:
      description: A page of tasks
      headers: { Link: { description: The next page, schema: { type: string } } }
      content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Task" } } } }
    Steps:
      description: A page of steps
      headers: { Link: { description: The next page, schema: { type: string } } }
      content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Step" } } } }
    Gaps:
      description: What the draft drops
      content: { application/json: { schema: { $ref: "#/components/schemas/Gaps" } } }
    Overview:
      description: The inbox
      content: { application/json: { schema: { $ref: "#/components/schemas/Overview" } } }
    Item:
      description: An item
      content: { application/json: { schema: { $ref: "#/components/schemas/Item" } } }
    Items:
      description: Items
      content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Item" } } } }
    ItemPage:
      description: An item and its thread
      content: { application/json: { schema: { $ref: "#/components/schemas/ItemPage" } } }
    Reply:
      description: The reply, as it stands
      content: { application/json: { schema: { $ref: "#/components/schemas/Reply" } } }
    Dropped:
      description: Dropped messages
      content: { application/json: { schema: { type: array, items: { $ref: "#/components/schemas/Dropped" } } } }
    Restored:
      description: The item’s id
      content: { application/json: { schema: { $ref: "#/components/schemas/Restored" } } }
  schemas:
    Error:
      type: object
      required: [error]
      properties:
        error: { type: string }
    Decision:
      type: object
      required: [digest]
      additionalProperties: false
      properties:
        digest: { type: string }
    Settlement:
      type: object
      required: [digest, outcome]
      additionalProperties: false
      properties:
        digest: { type: string }
        outcome: { enum: [executed, failed] }
    Correction:
      type: object
      required: [digest, args]
      additionalProperties: false
      properties:
        digest: { type: string }
        args: { type: object }
    Stop:
      type: object
      required: [stopped]
      additionalProperties: false
      properties:
        stopped: { type: boolean }
    NewTask:
      type: object
      required: [agent, request]
      additionalProperties: false
      properties:
        agent: { type: string }
        request: { type: string }
        policy: { type: [string, "null"] }
        ttl: { type: [integer, string], description: Seconds or a length such as 30m }
        accepts_from: { type: [string, array], items: { type: string } }
    Text:
      type: object
      required: [text]
      additionalProperties: false
      properties:
        text: { type: string }
    Sending:
      type: object
      required: [revision, text]
      additionalProperties: false
      properties:
        revision: { type: integer }
        text: { type: string }
        to_all: { type: boolean }
    Revision:
      type: object
      required: [revision]
      additionalProperties: false
      properties:
        revision: { type: integer }
    Nothing:
      type: object
      additionalProperties: false
    IsOn:
      type: object
      required: [is_on]
      additionalProperties: false
      properties:
        is_on: { type: boolean }
    Approval:
      type: object
      required: [id, state, reason, digest, agent, task, user, action, kind, targets, args, asked, diff, effects, sender, rules, roles, missing_roles, votes, events, created_at, expires_at, run_at, ended_at, flow, replaces, replaced_by, erased]
      properties:
        id: { type: string }
        state: { type: string, examples: [pending, approved, scheduled, executing, executed, failed, unknown, rejected, expired, invalidated, cancelled] }
        reason: { type: [string, "null"] }
        digest: { type: string }
        agent: { type: string }
        task: { type: [string, "null"] }
        user: { type: [string, "null"] }
        action: { type: string }
        kind: { type: [string, "null"] }
        verb: { type: string }
        record: { type: [string, "null"] }
        targets: { type: [array, "null"], items: { type: string } }
        args: { type: [object, "null"] }
        asked: { type: [object, "null"] }
        diff: { type: [array, "null"], items: { $ref: "#/components/schemas/Difference" } }
        depends: { type: array, items: { type: object } }
        previews: { type: array, items: { type: object, required: [tool, args, text] } }
        files: { type: array, items: { type: object, required: [name, sha256, bytes] } }
        effects: { type: [array, "null"], items: { type: string } }
        sender: { type: [string, "null"] }
        message: { type: [object, "null"] }
        transition: { type: [string, "null"] }
        rules: { type: array, items: { type: string } }
        roles: { type: array, items: { type: string } }
        missing_roles: { type: array, items: { type: string } }
        votes: { type: array, items: { type: object } }
        events: { type: array, items: { type: object } }
        created_at: { type: string, format: date-time }
        expires_at: { type: string, format: date-time }
        run_at: { type: [string, "null"], format: date-time }
        ended_at: { type: [string, "null"], format: date-time }
        flow: { type: [object, "null"] }
        replaces: { type: [string, "null"] }
        replaced_by: { type: [string, "null"] }
        caller_left: { type: boolean, description: "The caller hung up before it was given this id, and has not come back for it." }
        repeats: { type: [string, "null"], description: "An approval under which the same write has already run, uncollected." }
        erased: { type: boolean }
    Difference:
      type: object
      required: [target, field, before, after]
      properties:
        target: { type: [string, "null"] }
        field: { type: string }
        before: {}
        after: {}
        before_unknown: { type: boolean }
        after_unknown: { type: boolean }
    Switch:
      type: object
      required: [stopped, by, at]
      properties:
        stopped: { type: boolean }
        by: { type: [string, "null"] }
        at: { type: [string, "null"], format: date-time }
    Task:
      type: object
      required: [id, app, agent, state, created_at, ends_at, ended_by, request, policy, accepts_from, labels, steps, erased]
      properties:
        id: { type: string }
        token: { type: string, description: Only when the task is started }
        app: { type: string }
        agent: { type: string }
        state: { type: string }
        created_at: { type: string, format: date-time }
        ends_at: { type: string, format: date-time }
        ended_by: { type: [string, "null"] }
        request: { type: [string, "null"] }
        policy: { type: [string, "null"] }
        accepts_from: { type: [array, "null"], items: { type: string } }
        labels: { type: array, items: { type: string } }
        steps: { type: integer }
        erased: { type: boolean }
    Step:
      type: object
      required: [step, at, action, outcome, reason, rules, approval, approver, state, labels, records, flow, origins, handoff]
      properties:
        step: { type: integer }
        at: { type: string, format: date-time }
        action: { type: string }
        outcome: { type: string }
        reason: { type: [string, "null"] }
        rules: { type: array, items: { type: string } }
        approval: { type: [string, "null"] }
        approver: { type: [string, "null"] }
        state: { type: [string, "null"] }
        host: { type: string, description: The host and port of a connection or of a model’s provider }
        labels: { type: object }
        records: { type: array, items: { type: object } }
        flow: { type: [object, "null"] }
        origins: { type: object }
        handoff: { type: [object, "null"] }
    Gaps:
      type: object
      required: [dropped]
      properties:
        dropped: { type: array, items: { type: object } }
    Overview:
      type: object
      required: [open, to_triage, dropped, sources, switches, waiting, to_review]
      properties:
        open: { type: integer }
        to_triage: { type: integer }
        dropped: { type: integer }
        sources: { type: array, items: { $ref: "#/components/schemas/Source" } }
        switches: { type: object }
        waiting: { type: array, items: { $ref: "#/components/schemas/Reply" } }
        to_review: { type: array, items: { $ref: "#/components/schemas/Reply" } }
    Source:
      type: object
      required: [name, service, is_collecting, ran_at, problem]
      properties:
        name: { type: string }
        service: { type: string }
        is_collecting: { type: boolean }
        ran_at: { type: [string, "null"], format: date-time }
        problem: { type: [string, "null"] }
    Item:
      type: object
      required: [id, source, service, revision, received_at, sender, sender_name, place, subject, excerpt]
      properties:
        id: { type: string }
        source: { type: string }
        service: { type: string }
        revision: { type: integer }
        received_at: { type: string, format: date-time }
        sender: { type: string }
        sender_name: { type: string }
        place: { type: string }
        subject: { type: string }
        excerpt: { type: string }
    ItemPage:
      type: object
      required: [item, thread, is_whole, recipients, replies]
      properties:
        item: { $ref: "#/components/schemas/Item" }
        thread: { type: array, items: { type: object } }
        is_whole: { type: boolean }
        recipients: { type: [object, "null"] }
        replies: { type: array, items: { $ref: "#/components/schemas/Reply" } }
    Reply:
      type: object
      required: [approval, state]
      properties:
        approval: { type: string }
        state: { type: string }
    Dropped:
      type: object
      required: [source, message]
      properties:
        source: { type: string }
        message: { type: object }
    Restored:
      type: object
      required: [item]
      properties:
        item: { type: string }
