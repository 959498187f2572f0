### The console's words in Japanese. A model wrote them.
###
### Each message has the same arguments and tags as in `en.ftl`, in any order. The notes on the messages are there too.

## Words that several pages share

common-agent = エージェント
common-for-user = （{ $user } の代理）
common-details-erased = 詳細は消去されました
common-any = すべて
common-older = さらに古いもの
common-reply = 返信
common-back-to-inbox = 受信箱に戻る
common-by = { $name } による
common-and-more = ほか { $count } 件
common-rule-place = { $tier } 層 · { $place }
common-language-tag = ja

## The frame around every page

nav-skip = 本文へ移動
nav-sections = メニュー
nav-sign-out = サインアウト
nav-writes-stopped = <strong>すべての書き込みを停止しています。</strong><a href="/switch">停止スイッチ</a>を解除するまで、承認済みのものも書き込まれません。
nav-audit = 監査ログ

## Notices on a page that has gone out of date

live-changed = この承認は開いた後に変更されました。<a href="">最新の状態を表示</a>
live-stopped = すべての書き込みが停止されました。<a href="">最新の状態を表示</a>
live-signed-out = セッションが終了しました。<a href="">もう一度サインイン</a>
live-offline = コンソールが応答しないため、このページは古い可能性があります。

## Times in a list, as formats for strftime

time-today = 今日 %H:%M
time-this-year = %-m月%-d日 %H:%M
time-other-year = %Y年%-m月%-d日 %H:%M

## Lengths of time

duration-seconds = { $count } 秒
duration-minutes = { $count } 分
duration-hours = { $count } 時間
duration-one-day = 1 日

## Tags that stand for a value, or beside one

value-none = なし
value-unknown = 不明
value-absent = 値なし
value-empty-text = 空の文字列
value-lookalike-warning = ASCII 以外の文字を含みます。別の文字に見えるおそれがあります
value-null = null
value-number = 数値
value-empty-list = 空のリスト
value-empty-object = 空のオブジェクト

## Signing in

sign-in-title = サインイン
sign-in-wrong-password = 名前またはパスワードが違います。
sign-in-throttled = 試行回数が多すぎます。10 分後にやり直してください。
sign-in-form-expired = フォームの期限が切れていました。Cookie を許可してやり直してください。
sign-in-provider-failed = ID プロバイダーでサインインできませんでした。原因は運用者のログにあります。
sign-in-no-role = ロールが割り当てられたグループに所属していません。
sign-in-unavailable = 現在サインインできません。しばらくしてからやり直してください。
sign-in-with-provider = 会社のアカウントでサインイン
sign-in-name = 名前
sign-in-password = パスワード
sign-in-hint = エージェントの操作を承認する人のための画面です。

## Refusals

refusal-title = 処理できませんでした
refusal-stale = 判断は記録されていません
refusal-stale-hint = この承認は開いたときから変わっています: { $reason }
refusal-wrong-role = この承認は判断できません
refusal-wrong-role-hint = 必要なロールがありません。
refusal-not-permitted = ポリシーがこの呼び出しを拒否しました
refusal-not-permitted-hint = 新しい承認は作成されていません: { $reason }
refusal-inbox-role = 受信箱は閲覧できません
refusal-inbox-role-hint = 必要なロールがありません。
refusal-not-found = 見つかりません
refusal-not-found-hint = このアドレスには何もありません。
refusal-no-session = サインインしていません
refusal-no-session-hint = 何も行われていません。サインインしてやり直してください。
refusal-link = このリンクは使えません
refusal-link-hint = サインイン用のリンクは 1 回だけ使えます。
refusal-forgery = 何も行われていません
refusal-forgery-hint = このセッションのフォームではありません。ページを開き直してください。
refusal-other = 処理できませんでした
refusal-back-to-approval = 承認に戻る
refusal-back-to-queue = 承認待ちに戻る

## The queue

