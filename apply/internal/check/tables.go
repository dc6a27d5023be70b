package check

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/aside"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/dml"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
)

const targetCheck = "target.tables"

// inspection is one check of a target's tables, over one connection.
type inspection struct {
	db       *postgres.DB
	mapper   mapping.Mapper
	settings settings.Target
	request  events.SinkCheck
	own      store.Store
	// user and database are those of the session, quoted.
	user, database string
	// known holds the tables that the stream already writes.
	known map[events.TableName]*store.Table
	// existing lists the tables of each schema, and is nil for a schema that is missing.
	existing map[string]map[string]bool
	// creatable holds the schemas for which the right to create tables has been checked.
	creatable map[string]bool
	// owners gives the source table that maps to each table of the target.
	owners map[postgres.Name]events.TableName
	// merged holds the merged tables that exist and can be written.
	merged map[postgres.Name]*mergedTable
	// missing lists the tables that are yet to be created.
	missing []*events.Table
	// notMade lists those that go to a table which the stream has not made.
	notMade []events.TableName
	// foreignKeys are the database's. They are read when they are first needed.
	foreignKeys  []aside.Present
	interference *interference
	found        []events.Finding
}

func newInspection(db *postgres.DB, mapper mapping.Mapper, settings settings.Target, request events.SinkCheck) *inspection {
	t := &inspection{
		db: db, mapper: mapper, settings: settings, request: request,
		existing: map[string]map[string]bool{}, creatable: map[string]bool{}, owners: map[postgres.Name]events.TableName{},
		merged: map[postgres.Name]*mergedTable{},
	}
	t.interference = &interference{inspection: t}
	return t
}

func (t *inspection) note(found ...events.Finding) { t.found = append(t.found, found...) }

// noteError fails a check that could not be made. It does nothing for nil.
func (t *inspection) noteError(err error) {
	if err != nil {
		t.note(finding.Of(targetCheck, postgres.Explain(err)).With(events.QuietAtStart))
	}
}

// noteOutcome takes what a check returns.
func (t *inspection) noteOutcome(found []events.Finding, err error) {
	t.note(found...)
	t.noteError(err)
}

func (t *inspection) limits() limits { return limits{mapper: &t.mapper, settings: t.settings} }

func (t *inspection) ask(ctx context.Context, sql string, args ...string) ([]string, error) {
	result, err := t.db.Run(ctx, postgres.SQL(sql, args...))
	var values []string
	for _, value := range slices.Concat(result.Rows...) {
		values = append(values, string(value))
	}
	return values, err
}

func (t *inspection) run(ctx context.Context, stream string) error {
	session, err := t.ask(ctx, "SELECT current_user, current_database(), current_setting('transaction_read_only')")
	if err != nil {
		return err
	}
	t.user, t.database = postgres.Quote(session[0]), postgres.Quote(session[1])
	if session[2] == "on" {
		t.note(finding.Fail(events.SinkPermissions, "point --to at the primary, or turn default_transaction_read_only off",
			"the target is read-only").With(events.QuietAtStart))
	}
	t.own = store.Store{DB: t.db, Stream: stream}
	if err := t.checkOwnTables(ctx, t.own); err != nil {
		return err
	}
	t.checkIgnoredDeletes()
	t.note(checkEncoding(t.db.Dialect.Encoding, t.request.Source.Tables)...)
	for _, info := range t.request.Source.Tables {
		if record := t.known[info.TableName]; record != nil && t.request.AtStart {
			if !record.Made && record.Shard == "" {
				t.notMade = append(t.notMade, info.TableName)
			}
			continue
		}
		t.noteError(t.checkTable(ctx, info))
	}
	t.checkUnions(ctx, t.own.Unions())
	t.noteOutcome(t.checkRemnants(ctx, t.own))
	t.checkMissingTables(ctx)
	newTypes{t}.checkWideKeys()
	return nil
}

// checkMissingTables makes the checks that concern all the tables to be created together.
func (t *inspection) checkMissingTables(ctx context.Context) {
	if len(t.missing) == 0 {
		return
	}
	t.note(hotNewKeys(&t.mapper, t.missing)...)
	t.noteError(newTypes{t}.checkCIText(ctx))
	newTypes{t}.checkJoins()
	var names []postgres.Name
	schemas := map[string]bool{}
	for _, source := range t.missing {
		name := t.mapper.Table(source.TableName)
		names = append(names, name)
		if !schemas[name.Schema] {
			schemas[name.Schema] = true
			t.noteOutcome(checkExposure(ctx, t.db, name.Schema, t.user))
		}
	}
	t.noteOutcome(t.limits().ofDatabase(ctx, t.db, names, t.mismatchEffect()))
}

