package check

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/finding"
	"github.com/replicant-cdc/replicant/replicant/internal/memory"
)

const (
	tablesCheck = "source.tables"
	// maxTablesAtStart keeps a start quick, whatever the size of the schema.
	maxTablesAtStart = 100

	copyRestartsAtDDL = "so it is copied within one view, however long that takes: a crash or DDL on it starts it over"
)

// rowlessEngines says what becomes of the tables that keep no rows of their own.
var rowlessEngines = map[string]string{
	"blackhole":  "so its rows are published as events, and a SQL target stays as empty as MySQL's table",
	"mrg_myisam": "so it repeats its members' rows, has no key, and is copied again with them after each write that names it",
	"federated":  elsewhere, "spider": elsewhere, "connect": elsewhere,
}

const elsewhere = "whose rows lie elsewhere, so that only the changes made through this server reach the stream"

// Table is a captured table as the server has it now.
type Table struct {
	Name events.TableName
	// Definition is nil if it cannot be read.
	Definition *events.Table
	// Copied means that a new stream copies its rows.
	Copied bool
	// InOneView means that its key does not let a copy be divided into ranges.
	InOneView bool
	// Size asks the server about how many bytes its rows take. It may be called only during the visit.
	Size func() int64
	// Err says why its definition, or the rows that are to be copied, cannot be read.
	Err error
}

// ListTables calls visit for each captured table until visit returns false.
type ListTables func(ctx context.Context, visit func(Table) bool) error

// tableCheck examines the captured tables of the server that the stream would read.
type tableCheck struct {
	server   *server
	settings Settings
	request  events.SourceCheck
	findings []events.Finding
}

func (c *tableCheck) add(f events.Finding) { c.findings = append(c.findings, f) }

func (c *tableCheck) remembers() bool { return c.settings.OnUnlogged == "auto" }

func (c *tableCheck) forecast() memory.Forecast {
	return memory.Forecast{Sink: *c.request.Sink, LogsActions: c.server.LogsActions()}
}

// run checks the tables, and adds them and their findings to the report.
func (c *tableCheck) run(ctx context.Context, list ListTables, report *events.SourceReport) {
	names := map[string]bool{}
	err := list(ctx, func(t Table) bool {
		report.TableCount++
		if c.request.AtStart && report.TableCount > maxTablesAtStart {
			report.Truncated = true
			return false
		}
		// An entry of the include list without a dot names a table or a database.
		for _, name := range []string{t.Name.String(), t.Name.Database, t.Name.Name} {
			names[strings.ToLower(name)] = true
		}
		c.checkAccess(t)
		if t.Definition != nil {
			report.Tables = append(report.Tables, events.CapturedTable{Table: t.Definition, Copied: t.Copied})
			c.checkDefinition(t)
			if c.request.Sink != nil && c.remembers() && c.forecast().MayRemember(ctx, t.Definition) {
				report.ToRemember = append(report.ToRemember, events.RememberedTable{TableName: t.Name, Bytes: t.Size()})
			}
		}
		return true
	})
	if len(report.ToRemember) > 0 {
		report.ToRemember = c.forecast().Confirm(report.ToRemember, report.Tables)
	}
	c.checkActions(report)
	switch {
	case err != nil:
		c.add(finding.Of(tablesCheck, err))
	case report.TableCount == 0:
		c.add(finding.Warn(tablesCheck, "check --include and --exclude, and that the user has the SELECT privilege",
			"no table is captured").With(events.QuietAtStart))
	case !c.request.AtStart:
		c.checkIncludes(names)
	}
	report.Findings = append(report.Findings, c.findings...)
}

// checkIncludes warns of the plain names in the include list that match nothing. The captured names are in lower case.
func (c *tableCheck) checkIncludes(captured map[string]bool) {
	for _, name := range c.settings.Include {
		if !strings.ContainsAny(name, `*\/`) && !captured[strings.ToLower(strings.TrimSpace(name))] {
			c.add(finding.Warn(tablesCheck, "correct the name, or grant SELECT on the table",
				"--include names %q, which does not exist, is excluded, or is hidden from the user", name))
		}
	}
}

// checkAccess fails a table whose rows cannot be read, or whose changes are not in the binlog.
func (c *tableCheck) checkAccess(t Table) {
	if t.Err != nil {
		f := finding.Of(tablesCheck, t.Err).With(events.QuietAtStart) // a stream that has copied the table no longer reads it
		if fault.IsTransient(t.Err) {
			f.Severity, f.Fix = events.Warning, "check again"
		}
		c.add(f)
	}
	if !c.server.isLogged(t.Name.Database) {
		c.add(finding.Fail(settingsCheck,
			"remove binlog_do_db and binlog_ignore_db from my.cnf and restart the server, or leave the database out with --exclude",
			"MySQL at %s keeps database %q out of its binlog, so its changes never reach the stream", c.server.Host, t.Name.Database))
	}
}