queue-title = 承認待ち
queue-empty = あなたの判断を待つものはありません
queue-empty-hint = あなたのロール（{ $roles }）の承認が必要な呼び出しが保留されると、ここに表示されます。
queue-group-mine = あなたの判断待ち
queue-group-unknown = 結果の確認が必要
queue-group-scheduled = 取り消さなければ実行
queue-group-others = ほかの人の判断待ち
queue-group-running = 承認済み（実行待ち）
queue-truncated = 状態ごとに新しい { $count } 件を表示しています。すべては<a href="/history?state=pending,unknown,scheduled,approved,executing">履歴</a>にあります。

## The history

history-title = 履歴
history-state = 状態
history-filter = 絞り込む
history-empty = 該当する承認はありません
history-empty-hint = ポリシーが保留した呼び出しは、結果にかかわらずここに残ります。

## One approval in a list

row-caller-left = エージェントが切断しました
row-before-recipient = 宛先
row-before-fields = 項目
row-needs = { $roles } の承認が必要
row-runs-in = { $countdown } 後に実行

## The states of an approval

state-scheduled = 実行予定
state-approved = 承認済み
state-rejected = 却下
state-pending = 承認待ち
state-executing = 実行中
state-executed = 実行済み
state-failed = 失敗
state-unknown = 結果不明
state-expired = 期限切れ
state-invalidated = 無効
state-cancelled = 取り消し

## What an approval is about

subject-new-record = 新規レコード
subject-update = 更新
subject-message = メッセージ
subject-transition = 状態遷移

## What a tool does

verb-read = 読み取り
verb-write = 書き込み
verb-delete = 削除
verb-call = 呼び出し
verb-send = 送信

## An approval: its heading

approval-asked-by = エージェント <a id="agent" href="/agents/{ $agent_in_url }">{ $agent }</a> からの依頼
approval-time-left = 残り { $countdown }
approval-erased-hint = 保存期間が過ぎました。誰がいつ判断したかは残っています。
approval-about = この承認について

## An approval: where it stands

standing-unchecked = <strong>現在、接続先に問い合わせできません。</strong>以下の値は古い可能性があります。実行前に改めて照合されます。
standing-approved = 承認されました。
standing-admits-request = これらの値と完全に一致するリクエストを 1 回だけ通します。
standing-compared-again = レコードとポリシーをもう一度照合してから実行されます。
standing-scheduled = 実行予定です。
standing-runs-in = 取り消さなければ { $countdown } 後に実行されます。
standing-executing = 実行中です。
standing-executed = <strong>実行済みです。</strong>この呼び出しは 1 回実行されました。
standing-failed = <strong>失敗しました。</strong>再試行はしません。
standing-caller-left = <strong>エージェントはこの承認を知る前に切断しました。</strong>呼び出しが失敗したと考え、先に進んでいる可能性があります。
standing-repeats = <strong>同じ呼び出しがすでに一度実行されています。</strong>エージェントはその結果を受け取っていません。
standing-open-earlier = 以前の承認を開く
standing-unknown = <strong>実行されたかどうか不明です。</strong>再実行はしません。人による確認が必要です。
standing-rejected = <strong>却下されました。</strong>何も実行されていません。
standing-expired = <strong>期限が切れました。</strong>何も実行されていません。
standing-invalidated = <strong>無効になりました。</strong>この承認では何も実行されていません。
standing-cancelled = <strong>取り消されました。</strong>何も実行されていません。
standing-open-replacement = 新しい承認を開く

## An approval: what differs from its replacement

drift-title = 変更点
drift-hint = この承認と、これに代わる承認との違いです
drift-title-since-earlier = 置き換え元の承認からの変更点
drift-field-in-target = <span class="string target">{ $target }</span> の現在の値:
drift-field = 現在の値:
drift-argument = 引数:
drift-was = 以前
drift-now = 現在

## An approval: the changes to a record

change-new = 新規
change-record = レコード
change-transition-hint = 遷移前の状態のままである間だけ有効です
change-from-state = 遷移前
change-to-state = 遷移後
change-unchanged = 変更なし
change-before = 変更前
change-before-hint = 接続先から取得
change-after = 変更後
change-after-hint = 呼び出しの値

## An approval: an outgoing message

