// Package applier applies changes to a SQL target. It decides what is written and when; the SQL comes from dml, plan and store.
//
// It has three users. A [Session] applies a stream from MySQL under a claim, a [Member] applies received records
// beside other processes, and [RetryLetters] applies stored dead letters. Each puts together the parts that it needs:
//
//	Tables
//	  tableSet        the tables' records, and the reloads that they need
//	  binder          joins a source table to the target's table, as a binding
//	  provisioner     finds, creates or adopts a Session's tables
//	  receivedTables  does that for a Member, and extends them
//	  marker          brings a table in line with target.deletes
//	Rows
//	  converter        makes a source change into one that the target can store
//	  buffer           holds a Session's changes, and sends them early when they are many
//	  parallelWriter   spreads a Session's commit over several connections
//	  rowWriter        owns the transaction, and climbs the retry ladder of ladder.go
//	  statementWriter  makes one try: it folds changes into statements
//	  cascader         repeats the foreign-key actions that MySQL does not log
//	DDL
//	  schemaFollower  turns a schema change into steps
//	  remover         deletes the rows of dropped and truncated partitions
//	  copyTracker     starts and ends copies and reloads, and truncates
//	  keyKeeper       sets the user's foreign keys aside for first copies, and has them restored
//	  reconciler      corrects a large table at the end of its reload, in turns with the commits
//	  stepRunner      runs the steps that cannot be part of a commit
//	  indexer         builds secondary indexes beside the stream
//	  indexRepairer   drops an index that a row is too large for
//	Merged tables
//	  labeller        gives shards their shard column, and their rows its value
//	  sharedWriters   lets shards with the same columns share statements
//	  feeds           knows which merged tables other streams feed too
//	  shardKeeper     registers shards, and deletes or relabels their rows
//	  resettler       follows changes of target.merge
//	  indexScheduler  holds back a merged table's indexes until its shards are copied
//	Merged tables without a shard column
//	  keyTables      creates the tables that say which shard holds each key
//	  contestWriter  holds back, until the commit ends, the changes whose key another shard holds
//	  arbiter        decides between the two shards, for it and for the reconciler
//	Definitions of merged tables
//	  mergedTables  takes a shard through its DDL
//	  swapper       follows the swap of an online schema change of a shard
//	  holdKeeper    keeps the definitions that a Session's shards hold in line with their records
//	  proposer      works out what a change of those means for the merged table
//	  uniter        makes that change, in turns with other streams
//	  unionBuilder  builds the table's indexes, also in turns
//	Merged tables of a Member
//	  receivedShard  completes the rows of a shard
//	  Chores         changes the rows of shards, while no Member writes
//	Dead letters
//	  deadLetters  stores refused rows, and keeps later changes from overtaking them
package applier