func (c *tableCheck) checkDefinition(table Table) {
	t := table.Definition
	if consequence, isRowless := rowlessEngines[t.Engine]; isRowless {
		c.add(finding.Warn("table.engine", "leave it out with --exclude, unless that is what you want",
			"%q uses the engine %s, %s", t.TableName, t.Engine, consequence))
		return
	}
	hasViews := t.Engine == "innodb" || t.Engine == "rocksdb"
	switch {
	case len(t.Key) == 0:
		c.warnOfKey(t, false, "%q has no key (no primary key, and no unique index of NOT NULL columns), %s")
	case table.InOneView && table.Copied:
		c.warnOfKey(t, true, "the key of %q cannot be read in ranges (it has a prefix, a FLOAT, a DOUBLE, a SET or an unpadded CHAR), %s")
	}
	if table.Copied && !hasViews {
		c.add(finding.Warn("table.engine", "ALTER TABLE "+mysqlconn.QuoteTable(t.TableName)+" ENGINE = InnoDB;",
			"%q uses the engine %s, which has no consistent views, so its copy is read ahead of the stream and may start over",
			t.TableName, t.Engine))
	}
}

// warnOfKey takes a message with places for the table and for the consequence.
func (c *tableCheck) warnOfKey(t *events.Table, hasKey bool, message string) {
	f := finding.Warn("table.key", mysqlconn.AddKeyStatement(t, hasKey), message, t.TableName, copyRestartsAtDDL)
	f.Alters = t.TableName
	c.add(f)
}

// checkActions looks at the foreign keys of the tables whose changes neither the binlog nor the row memory has in full.
func (c *tableCheck) checkActions(report *events.SourceReport) {
	remembered, captured := map[events.TableName]bool{}, map[events.TableName]bool{}
	for _, t := range report.Tables {
		captured[t.TableName] = true
	}
	for _, t := range report.ToRemember {
		remembered[t.TableName] = true
	}
	// A schema that is installed in many databases has each of its foreign keys told once, where nothing needs doing.
	var first []*events.Table
	others := map[string]int{}
	for _, t := range report.Tables {
		if remembered[t.TableName] || c.server.LogsActions() {
			continue
		}
		kind := foreignKeysOf(t.Table)
		if _, seen := others[kind]; seen && c.request.RepeatsCascades {
			others[kind]++
		} else {
			first, others[kind] = append(first, t.Table), 0
		}
	}
	for _, t := range first {
		c.checkCascades(t, others[foreignKeysOf(t)], captured)
	}
}

// foreignKeysOf is equal for tables of different databases that have the same name and foreign keys.
func foreignKeysOf(t *events.Table) string {
	text := strconv.Quote(t.Name)
	for _, key := range t.ForeignKeys {
		text += fmt.Sprintf("%q", []string{key.Name, key.Parent.Name, string(key.OnDelete), string(key.OnUpdate)})
	}
	return text
}

// checkCascades warns of the foreign keys whose actions change rows without a trace in the binlog.
// Others is the number of further databases that have such a table.
func (c *tableCheck) checkCascades(t *events.Table, others int, captured map[events.TableName]bool) {
	subject := strconv.Quote(t.String())
	if others > 0 {
		subject += fmt.Sprintf(", and of %d more like it in other databases,", others)
	}
	for _, key := range t.ForeignKeys {
		var actions []string
		if key.OnDelete != events.NoAction {
			actions = append(actions, "ON DELETE "+strings.ToUpper(string(key.OnDelete)))
		}
		if key.OnUpdate != events.NoAction {
			actions = append(actions, "ON UPDATE "+strings.ToUpper(string(key.OnUpdate)))
		}
		if len(actions) == 0 {
			continue
		}
		f := finding.Warn("table.foreign_key", `source.on_unlogged = "auto" # or upgrade to MySQL 9.6, which logs them`,
			"foreign key %q of %s has %s, and this server does not log the rows that such actions change",
			key.Name, subject, strings.Join(actions, " "))
		switch {
		case c.request.RepeatsCascades:
			f.Message += "; replicant repeats them in the target, and reloads the table where it cannot be exact"
			f.Fix = "none is needed, since nothing is lost"
			if !captured[key.Parent] {
				f.Fix = fmt.Sprintf("nothing is lost; capture %q too, which avoids most reloads, or upgrade to MySQL 9.6", key.Parent)
			}
			f.AtStart = events.QuietAtStart
		case c.remembers() && (c.request.Sink == nil || !c.request.Sink.Raw), c.settings.OnUnlogged == "reload":
			continue
		case c.settings.OnUnlogged == "stop":
			f.Message += ", so the stream stops at the first"
		default:
			f.Message += ", so they get no events"
		}
		c.add(f)
	}
}