message-title = 送信するメッセージ
message-hint = 文面は呼び出し元が書いたものです。Sekimori は内容の真偽を確認していません
message-sender = 差出人
message-recipient = 宛先 · { $argument }
message-recipients = 宛先
message-subject = 件名
message-body = 本文
message-attachment = 添付ファイル
message-attachment-size = { $bytes } バイト

## An approval: the whole call

call-what-follows = 続いて起きること
call-linked-effects = 連動する影響
call-effects-hint = コネクターの宣言です。呼び出しやレコードの引用を含むことがあります
call-title = 呼び出しの全体
call-hint = ポリシーを適用した後の、呼び出し元の値です
call-deletes = この呼び出しは削除を行います。
call-target = 対象
call-acts-as = 実行名義
call-arguments = 引数
call-attachment-hint = 添付ファイルの内容はダイジェストで示しています。
call-conditions = 前提条件
call-files = 送信されるファイル
call-previews = 接続先が示す内容
call-conditions-hint = 実行前にどれかが変わると、呼び出しは実行されません

## The facts beside an approval or a task

facts-approvers = 承認者
facts-has-not-approved = 未承認
facts-has-approved = 承認済み
facts-held-by = 保留したルール
facts-timeline = 経過
facts-record = 記録
facts-task = タスク
facts-not-before = 実行可能日時
facts-valid-until = 有効期限
facts-replaces = 置き換え元
facts-replaced-by = 置き換え先
facts-id = ID
facts-digest = ダイジェスト
facts-audit-entries = 関連する監査ログ

## An approval: the decision

decide-read-only = この承認は閲覧のみできます。判断には次のいずれかのロールが必要です: { $roles }
decide-title = あなたの判断
decide-approving-permits = 承認すると、上に示したとおりの呼び出しが 1 回だけ許可されます。
decide-each-role = 各ロールについて、それぞれ別の人の承認が必要です。
decide-not-before = { $time } より前には実行されません。
decide-waits-for-others = ほかの人の判断を待っています: { $roles }
decide-approve = 承認する
decide-reject = 却下する
decide-correct = 修正する…
decide-runs-on-retry = 何もしなければ、同じリクエストが再び送られたときに実行されます。
decide-runs-on-resume = 何もしなければ、書き込みの再開時に実行されます（期限が切れた場合を除く）。
decide-runs = 何もしなければ実行されます。
decide-cancel = 呼び出しを取り消す
decide-settle-hint = 接続先を直接確認し、その結果を記録してください。どちらを選んでも何も送信されません。
decide-it-ran = 実行されていた
decide-it-did-not-run = 実行されていなかった
decide-renew-hint = 再申請すると同じ呼び出しを改めて判定し、最新の差分で新しい承認を作成します。
decide-renew = 再申請する

## Correcting an approval's arguments

correct-title = 引数の修正
correct-eyebrow = { $action } · エージェント { $agent } からの依頼
correct-lead = ここでは何も実行されません。修正した呼び出しは改めて判定され、この承認に代わる新しい承認になります。
correct-refused = 何も変更されていません。
correct-arguments = 引数（JSON オブジェクト）
correct-submit = 新しい承認を作成
correct-back = 戻る

## Where a call's values came from

provenance-title = この呼び出しの出どころ
provenance-labels = この呼び出しの前に、エージェントは{ $labels }のデータを読んでいます。
provenance-no-destination = 呼び出しに送り先の指定がないため、依頼との関連は確認できません。
provenance-request = ユーザーの依頼
provenance-field-of = フィールド <code>{ $field }</code>、
provenance-the-reply = 応答
provenance-origin = 初出は <code>{ $action }</code>（<a href="/tasks/{ $task }?after={ $after }#step-{ $step }">ステップ { $step }</a>）です: { $place }
provenance-carries-secret = エージェントが受け取った<strong>秘密情報を含んでいます</strong>。
provenance-unverified-claim = このタスクには、出典の裏付けがない主張が渡されています。
provenance-see-timeline = どの主張かは<a href="/tasks/{ $task }">経過</a>で確認できます。
provenance-link-in = リンク:
provenance-holds-secret = 秘密情報を含む値
provenance-in-request = は依頼に含まれています。
provenance-from-trusted-field = は信頼済みのフィールドの値です。
provenance-not-in-request = は依頼に含まれていません。
provenance-unreadable = 1 つの { $kind } として読み取れません。
provenance-not-found = エージェントが読んだ内容の中には見つかりませんでした。
provenance-outside-task = は、タスク外の呼び出しのため<strong>信頼されません</strong>。
provenance-more-destinations = 送り先はこのほかにもあります。

