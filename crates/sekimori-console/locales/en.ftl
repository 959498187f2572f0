### The console's words in English. The syntax is Fluent's: https://projectfluent.org/fluent/guide/
###
### A message is HTML, and its arguments arrive escaped. `src/view/message.rs` says how a template uses one.

## Words that several pages share

common-agent = Agent
common-for-user = for { $user }
common-details-erased = The details have been erased
common-any = Any
common-older = Older
common-reply = Reply
common-back-to-inbox = Back to the inbox
common-by = by { $name }
common-and-more = and { $count } more
common-rule-place = { $tier } tier · { $place }
# The page's `lang` attribute.
common-language-tag = en

## The frame around every page

nav-skip = Skip to the content
nav-sections = Sections
nav-sign-out = Sign out
nav-writes-stopped = <strong>All writes are stopped.</strong> Nothing is written, approved or not, until the <a href="/switch">stop switch</a> is off.
nav-audit = Audit

## Notices on a page that has gone out of date

live-changed = This approval has changed since you opened it. <a href="">Show it as it is now</a>
live-stopped = All writes have been stopped. <a href="">Show the page as it is now</a>
live-signed-out = Your session has ended. <a href="">Sign in again</a>
live-offline = The console is not answering, so this page may be out of date.

## Times in a list, as formats for strftime

time-today = today %H:%M
time-this-year = %a %-d %b %H:%M
time-other-year = %-d %b %Y %H:%M

## Lengths of time

duration-seconds = { $count } s
duration-minutes = { $count } min
duration-hours = { $count } h
duration-one-day = 1 d

## Tags that stand for a value, or beside one

value-none = none
value-unknown = unknown
value-absent = absent
value-empty-text = empty text
value-lookalike-warning = Has characters outside ASCII, which can look like other letters
value-null = null
value-number = number
value-empty-list = empty list
value-empty-object = empty object

## Signing in

sign-in-title = Sign in
sign-in-wrong-password = The name or the password is wrong.
sign-in-throttled = Too many attempts. Try again in ten minutes.
sign-in-form-expired = This form had expired. Try again, with cookies allowed.
sign-in-provider-failed = Your identity provider did not sign you in. The operator’s log has the cause.
sign-in-no-role = You are in no group that has a role here.
sign-in-unavailable = Signing in is not possible at the moment. Try again shortly.
sign-in-with-provider = Sign in with your company account
sign-in-name = Name
sign-in-password = Password
sign-in-hint = For the people who approve what agents do.

## Refusals

refusal-title = Not done
refusal-stale = Nothing was decided
refusal-stale-hint = The approval is no longer as it was when you opened it: { $reason }.
refusal-wrong-role = This is not yours to decide
refusal-wrong-role-hint = You have none of the roles that it needs.
refusal-not-permitted = Policy refuses this call
refusal-not-permitted-hint = No new approval was made: { $reason }.
refusal-inbox-role = The inbox is not yours to read
refusal-inbox-role-hint = It needs a role that you do not have.
refusal-not-found = Not found
refusal-not-found-hint = There is nothing at this address.
refusal-no-session = You are not signed in
refusal-no-session-hint = Nothing was done. Sign in and try again.
refusal-link = This link does not work
refusal-link-hint = A sign-in link works once.
refusal-forgery = Nothing was done
refusal-forgery-hint = The form does not belong to this session. Open the page again.
refusal-other = That did not work
refusal-back-to-approval = Back to the approval
refusal-back-to-queue = Back to the queue

## The queue

queue-title = Queue
queue-empty = Nothing is waiting for you
queue-empty-hint = When policy holds a call for one of your roles ({ $roles }), it appears here.
queue-group-mine = Waiting for you
queue-group-unknown = To settle
queue-group-scheduled = Runs unless cancelled
queue-group-others = Waiting for others
queue-group-running = Approved, on its way
queue-truncated = The queue shows the newest { $count } of each state. The <a href="/history?state=pending,unknown,scheduled,approved,executing">history</a> has them all.

## The history

history-title = History
history-state = State
history-filter = Filter
history-empty = No approvals match
history-empty-hint = Every call that policy holds is kept here, however it ends.

## One approval in a list

