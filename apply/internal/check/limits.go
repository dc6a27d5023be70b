package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/mapping"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/plan"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/sqltype"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/store"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/settings"
)

const limitsCheck = "target.limits"

// The limits of a DSQL database, from the page of its quotas. None can be raised.
const (
	dsqlColumns    = 255
	dsqlKeyColumns = 8
	dsqlIndexes    = 24
	dsqlKeySize    = 1 << 10
	dsqlRowSize    = 2 << 20
	dsqlSchemas    = 10
	dsqlTables     = 1000
)

// limits compares MySQL's definitions with what an engine can hold.
type limits struct {
	mapper   *mapping.Mapper
	settings settings.Target
}

func (l limits) isDSQL() bool { return l.mapper.Dialect.Name == postgres.DSQL.Name }

// ofRows warns of a table whose keys or rows can be too large. PostgreSQL's limits are about MySQL's own.
func (l limits) ofRows(t *events.Table) (found []events.Finding) {
	dialect := &l.mapper.Dialect
	if dialect.Name == postgres.PostgreSQL.Name {
		return nil
	}
	if l.isDSQL() && l.keySize(t, t.Key) > dsqlKeySize {
		found = append(found, finding.Warn(events.SinkSize,
			"-- None is needed while this finds no row in MySQL:\n"+l.findLarger(t, t.Key, dsqlKeySize),
			"the key of %q can be longer than the %s that DSQL takes, and a longer one stops the stream",
			t.TableName, settings.Size(dsqlKeySize)).With(events.QuietAtStart))
	}
	// A value that is too large by itself has a warning of its own.
	var size int
	var large []int
	for i := range t.Columns {
		value := min(largestValue(&t.Columns[i]), dialect.MaxValue)
		size += value
		if value > 1<<10 {
			large = append(large, i)
		}
	}
	limit, advice := dsqlRowSize, "None is needed"
	if !l.isDSQL() {
		limit = cmp.Or(int(l.settings.MaxMessageSize), dialect.MaxMessage())
		advice = `Raise target.max_message_size with the cluster setting sql.conn.max_read_buffer_message_size, ` +
			`or set target.oversized = "null"; neither is needed`
	}
	if size > limit && (l.isDSQL() || l.settings.Oversized != "null") {
		found = append(found, finding.Warn(events.SinkSize,
			"-- "+advice+" while this finds no row in MySQL:\n"+l.findLarger(t, large, limit),
			"a row of %q can be larger than the %s that %s takes, and such a row stops the stream",
			t.TableName, settings.Size(limit), dialect.Name).With(events.QuietAtStart))
	}
	return found
}

// isHex reports whether the target stores a binary column as text, at twice its size.
func (l limits) isHex(t *events.Table, i int) bool {
	return t.Columns[i].Type.IsBinary() && slices.Contains(t.Key, i) && l.mapper.Type(t, i) == sqltype.Of(sqltype.Text)
}

func (l limits) keySize(t *events.Table, columns []int) (size int) {
	for _, i := range columns {
		size += largestValue(&t.Columns[i])
		if l.isHex(t, i) {
			size += largestValue(&t.Columns[i])
		}
	}
	return size
}

// findLarger returns a query for MySQL that has a row if some columns together pass a limit in the target.
func (l limits) findLarger(t *events.Table, columns []int, limit int) string {
	terms := []string{"0"}
	for _, i := range columns {
		value := mysqlconn.Quote(t.Columns[i].Name)
		switch {
		case l.isHex(t, i):
			value = "HEX(" + value + ")"
		case t.Columns[i].Type.IsText():
			value = "CONVERT(" + value + " USING utf8mb4)"
		}
		terms = append(terms, "IFNULL(LENGTH("+value+"), 0)")
	}
	return fmt.Sprintf("SELECT 1 FROM %s WHERE %s > %d LIMIT 1;", mysqlconn.QuoteTable(t.TableName),
		strings.Join(terms[min(1, len(columns)):], " + "), limit)
}