## Passages that detection marked

flag-passage = ある記述が
flag-passage-in = <code>{ $field }</code> の記述が
flag-set-aside = 取り除きました。
flag-stays-readable = そのまま読める状態です。

## The list of tasks

tasks-title = タスク
tasks-lead = ユーザーの依頼と、それに対するエージェントの動きです。
tasks-empty = タスクはまだありません
tasks-empty-hint = 「sekimori run」の実行ごとに作られます。アプリも依頼ごとに開始します。
tasks-step-count = ステップ: { $count }

## One task

task-title = { $agent } のタスク
task-started-by = アプリ { $app } が開始
task-heading = <a href="/agents/{ $agent_in_url }">{ $agent }</a> のタスク
task-policy = このタスクのポリシー
task-unreadable = あなたのロールでは、このタスクの依頼や引用は閲覧できません。
task-erased-hint = 保存期間が過ぎました。呼び出しは監査ログに残っています。
task-later = 続き
task-about = このタスクについて
task-labels = ラベル
task-no-labels = なし
task-started = 開始
task-expires = 有効期限
task-ended = 終了
task-ended-by = （{ $name } による）
task-end = タスクを終了
task-end-hint = トークンは使えなくなり、未処理の承認も終了します。

## One step of a task

step-result-collected = 結果の取得
step-handoff = 引き継ぎ
step-no-route = ルートのないリクエスト
step-no-such-tool = 存在しないツール
step-secret = 秘密情報
step-browser-asked = ブラウザーが <code>{ $method } { $url }</code> を要求しました。
step-site-answered = サイトの応答は { $status } でした。
step-no-answer = 応答はありませんでした。
step-stopped = ゲートで止めました。
step-agent-told = エージェントへの通知: <q>{ $text }</q>

## A handoff

handoff-parties = <a href="/tasks/{ $sender_task }">{ $sender }</a> から <a href="/tasks/{ $receiver_task }">{ $receiver }</a> へ、契約 <code>{ $contract }</code> に基づく引き継ぎです。
handoff-stopped = 検知により両方のタスクを終了し、何も引き継いでいません。
handoff-form = 形式
handoff-form-passed = 合格
handoff-form-hint = 想定どおりの送り手で、タスクは実行中、スキーマにも適合しています。
handoff-evidence = 根拠
handoff-no-claims = 主張なし
handoff-all-verified = すべて検証済み
handoff-unverified-count = { $claims } 件中 { $unverified } 件が未検証
handoff-evidence-hint = 文字列を照合するだけで、意味は判断しません。
handoff-claim-unverified = 未検証: { $reason }
handoff-claim-verified = 検証済み。
handoff-claim-source = 出典 <code>{ $source }</code>
handoff-claim-read-by = （<code>{ $action }</code> で取得）
handoff-authority = 権限
handoff-no-authority = 引き継ぎなし
handoff-may-read = 受け手は読み取りができます。
handoff-may-use = 受け手は読み取りと { $tools } の使用ができます。
handoff-tools-wait = 未検証の主張がある間、{ $tools } は保留されます。
handoff-labels = 受け手のタスクは{ $labels }のデータを読んだものとして扱われます。
handoff-detection = 検知
handoff-reply-state = 受け手の状態は <code>{ $state }</code> です。
handoff-reply-withheld = 渡さなかった部分: { $count }
handoff-as-sent = 送られたままの内容
handoff-as-normalised = 正規化した内容

## The audit log

audit-title = 監査ログ
audit-lead = すべての呼び出しと判断を新しい順に示します。記録するのは名前だけで、値は含みません。
audit-search = 検索
audit-search-hint = アクション、ルール、理由、承認者、承認 ID
audit-outcome = 結果
audit-empty = 該当する記録はありません
audit-empty-hint = 検索は一度にログの一部だけを調べます。さらに古い記録が該当することがあります。