row-caller-left = the agent hung up
# Joins a kind of call to its recipient: "Message to ada@example.com".
row-before-recipient = to
# Joins a kind of call to its fields: "Update of title, priority".
row-before-fields = of
row-needs = needs { $roles }
row-runs-in = runs in { $countdown }

## The states of an approval

state-scheduled = Scheduled
state-approved = Approved
state-rejected = Rejected
state-pending = Pending
state-executing = Executing
state-executed = Executed
state-failed = Failed
state-unknown = Unknown
state-expired = Expired
state-invalidated = Invalidated
state-cancelled = Cancelled

## What an approval is about

subject-new-record = New record
subject-update = Update
subject-message = Message
subject-transition = Transition

## What a tool does

verb-read = Read
verb-write = Write
verb-delete = Delete
verb-call = Call
verb-send = Send

## An approval: its heading

approval-asked-by = asked by the agent <a id="agent" href="/agents/{ $agent_in_url }">{ $agent }</a>
approval-time-left = { $countdown } left
approval-erased-hint = The time for which they are retained has passed. Who decided, and when, is kept.
approval-about = About this approval

## An approval: where it stands

standing-unchecked = <strong>The upstream could not be asked just now.</strong> The values below may be out of date. They are compared again before anything runs.
standing-approved = Approved.
standing-admits-request = It admits one request with exactly these values.
standing-compared-again = It is compared once more with the records and the policy, and then runs.
standing-scheduled = Scheduled.
standing-runs-in = It runs in { $countdown } unless it is cancelled.
standing-executing = Running now.
standing-executed = <strong>Executed.</strong> This call ran, once.
standing-failed = <strong>Failed.</strong> It will not be tried again.
standing-caller-left = <strong>The agent hung up before it learned of this approval.</strong> It may believe that the call failed, and may have gone on without it.
standing-repeats = <strong>The same call has already run once.</strong> The agent never collected that result.
standing-open-earlier = Open the earlier approval
standing-unknown = <strong>It may or may not have run.</strong> It will not be repeated: a person has to check.
standing-rejected = <strong>Rejected.</strong> Nothing ran.
standing-expired = <strong>Expired.</strong> Nothing ran.
standing-invalidated = <strong>No longer valid.</strong> Nothing ran under this approval.
standing-cancelled = <strong>Cancelled.</strong> Nothing ran.
standing-open-replacement = Open the replacement

## An approval: what differs from its replacement

drift-title = What changed
drift-hint = From this approval to its replacement
drift-title-since-earlier = What changed since the approval that this replaces
# The field's name follows this message and the next.
drift-field-in-target = Current value in <span class="string target">{ $target }</span> of
drift-field = Current value of
drift-argument = Argument:
drift-was = Was
drift-now = Now

## An approval: the changes to a record

# Stands before the type of a record that the call creates: "New issue".
change-new = New
# Stands for a type of record that has no name.
change-record = record
change-transition-hint = Valid only while it is still in the first state
change-from-state = From
change-to-state = To
change-unchanged = unchanged
change-before = Before
change-before-hint = read from the upstream
change-after = After
change-after-hint = from the call

## An approval: an outgoing message

message-title = Outgoing message
message-hint = Its words are the caller’s. Sekimori has not checked what they claim
message-sender = Sender
message-recipient = Recipient · { $argument }
message-recipients = Recipients
message-subject = Subject
message-body = Body
message-attachment = Attachment
message-attachment-size =
    { $bytes ->
        [one] { $bytes } byte
       *[other] { $bytes } bytes
    }

## An approval: the whole call

call-what-follows = What follows
call-linked-effects = Linked effects
call-effects-hint = Declared by the connector, and may quote the call or the record
call-title = The whole call
call-hint = The caller’s values, after policy has shaped them
call-deletes = This call deletes.
call-target = Target
call-acts-as = Acts as
call-arguments = Arguments
call-attachment-hint = An attachment’s content is shown by its digest.
call-conditions = Must still hold
call-files = Files that it sends
call-previews = What the upstream shows of it
call-conditions-hint = If one of these changes first, the call does not run

## The facts beside an approval or a task