// mismatchEffect is the effect at a start of a table that does not fit the target. Only a new stream that begins now
// is sure to stop at it: any other may meet the table as it was earlier.
func (t *inspection) mismatchEffect() events.StartEffect {
	if len(t.known) > 0 || t.request.Source.StartsInPast || t.request.TakesOver {
		return events.QuietAtStart
	}
	return events.StopsStream
}

func (t *inspection) checkTable(ctx context.Context, info events.CapturedTable) error {
	source := info.Table
	name := t.mapper.Table(info.TableName)
	record := t.known[info.TableName]
	if t.mapper.MergeOf(info.TableName) != nil {
		return t.checkShard(ctx, info, name)
	}
	if other, taken := t.owners[name]; taken {
		t.note(finding.Fail(targetCheck, "change target.tables or target.databases, or send both there with target.merge",
			"%s and %s both map to %s", other, info.TableName, name).With(events.QuietAtStart))
		return nil
	}
	t.owners[name] = info.TableName
	t.checkSizes(source)
	t.checkMarkColumn(source)
	t.note(t.limits().ofRows(source)...)
	if exists, err := t.existsOrCheckCreate(ctx, name); !exists {
		t.checkTypes(source, nil)
		newTypes{t}.checkChosenTypes(source)
		t.note(t.limits().ofNewTable(source, t.mismatchEffect())...)
		t.missing = append(t.missing, source)
		return err
	}
	shape, err := catalog.Read(ctx, t.db, name)
	if shape == nil {
		return err
	}
	if record != nil {
		source = record.Source // the stream may be behind, and will bring the DDL in between
	}
	t.checkShape(source, shape)
	t.note(closedIdentities(&t.mapper, source, shape, t.mismatchEffect())...)
	t.note(hotKey(&t.mapper, source, shape)...)
	if err := t.checkLabels(ctx, source, shape); err != nil {
		return err
	}
	if record == nil || !record.Made {
		t.notMade = append(t.notMade, info.TableName)
		if err := t.checkExtraColumns(ctx, source, shape); err != nil {
			return err
		}
	}
	if !t.mayWrite(ctx, name) { // the checks below would be refused too
		return nil
	}
	t.interference.check(ctx, name)
	t.noteError(t.checkMarks(ctx, source, shape, record))
	if record == nil || !record.Made { // the stream sets the replica identity of the tables that it makes
		t.noteOutcome(checkReplicaIdentity(ctx, t.db, name))
	}
	if info.Copied && record == nil && !t.request.TakesOver {
		t.checkForeignKeys(ctx, shape)
		return t.checkEmpty(ctx, name, nil, "table "+name.String())
	}
	return nil
}

// checkForeignKeys fails those that the stream could not set aside for a table's first copy, and restore.
func (t *inspection) checkForeignKeys(ctx context.Context, shape *catalog.Table) {
	if len(shape.ForeignKeys)+len(shape.Referenced) == 0 {
		return
	}
	if t.foreignKeys == nil {
		var err error
		t.foreignKeys, err = aside.ReadPresent(ctx, t.db)
		t.noteError(err)
	}
	for i := range t.foreignKeys {
		key := &t.foreignKeys[i]
		if problem, fix := key.Obstacle(); problem != "" && slices.Contains(key.Roots[:], shape.Name) {
			t.note(finding.Fail(targetCheck, fix, "%s", problem).With(events.QuietAtStart))
		}
	}
}

// checkEmpty fails the rows of a scope that a first copy would mix with. The subject names them.
func (t *inspection) checkEmpty(ctx context.Context, name postgres.Name, scope dml.Scope, subject string) error {
	if t.settings.ExistingRows == "keep" || t.settings.ExistingRows == "replace" {
		return nil
	}
	found, err := t.db.Run(ctx, scope.SelectOne(name))
	if len(found.Rows) > 0 {
		t.note(finding.Fail(targetCheck, `target.existing_rows = "keep" # or "replace" to remove them, or skip the copy with --snapshot never`,
			"%s in the target is not empty, and a first copy would mix with its rows", subject).With(events.QuietAtStart))
	}
	return err
}