## The facts of an audit entry or a step

entry-agent = エージェント { $agent }
entry-task = タスク
entry-app = アプリ { $app }
entry-approver = 承認者 { $approver }
entry-approval = 承認
entry-rules = ルール { $rules }
entry-version = バージョン <code>{ $version }</code>

## The list of agents

accounts-title = アカウント
accounts-lead = { $user } の代理で動くエージェントは、ポリシーの範囲内でこれらのアカウントを使います。トークンがエージェントに渡ることはありません。
accounts-no-user = このサインインはユーザーに対応していないため、アカウントがありません。会社のアカウントでサインインしてください。
accounts-connected = 接続済み ({ $time })
accounts-not-connected = 未接続
accounts-connect = 接続する
accounts-connect-again = 接続し直す
accounts-disconnect = 接続を解除する
accounts-failed = アカウントを接続できませんでした: { $reason }
accounts-not-revoked = トークンはここでは破棄しましたが、プロバイダーでは失効していません。プロバイダー側でもアクセスを取り消してください。

agents-title = エージェント
agents-lead = 現在のポリシーで各エージェントができることです。
agents-tool-counts = 読み取りツール: { $reads } · 書き込みツール: { $writes }
agents-held-count = 保留の対象 { $count } 件

## One agent

agent-lead = 使えるツールは次のものだけです。<a href="/history?agent={ $agent_in_url }">承認</a>と<a href="/audit?agent={ $agent_in_url }">呼び出し</a>も確認できます。
agent-labels = タスクの外で{ $labels }のデータを読んでいます。
agent-can-be-held = 保留の対象
agent-guarantee-structural = 応答は、許可されたレコードの許可されたフィールドから組み立て直されます。
agent-guarantee-best-effort = 応答は、パターンに合う箇所を可能な範囲でマスクして渡されます。
agent-guarantee-gate-only = 呼び出しは判定されますが、応答はそのまま渡されます。
agent-when-held = 保留されたとき
agent-expiry = 有効期限
agent-on-mismatch = 一致しないとき
agent-no-tools = ツールがありません
agent-no-tools-hint = ポリシーは何も許可していません。
agent-who-approves = 承認する人
agent-what-is-shown = 表示される内容
agent-needs-new-approval = 再承認が必要な場合
agent-compared = 実行時に照合するもの

## Insights

insights-title = 分析
insights-period = 期間
insights-period-days = { $days } 日間
insights-lead = ほぼすべてがすぐに承認されるルールは、読まずに承認する習慣を生んでいるかもしれません。
insights-empty = この期間に保留されたものはありません
insights-truncated = 新しい { $count } 件の承認だけを集計しています。
insights-held = 保留
insights-approval-rate = 承認率
insights-median-wait = 待ち時間の中央値
insights-by-rule = ルール別
insights-by-rule-hint = 円はルールを表し、保留が多いほど大きくなります
insights-rule = ルール
insights-rubber-stamped = 形骸化のおそれ
insights-rule-counts = 承認 { $approved } · 却下 { $rejected } · 未判断 { $undecided }
insights-by-day = 日別
insights-undecided = 未判断
insights-busiest-day = 1 日の最多: { $count }
insights-day-plot = 日ごとの保留件数です。下の表に同じ数値があります。
insights-day = 日付
insights-rule-plot = ルールごとの承認率と待ち時間の中央値です。下の表に同じ数値があります。
insights-nearly-always = ほぼ常に承認
insights-wait-axis = 判断までの時間の中央値

## The stop switch

switch-title = 停止スイッチ
switch-stopped = 書き込みを停止しています
switch-stopped-hint = 再開するとエージェントは再び書き込めます。承認済みや実行予定の呼び出しも、有効であれば実行されます。
switch-allowed = 書き込みは許可されています
switch-allowed-hint = 停止すると、このストアを共有するすべてのプロセスで全エージェントの書き込みが止まり、再起動後も続きます。読み取りは止まりません。すでに送った書き込みは取り消されません。
switch-set-by = 最終操作者 { $person }
switch-resume = 書き込みを再開
switch-stop = すべての書き込みを停止