facts-approvers = Approvers
facts-has-not-approved = has not approved
facts-has-approved = has approved
facts-held-by = Held by
facts-timeline = Timeline
facts-record = Record
facts-task = Task
facts-not-before = Not before
facts-valid-until = Valid until
facts-replaces = Replaces
facts-replaced-by = Replaced by
facts-id = Id
facts-digest = Digest
facts-audit-entries = Its audit entries

## An approval: the decision

decide-read-only = You can read this approval. Deciding on it needs one of these roles: { $roles }.
decide-title = Your decision
decide-approving-permits = Approving permits this one call, once, exactly as shown above.
decide-each-role = Each role must approve, by a different person.
decide-not-before = It runs no sooner than { $time }.
decide-waits-for-others = It now waits for someone else: { $roles }.
decide-approve = Approve
decide-reject = Reject
decide-correct = Correct…
decide-runs-on-retry = If you do nothing, it runs when the same request is made again.
decide-runs-on-resume = If you do nothing, it runs when writes resume, unless it has expired by then.
decide-runs = If you do nothing, it runs.
decide-cancel = Cancel the call
decide-settle-hint = Look in the upstream itself, then record what you found. Neither answer sends anything.
decide-it-ran = It ran
decide-it-did-not-run = It did not run
decide-renew-hint = Renewing judges the same call again and opens a new approval with a fresh diff.
decide-renew = Renew

## Correcting an approval's arguments

correct-title = Correct the arguments
correct-eyebrow = { $action } · asked by the agent { $agent }
correct-lead = This runs nothing. The corrected call is judged again and becomes a new approval, which replaces this one.
correct-refused = Nothing was changed.
correct-arguments = Arguments, as a JSON object
correct-submit = Make a new approval
correct-back = Back

## Where a call's values came from

provenance-title = Where this came from
provenance-labels = Before this call the agent had read { $labels } data.
provenance-no-destination = The call names no destination, so nothing ties it to the request.
provenance-request = The user asked
# This message or the next is the `$place` of `provenance-origin`. The record follows this one.
provenance-field-of = <code>{ $field }</code> of
provenance-the-reply = the reply
provenance-origin = It first appeared in { $place } from <code>{ $action }</code> (<a href="/tasks/{ $task }?after={ $after }#step-{ $step }">step { $step }</a>).
provenance-carries-secret = <strong>It carries a secret</strong> that the agent was handed.
provenance-unverified-claim = The task has been handed a claim that no source backs.
provenance-see-timeline = Its <a href="/tasks/{ $task }">timeline</a> says which.
# A destination is described in three parts: its argument, its value, and a message such as `provenance-in-request`.
provenance-link-in = A link in
provenance-holds-secret = holds a secret
provenance-in-request = is in the request.
provenance-from-trusted-field = came from a trusted field.
provenance-not-in-request = is not in the request.
provenance-unreadable = It cannot be read as one { $kind }.
provenance-not-found = It was not found in what the agent had read.
provenance-outside-task = <strong>is not trusted,</strong> as the call is outside any task.
provenance-more-destinations = It has more destinations than these.

## Passages that detection marked

# A concern, such as `keyword-asks-for-action`, follows this message and the next.
flag-passage = A passage
flag-passage-in = A passage in <code>{ $field }</code>
flag-set-aside = It is set aside.
flag-stays-readable = It stays readable.

## The list of tasks

tasks-title = Tasks
tasks-lead = What users asked for, and what their agents did with it.
tasks-empty = No tasks yet
tasks-empty-hint = Each “sekimori run” is one, and an app starts one for each request.
tasks-step-count = steps: { $count }

## One task

task-title = Task of { $agent }
task-started-by = Started by the app { $app }
task-heading = Task of <a href="/agents/{ $agent_in_url }">{ $agent }</a>
task-policy = Its own policy
task-unreadable = Your roles do not let you read this task's request or passages.
task-erased-hint = The time for which they are retained has passed. The audit log still has its calls.
task-later = Later
task-about = About this task
task-labels = Labels
task-no-labels = None
task-started = Started
task-expires = Expires
task-ended = Ended
# Follows the time at which the task ended.
task-ended-by = , by { $name }
task-end = End the task
task-end-hint = Its token stops working, and its open approvals end.