// ofNewTable judges a table that is yet to be created. A failure has the given effect at a start.
func (l limits) ofNewTable(t *events.Table, effect events.StartEffect) (found []events.Finding) {
	if !l.isDSQL() {
		return nil
	}
	exclude, columns := "leave it out with --exclude "+t.String(), len(t.Columns)
	if len(t.Key) == 0 {
		columns++ // mapping.RowID
	}
	if columns > dsqlColumns {
		found = append(found, finding.Fail(limitsCheck, "split the table in MySQL, or "+exclude,
			"%q needs %d columns, and DSQL takes %d", t.TableName, columns, dsqlColumns).With(effect))
	}
	if len(t.Key) > dsqlKeyColumns {
		found = append(found, finding.ForSource(finding.Fail(limitsCheck, mysqlconn.AddKeyStatement(t, true)+" -- in MySQL, or "+exclude,
			"the key of %q has %d columns, and DSQL takes %d", t.TableName, len(t.Key), dsqlKeyColumns)).With(effect))
	}
	if !l.settings.SkipIndexes {
		found = append(found, l.ofIndexes(t)...)
	}
	return found
}

func (l limits) ofIndexes(t *events.Table) (found []events.Finding) {
	const skip = "target.skip_indexes = true # and create the indexes that you need yourself"
	indexes, _ := (&plan.Planner{Mapper: l.mapper}).Indexes().Of(t)
	if len(indexes) >= dsqlIndexes {
		found = append(found, finding.Warn(limitsCheck, skip,
			"%q has %d secondary indexes, and DSQL takes %d beside the primary key, so the others are not built",
			t.TableName, len(indexes), dsqlIndexes-1))
	}
	var wide, long []string
	for _, x := range t.Indexes {
		var columns []int
		for _, part := range x.Parts {
			columns = append(columns, t.ColumnIndex(part.Column))
		}
		switch {
		case !slices.ContainsFunc(indexes, func(built plan.Index) bool { return built.Source == x.Name }):
		case len(columns) > dsqlKeyColumns:
			wide = append(wide, strconv.Quote(x.Name))
		case l.keySize(t, columns) > dsqlKeySize:
			long = append(long, strconv.Quote(x.Name))
		}
	}
	if len(wide) > 0 {
		found = append(found, finding.Warn(limitsCheck, skip,
			"index %s of %q has more than the %d columns that DSQL takes, and is not built",
			strings.Join(wide, ", "), t.TableName, dsqlKeyColumns))
	}
	if len(long) > 0 {
		found = append(found, finding.Warn(events.SinkSize, "none is needed while all values fit",
			"index %s of %q can have entries longer than the %s that DSQL takes, and is dropped at the first",
			strings.Join(long, ", "), t.TableName, settings.Size(dsqlKeySize)).With(events.QuietAtStart))
	}
	return found
}

// ofDatabase judges whether DSQL has room for the tables beside those that it holds. A failure has the given effect at a start.
func (l limits) ofDatabase(ctx context.Context, db *postgres.DB, tables []postgres.Name, effect events.StartEffect) (found []events.Finding, err error) {
	// ownTables allows for those of store.Schema, and for the staging table of one reload.
	const ownTables = 13
	if !l.isDSQL() {
		return nil, nil
	}
	held, err := db.Run(ctx, postgres.SQL(`SELECT n.nspname, c.relname FROM pg_namespace n LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind = 'r'
WHERE n.nspname NOT IN ('sys', 'information_schema') AND left(n.nspname, 3) <> 'pg_'`))
	if err != nil {
		return nil, err
	}
	schemas, names := map[string]bool{store.Schema: true}, map[postgres.Name]bool{}
	for _, row := range held.Rows {
		tables = append(tables, postgres.Name{Schema: string(row[0]), Name: string(row[1])})
	}
	for _, name := range tables {
		schemas[name.Schema] = true
		if name.Name != "" && name.Schema != store.Schema {
			names[name] = true
		}
	}
	delete(schemas, "public")
	if len(schemas) > dsqlSchemas {
		found = append(found, finding.Fail(limitsCheck,
			"map several databases to one schema with target.databases, or drop schemas that are not needed",
			"the target would have %d schemas beside public, %s included, and DSQL takes %d",
			len(schemas), store.Schema, dsqlSchemas).With(effect))
	}
	if len(names)+ownTables > dsqlTables {
		found = append(found, finding.Fail(limitsCheck, "leave tables out with --exclude, or spread them over several clusters",
			"the target would have %d tables, replicant's own included, and DSQL takes %d",
			len(names)+ownTables, dsqlTables).With(effect))
	}
	return found, nil
}