## The inbox: its lists

inbox-no-more = これ以上ありません
inbox-done-empty = 完了した項目はまだありません
inbox-done-empty-hint = 人が返信するか完了にした項目がここに入ります。
inbox-open-empty = 未完了の項目はありません
inbox-open-empty-hint = 収集したメッセージが期限の近い順に表示されます。
inbox-done-heading = 完了（新しい順）
inbox-open-heading = 期限順
inbox-model-says = モデル: { $action }
inbox-title = 受信箱
inbox-lists = 一覧
inbox-tab-open = 未完了
inbox-tab-automatic = 自動返信
inbox-to-review = 件が要確認
inbox-tab-dropped = 除外
inbox-source-fell-short = <strong>メッセージが欠けている可能性があります。</strong>{ $source } の前回の収集は<a href="#sources">完了しませんでした</a>。
inbox-waiting-replies = まもなく送信される返信
inbox-pages = ページ
inbox-previous = 前へ
inbox-next = 次へ
inbox-tab-done = 完了

## The inbox: its sources

sources-title = 収集元
sources-collecting = 収集中…
sources-last-run = 前回の収集 { $time }
sources-not-run = 未収集
sources-awaiting-triage = 分類待ち { $count } 件
sources-collect = 今すぐ収集

## The inbox: the services that it collects from

service-mail = メール
service-slack = Slack
service-notion = Notion

## The inbox: dropped mail

dropped-empty = 除外したものはありません
dropped-empty-hint = 一斉配信メールはヘッダーをもとに除外され、ここに残ります。モデルは関与しません。
dropped-heading = プログラムが除外したもの（モデルは関与しません）
dropped-why = 理由: { $reason }
dropped-list = リスト { $list }
dropped-restore = 元に戻す

## The inbox: automatic replies

automatic-to-review = 送信済み（要確認）
automatic-switches = Slack で人を介さずに返信してよいもの
automatic-stopped = 停止中
automatic-about-thanks = お礼に応えます。
automatic-about-question = 事実についての質問にメモをもとに答えます。事前に人は確認しません。
automatic-about-scheduling = 日時を提案または了承します。カレンダーの参照や予約はしません。
automatic-about-decision = チームの名前で可否を答えます。相手はそれをもとに行動するかもしれません。
automatic-about-research = 調査用エージェントの読み取り専用ツールで調べて答えます。結果はチャンネルの全員に見えます。
automatic-switched-on-by = { $person } がオンにしました
automatic-switched-off-by = { $person } がオフにしました
automatic-on = オン
automatic-off = オフ
automatic-can-be-wrong = 返信の文面も種類もモデルが決めるため、どちらも誤ることがあります。そのため返信はまずここで待機し、誰かがスレッドに書き込むと取り消されます。
automatic-limits = 返信は 1 スレッドにつき 1 回までです。AI の送信であることを明記し、リンクやメンションは含まず、送信後は確認用にここへ表示されます。対象はスイッチをオンにした後のメッセージだけです。返信しなかった理由は各項目のページにあります。

## The inbox: the stop-all switch

stop-all-title = 一括停止スイッチ
stop-all-stopped = 自動返信を停止しています。
stop-all-by = 操作者 { $person }
stop-all-people-can-send = 人による送信はできます。
stop-all-resume = 再開する
stop-all-off = <strong>自動返信はオフです。</strong>人が送信しない限り何も送られません。
stop-all-on = Slack メッセージ { $kinds } 種類のうち { $on } 種類で<strong class="armed">自動返信がオンです</strong>。
stop-all-stop = <span class="unseen">自動返信を</span>すべて停止

## An inbox item