## One step of a task

step-result-collected = Result collected
step-handoff = Handoff
step-no-route = Request with no route
step-no-such-tool = No such tool
step-secret = secret
step-browser-asked = The browser asked <code>{ $method } { $url }</code>.
step-site-answered = The site answered { $status }.
step-no-answer = No answer came.
step-stopped = It was stopped at the gate.
step-agent-told = The agent was told: <q>{ $text }</q>

## A handoff

handoff-parties = From <a href="/tasks/{ $sender_task }">{ $sender }</a> to <a href="/tasks/{ $receiver_task }">{ $receiver }</a>, under the contract <code>{ $contract }</code>.
handoff-stopped = Detection ended both tasks, and nothing was handed over.
handoff-form = Form
handoff-form-passed = passed
handoff-form-hint = The expected sender, a running task, and the whole schema.
handoff-evidence = Evidence
handoff-no-claims = no claims
handoff-all-verified = all verified
handoff-unverified-count = { $unverified } of { $claims } unverified
handoff-evidence-hint = Text is matched; meaning is not judged.
handoff-claim-unverified = Unverified: { $reason }.
handoff-claim-verified = Verified.
handoff-claim-source = Source <code>{ $source }</code>
# Follows `handoff-claim-source`.
handoff-claim-read-by = , read by <code>{ $action }</code>
handoff-authority = Authority
handoff-no-authority = none passed on
handoff-may-read = The receiver may read.
handoff-may-use = The receiver may read, and use { $tools }.
handoff-tools-wait = { $tools } waits while a claim is unverified.
handoff-labels = Its task now counts as having read { $labels } data.
handoff-detection = Detection
handoff-reply-state = The receiver's state is <code>{ $state }</code>.
handoff-reply-withheld = Parts withheld: { $count }.
handoff-as-sent = As it was sent
handoff-as-normalised = As it was normalised

## The audit log

audit-title = Audit log
audit-lead = Every call and decision, newest first. Entries hold names, never values.
audit-search = Search
audit-search-hint = Action, rule, reason, approver or approval
audit-outcome = Outcome
audit-empty = No entries match
audit-empty-hint = A search reads one stretch of the log at a time. Older entries may match.

## The facts of an audit entry or a step

entry-agent = agent { $agent }
entry-task = task
entry-app = app { $app }
entry-approver = approver { $approver }
entry-approval = approval
entry-rules = rules { $rules }
entry-version = version <code>{ $version }</code>

## The list of agents

accounts-title = Accounts
accounts-lead = An agent that acts for { $user } uses these accounts, within what policy allows. No agent sees their tokens.
accounts-no-user = This sign-in stands for no user, so it has no accounts. Sign in with your company's account.
accounts-connected = Connected { $time }
accounts-not-connected = Not connected
accounts-connect = Connect
accounts-connect-again = Connect again
accounts-disconnect = Disconnect
accounts-failed = The account was not connected: { $reason }.
accounts-not-revoked = The tokens are forgotten here, but the provider did not revoke them. Remove the access there too.

agents-title = Agents
agents-lead = What each agent may do under the policy in force.
agents-tool-counts = Tools that read: { $reads } · that write: { $writes }
agents-held-count = { $count } can be held

## One agent

agent-lead = It has these tools and no others. See its <a href="/history?agent={ $agent_in_url }">approvals</a> and its <a href="/audit?agent={ $agent_in_url }">calls</a>.
agent-labels = Outside its tasks it has read { $labels } data.
agent-can-be-held = Can be held
agent-guarantee-structural = Replies are rebuilt from the permitted fields of permitted records.
agent-guarantee-best-effort = Replies pass with patterns masked, as a best effort.
agent-guarantee-gate-only = The call is judged; its reply passes as it is.
agent-when-held = When it is held
agent-expiry = Expiry
agent-on-mismatch = On a mismatch
agent-no-tools = It has no tools
agent-no-tools-hint = Policy permits it nothing.
agent-who-approves = Who approves
agent-what-is-shown = What is shown
agent-needs-new-approval = Needs a new approval
agent-compared = Compared at execution

## Insights