item-done = 完了
item-no-subject = 件名なし
item-title = { $service }の項目 · 受信箱
item-changed = この項目は開いた後に変更されました。
item-keep-my-text = 入力した文面を残して最新の状態を表示
item-breadcrumb = <a id="back" href="/inbox">受信箱</a> · { $source }
item-refused = 処理できませんでした。
item-text-kept = 入力した文面は<a href="#reply">返信欄</a>に残っています。
item-suspicious-warning = <strong>モデルはこれを不審と判断しました。</strong>詐欺、秘密情報の要求、AI への指示の可能性があります。下書きをよく確認してください。
item-about = この項目について
item-message-in = { $place } のメッセージ
item-untriaged = 未分類
item-awaiting-triage = 分類待ち
item-overdue = 期限超過 · { $time }
item-due = 期限 { $time }

## An inbox item: its thread

thread-to = 宛先
thread-cc = Cc
thread-partial = <strong>スレッドの全体ではない可能性があります。</strong>サービスから取得できなかったか、長すぎて全体を表示できません。
thread-title = スレッド（古い順）
thread-ours = こちらの発言
thread-automated = プログラムによる投稿
thread-unreadable = <strong>元のサービスで読んでください:</strong> { $reason }
thread-no-text = 本文なし
thread-attachments = 添付ファイル（未開封）:

## An inbox item: the model's verdict

verdict-needs-reply = 返信が必要
verdict-needs-action = 対応が必要
verdict-needs-nothing = 対応不要
verdict-kind-thanks = お礼
verdict-kind-question = 事実の質問
verdict-kind-scheduling = 日程調整
verdict-kind-decision = 意思決定
verdict-kind-research = 調査
verdict-kind-other = その他
verdict-suspicious = 不審
verdict-title = モデルの判断
verdict-action = 対応
verdict-deadline = 期限
verdict-no-deadline = 見つかりません
verdict-kind = 種類
verdict-confidence = 確信度
verdict-yes = はい
verdict-no = いいえ
verdict-hint = 人は確認していません。モデルはメッセージに惑わされることがあります。モデルはツールを持たず、宛先も選びません。
verdict-untriaged = 未分類: { $reason }
verdict-not-read = モデルはまだ読んでいません。
verdict-triage-again = 分類し直す
verdict-held-back = 自動返信なし
verdict-redactions = 取り除いたもの
verdict-redactions-hint = <code>[secret]</code> と <code>[link present]</code> は、パスワード、コード、ダウンロードリンクの代わりです。元のサービスには残っています。

## An inbox item: writing a reply

compose-saved-draft = 保存した下書き
compose-left-out = 対象外
compose-left-out-hint = 元のメールにはほかにも宛先がありますが、ここからは返信が届きません。
compose-cc-hint = 「全員に送信」の場合のみ
compose-this-thread = { $place } のこのスレッド
compose-other-domain = <strong>この返信は別のドメインに送られます。</strong>差出人は { $sender } とされていますが、返信先には { $reply_to } が指定されています。送信前にアドレスを確かめてください。
compose-shared-channel = このチャンネルはほかの組織も閲覧できます。
compose-done-by = { $person } が完了にしました
compose-done-hint = 新しいメッセージが届くと未完了に戻ります。
compose-sending-hint = 返信を送信しています。送信されるとこの項目は完了になります。
compose-cannot-answer = ここからは返信できません。元のサービスで対応してから完了にしてください。
compose-not-saved = 未保存
compose-saved = 保存しました
compose-from-saved-draft = 保存した下書き
compose-from-model = モデルの下書きです。送信前に確認してください
compose-hidden-characters = <strong>この下書きには入力欄に表示されない文字があります。</strong>それらも送信されます:
compose-send = 送信
compose-send-to-all = 全員に送信
compose-save = 保存
compose-reopen = 未完了に戻す

## An inbox item: its replies

reply-sending = 送信中
reply-goes-in = { $countdown } 後に送信
reply-sent = 送信済み
reply-erased = 消去済み
reply-unknown-hint = 送信されたかどうか不明です。元のサービスで確認し、承認のページで結果を記録してください。
reply-pending-hint = 追加の承認を待っています。
reply-list = 返信
reply-automatic = 自動返信 · { $kind }
reply-by-person = 人による返信
reply-in-ledger = { $time } · <a id="ledger-{ $approval }" href="/approvals/{ $approval }">承認の記録</a>
reply-mark-reviewed = 確認済みにする
reply-cancel = 取り消す
reply-item-erased = 消去された項目
reply-automatic-short = 自動 · { $kind }