insights-title = Insights
insights-period = Period
insights-period-days =
    { $days ->
        [one] { $days } day
       *[other] { $days } days
    }
insights-lead = A rule whose calls are nearly all approved, and quickly, may be teaching people to approve without reading.
insights-empty = Nothing was held in these days
insights-truncated =
    { $count ->
        [one] Only the newest { $count } approval is counted.
       *[other] Only the newest { $count } approvals are counted.
    }
insights-held = Held
insights-approval-rate = Approval rate
insights-median-wait = Median wait
insights-by-rule = By rule
insights-by-rule-hint = A circle is a rule, larger the more it holds
insights-rule = Rule
insights-rubber-stamped = Rubber-stamped?
insights-rule-counts = { $approved } approved · { $rejected } rejected · { $undecided } undecided
insights-by-day = By day
insights-undecided = Undecided
insights-busiest-day = Most in a day: { $count }
insights-day-plot = Calls held on each day. The table below has the same figures.
insights-day = Day
insights-rule-plot = Each rule's approval rate against its median wait. The table below has the same figures.
insights-nearly-always = Nearly always approved
insights-wait-axis = Median wait for a decision

## The stop switch

switch-title = Stop switch
switch-stopped = Writes are stopped
switch-stopped-hint = Resuming lets agents write again. Approved and scheduled calls that are still valid will then run.
switch-allowed = Writes are allowed
switch-allowed-hint = Stopping halts every write by every agent, in all processes that share this store, and lasts through a restart. Reads go on. A write that has already left is not called back.
switch-set-by = Last set by { $person }
switch-resume = Resume writes
switch-stop = Stop all writes

## The inbox: its lists

inbox-no-more = There are no more
inbox-done-empty = Nothing is done yet
inbox-done-empty-hint = An item comes here when a person answers it or marks it as done.
inbox-open-empty = Nothing is open
inbox-open-empty-hint = Messages appear here as they are collected, the earliest deadline first.
inbox-done-heading = Done, the latest first
inbox-open-heading = By deadline
inbox-model-says = Model: { $action }
inbox-title = Inbox
inbox-lists = Lists
inbox-tab-open = Open
inbox-tab-automatic = Automatic
# Follows a count, for screen readers.
inbox-to-review = to review
inbox-tab-dropped = Dropped
inbox-source-fell-short = <strong>Messages may be missing.</strong> The last run of { $source } <a href="#sources">fell short</a>.
inbox-waiting-replies = Replies about to go
inbox-pages = Pages
inbox-previous = Previous
inbox-next = Next
inbox-tab-done = Done

## The inbox: its sources

sources-title = Sources
sources-collecting = Collecting…
sources-last-run = Last run { $time }
sources-not-run = Not run yet
sources-awaiting-triage = { $count } awaiting triage
sources-collect = Collect now

## The inbox: the services that it collects from

service-mail = Mail
service-slack = Slack
service-notion = Notion

## The inbox: dropped mail

dropped-empty = Nothing was dropped
dropped-empty-hint = Bulk mail is set aside by its headers, and kept here. The model has no say in it.
dropped-heading = Set aside by code, never by the model
dropped-why = Why: { $reason }
dropped-list = list { $list }
dropped-restore = Restore

## The inbox: automatic replies

automatic-to-review = Sent, to review
automatic-switches = What may be answered in Slack without a person
automatic-stopped = Stopped
automatic-about-thanks = Acknowledges a thank-you.
automatic-about-question = Answers a question of fact from the notes. Nobody checks the answer first.
automatic-about-scheduling = Proposes or accepts a time. It sees no calendar, and books nothing.
automatic-about-decision = Says yes or no in the team’s name. People may act on it.
automatic-about-research = Looks the answer up with the researcher’s read-only tools. Everyone in the channel sees what it finds.
automatic-switched-on-by = Switched on by { $person }
automatic-switched-off-by = Switched off by { $person }
automatic-on = On
automatic-off = Off
automatic-can-be-wrong = The model writes these replies and names their kind, and it can be wrong about both. So each one waits here first, and is cancelled if anyone writes in its thread.
automatic-limits = A thread gets at most one. It says that an AI sent it, holds no link or mention, and is listed here for review once sent. A switch covers only messages written after it was switched on. An item’s page says why it got none.

## The inbox: the stop-all switch

stop-all-title = Stop-all switch
stop-all-stopped = Automatic replies are stopped.
stop-all-by = By { $person }
stop-all-people-can-send = People can still send.
stop-all-resume = Resume
stop-all-off = <strong>Automatic replies are off.</strong> Nothing is sent unless a person sends it.
stop-all-on =
    { $kinds ->
        [one] <strong class="armed">Automatic replies are on</strong> for { $on } of { $kinds } kind of Slack message.
       *[other] <strong class="armed">Automatic replies are on</strong> for { $on } of { $kinds } kinds of Slack message.
    }
stop-all-stop = Stop all<span class="unseen"> automatic replies</span>

## An inbox item

item-done = Done
item-no-subject = No subject
item-title = { $service } item · Inbox
item-changed = This item has changed since you opened it.
item-keep-my-text = Keep my text and show it as it is now
item-breadcrumb = <a id="back" href="/inbox">Inbox</a> · { $source }
item-refused = That did not go through.
item-text-kept = Your text is still in <a href="#reply">the reply box</a>.
item-suspicious-warning = <strong>The model finds this suspicious.</strong> It may be fraud, ask for secrets, or try to instruct an AI. Read the draft with care.
item-about = About this item
item-message-in = Message in { $place }
item-untriaged = Untriaged
item-awaiting-triage = Awaiting triage
item-overdue = Overdue · { $time }
item-due = Due { $time }

## An inbox item: its thread

thread-to = To
thread-cc = Cc
thread-partial = <strong>This may not be the whole thread.</strong> The service did not give it just now, or it is too long to be shown whole.
thread-title = The thread, oldest first
thread-ours = Ours
thread-automated = written by a program
thread-unreadable = <strong>Read this one in the service itself:</strong> { $reason }.
thread-no-text = no text
thread-attachments = Attached, and not opened:

## An inbox item: the model's verdict

verdict-needs-reply = Needs a reply
verdict-needs-action = Needs something done
verdict-needs-nothing = Needs nothing
verdict-kind-thanks = Thanks
verdict-kind-question = Factual question
verdict-kind-scheduling = Scheduling
verdict-kind-decision = Decision
verdict-kind-research = Research
verdict-kind-other = Other
verdict-suspicious = Suspicious
verdict-title = The model’s word
verdict-action = Action
verdict-deadline = Deadline
verdict-no-deadline = None found
verdict-kind = Kind
verdict-confidence = Confidence
verdict-yes = Yes
verdict-no = No
verdict-hint = Nobody has checked this, and a message can mislead the model. It has no tools, and chooses no recipient.
verdict-untriaged = Untriaged: { $reason }.
verdict-not-read = The model has not read this yet.
verdict-triage-again = Triage again
verdict-held-back = No automatic reply
verdict-redactions = Taken out
verdict-redactions-hint = <code>[secret]</code> and <code>[link present]</code> stand for passwords, codes and download links. The original in the service still has them.

## An inbox item: writing a reply

compose-saved-draft = Saved draft
compose-left-out = Left out
compose-left-out-hint = The original has further recipients, who get no reply from here.
compose-cc-hint = Only with “Send to all”
compose-this-thread = This thread in { $place }
compose-other-domain = <strong>This reply goes to another domain.</strong> The mail says that it is from { $sender }, but asks for replies at { $reply_to }. Make sure of that address before you send.
compose-shared-channel = Another organisation can read this channel.
compose-done-by = Done by { $person }
compose-done-hint = A new message opens it again.
compose-sending-hint = A reply is on its way. Once it has been sent, this item is done.
compose-cannot-answer = This cannot be answered from here. Deal with it in the service itself, then mark it as done.
compose-not-saved = Not saved
compose-saved = Saved
compose-from-saved-draft = A saved draft
compose-from-model = The model’s draft: check it before you send
compose-hidden-characters = <strong>This draft has characters that the box does not show.</strong> They would be sent too:
compose-send = Send
compose-send-to-all = Send to all
compose-save = Save
compose-reopen = Reopen

## An inbox item: its replies