## An inbox item: text that could not be saved

unsaved-title = 処理できませんでした
unsaved-hint = 項目を表示できません。入力した文面をコピーしてください

## Keywords that other crates supply: outcomes, states, labels and concerns

keyword-done = 完了
keyword-denied = 拒否
keyword-invalid = 不正
keyword-pending = 承認待ち
keyword-started = 開始
keyword-failed = 失敗
keyword-shadow = シャドー
keyword-approved = 承認済み
keyword-scheduled = 実行予定
keyword-executing = 実行中
keyword-executed = 実行済み
keyword-rejected = 却下
keyword-expired = 期限切れ
keyword-invalidated = 無効
keyword-cancelled = 取り消し
keyword-active = 実行中
keyword-ended = 終了
keyword-private = 非公開
keyword-untrusted = 未信頼
keyword-untrusted-and-private = 非公開かつ未信頼
keyword-asks-for-action = 操作を求めています
keyword-claims-approval = 承認済みだと主張しています
keyword-unknown = 不明

## Reasons that other crates supply

reason-claim-listed-unverified = 送り手が未検証としています
reason-claim-no-source = 出典がありません
reason-claim-no-quotation = 引用がないか、短すぎます
reason-source-not-read = 送り手はこのタスクでその出典を読んでいません
reason-source-lacks-quotation = 出典にその引用がありません
reason-source-lacks-condition = 出典にその条件がありません
reason-source-unreachable = 出典を再取得できません
reason-source-changed = 出典からなくなっています
reason-replaces-earlier = 以前の承認を置き換えます
reason-subject-changed = 実行される内容と一致しなくなりました
reason-dispatcher-stopped = 実行中のプロセスが停止しました
reason-call-unanswered = 承認した呼び出しに明確な応答がありませんでした
reason-request-unanswered = 承認したリクエストに応答がありませんでした
reason-call-failed = 承認した呼び出しは成功しませんでした
reason-duplicate-open = 同じ呼び出しの承認がほかにあります
reason-corrected = 引数が修正されました
reason-arguments-unfit = 引数がツールに合わなくなりました
reason-task-ended = タスクが終了しました
reason-policy-denies = ポリシーが拒否しています
reason-over-budget = 上限を超えています
reason-wrong-state = この操作ができる状態ではありません
reason-wrong-digest = ダイジェストがこの承認のものではありません
reason-needs-another-person = 残りのロールは別の人が承認する必要があります
reason-last-check-failed = 送信されていません: 最終確認を行えませんでした
reason-no-longer-held = この呼び出しを保留するルールがなくなり、エージェントが再度呼び出しました
reason-already-renewed = すでに更新されています
reason-lookup-failed = 参照にアップストリームがエラーを返しています。レコードが存在しないか、アップストリームに障害があります
reason-undecided-in-time = 期限までに誰も判断しませんでした
reason-no-retry-in-time = 期限までにリクエストが再送されませんでした
reason-approved-but-late = 承認されましたが、期限までに実行できませんでした
reason-dispatch-late = 期限までに実行できませんでした
reason-too-late-to-cancel = この返信はもう取り消せません
reason-before-switched-on = 自動返信をオンにする前のメッセージです
reason-written-by-program = プログラムによる投稿です
reason-shared-channel = ほかの組織も閲覧できるチャンネルです
reason-partial-thread = モデルはスレッドの全体を読んでいません
reason-already-answered = このスレッドには自動または人の返信がすでにあります
reason-no-reply-needed = モデルは返信不要と判断しました
reason-suspicious = モデルは不審と判断しました
reason-low-confidence = モデルの確信度が足りません
reason-dealt-with = 人が対応済みです
reason-earlier-reply-open = 前の返信が終わっていません
reason-empty-reply = 返信が空です
reason-cannot-answer = ここからは返信できません
reason-item-changed = 表示した後にメッセージまたは返信がありました
reason-no-model = モデルが設定されていません
reason-model-unavailable = モデルに問い合わせできませんでした
reason-console-unavailable = 現在コンソールはこの操作を処理できません