reply-sending = Sending
reply-goes-in = Goes in { $countdown }
reply-sent = Sent
reply-erased = erased
reply-unknown-hint = It is not known whether this was sent. Look in the service, then settle it in the ledger.
reply-pending-hint = It waits for a further approval.
reply-list = Replies
reply-automatic = Automatic reply · { $kind }
reply-by-person = A person’s reply
reply-in-ledger = { $time } · <a id="ledger-{ $approval }" href="/approvals/{ $approval }">In the ledger</a>
reply-mark-reviewed = Mark as reviewed
reply-cancel = Cancel
reply-item-erased = An erased item
reply-automatic-short = Automatic · { $kind }

## An inbox item: text that could not be saved

unsaved-title = That did not go through
unsaved-hint = The item cannot be shown. This is your text, to copy

## Keywords that other crates supply: outcomes, states, labels and concerns
## They are looked up by their English, which must be exactly what the other crate says.

keyword-done = done
keyword-denied = denied
keyword-invalid = invalid
keyword-pending = pending
keyword-started = started
keyword-failed = failed
keyword-shadow = shadow
keyword-approved = approved
keyword-scheduled = scheduled
keyword-executing = executing
keyword-executed = executed
keyword-rejected = rejected
keyword-expired = expired
keyword-invalidated = invalidated
keyword-cancelled = cancelled
keyword-active = active
keyword-ended = ended
keyword-private = private
keyword-untrusted = untrusted
keyword-untrusted-and-private = untrusted and private
keyword-asks-for-action = asks for an action
keyword-claims-approval = claims an approval
keyword-unknown = unknown

## Reasons that other crates supply
## They are looked up by their English, which must be exactly what the other crate says.

reason-claim-listed-unverified = the sender lists it as unverified
reason-claim-no-source = it names no source
reason-claim-no-quotation = it has no quotation, or too short a one
reason-source-not-read = the sender did not read that source in this task
reason-source-lacks-quotation = the source does not hold the quotation
reason-source-lacks-condition = the source does not hold the condition
reason-source-unreachable = the source cannot be fetched again
reason-source-changed = the source no longer holds it
reason-replaces-earlier = it replaces an earlier approval
reason-subject-changed = it no longer stands for what would run
reason-dispatcher-stopped = the process that was dispatching it stopped
reason-call-unanswered = the approved call got no clear answer
reason-request-unanswered = the approved request got no answer
reason-call-failed = the approved call did not succeed
reason-duplicate-open = another approval is open for the same call
reason-corrected = the arguments were corrected
reason-arguments-unfit = the arguments no longer fit the tool
reason-task-ended = its task has ended
reason-policy-denies = policy denies it
reason-over-budget = it is over a budget
reason-wrong-state = the approval is not in a state that allows this
reason-wrong-digest = the digest is not this approval's
reason-needs-another-person = the remaining roles need a different person
reason-last-check-failed = not sent: the last check could not be made
reason-no-longer-held = no rule holds the call any more, and the agent has made it again
reason-already-renewed = it has been renewed already
reason-lookup-failed = the upstream answers a look-up with an error, so a record is missing or the upstream is failing
reason-undecided-in-time = nobody decided in time
reason-no-retry-in-time = the request was not made again in time
reason-approved-but-late = it was approved, but could not be dispatched in time
reason-dispatch-late = it could not be dispatched in time
reason-too-late-to-cancel = it is too late to cancel this reply
reason-before-switched-on = it was written before they were switched on
reason-written-by-program = a program wrote it
reason-shared-channel = another organisation can read the channel
reason-partial-thread = the model did not get all of the thread
reason-already-answered = the thread has had its one automatic reply, or a person's
reason-no-reply-needed = the model sees no need for a reply
reason-suspicious = the model finds it suspicious
reason-low-confidence = the model is not sure enough
reason-dealt-with = a person has dealt with it
reason-earlier-reply-open = an earlier reply has not ended
reason-empty-reply = the reply is empty
reason-cannot-answer = this cannot be answered from here
reason-item-changed = a message or a reply has come since you looked
reason-no-model = no model is configured
reason-model-unavailable = the model could not be asked
reason-console-unavailable = the console cannot serve this at the moment
