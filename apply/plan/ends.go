package plan

import (
	"context"
	"errors"
	"slices"

	"github.com/replicant-cdc/replicant/apply"
	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/survey"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/base/fault"
	"github.com/replicant-cdc/replicant/replicant"
)

// ends is the two servers.
type ends struct {
	source  *replicant.Source
	scanner *replicant.Scanner
	// sink is never opened.
	sink *apply.Sink
	db   *postgres.DB
	// shapes has the tables of the target that have been read, and nil for those that are missing.
	shapes map[postgres.Name]*catalog.Table
}

func connect(ctx context.Context, o *Options) (*ends, error) {
	target := o.Target
	target.ReadOnly = true
	source, sourceErr := replicant.New(o.Source)
	sink, sinkErr := apply.New(o.To, target)
	if err := errors.Join(sourceErr, sinkErr); err != nil {
		return nil, fault.Usage(err)
	}
	connector, err := postgres.NewConnector(o.To, postgres.ConnectionOf(target))
	if err != nil {
		return nil, fault.Usage(err)
	}
	scanner, err := source.OpenScanner(ctx)
	if err != nil {
		return nil, err
	}
	db, err := connector.Connect(ctx, "replicant", 1)
	if err != nil {
		scanner.Close()
		return nil, err
	}
	return &ends{source: source, scanner: scanner, sink: sink, db: db, shapes: map[postgres.Name]*catalog.Table{}}, nil
}

func (e *ends) close() {
	e.scanner.Close()
	e.db.Close()
}

// read returns what the servers have, and the captured tables whose rows cannot be read.
func (e *ends) read(ctx context.Context) (_ survey.Ends, unreadable []replicant.ScanTable, _ error) {
	tables, err := e.scanner.Tables(ctx)
	if err != nil {
		return survey.Ends{}, nil, err
	}
	if len(tables) == 0 {
		return survey.Ends{}, nil, errors.New("no table is captured: check the database in --source, --include and --exclude, " +
			"and that the user has the SELECT privilege")
	}
	read := survey.Ends{Dialect: e.db.Dialect, ReadTarget: e.readTarget}
	for _, t := range tables {
		if t.Err == nil {
			read.Tables = append(read.Tables, t)
		} else {
			unreadable = append(unreadable, t)
		}
	}
	read.Zone, err = e.scanner.Zone(ctx)
	if err != nil {
		return survey.Ends{}, nil, err
	}
	read.Hidden, err = e.checkRules(ctx, read.Tables)
	return read, unreadable, err
}

func (e *ends) readTarget(ctx context.Context, name postgres.Name) (*catalog.Table, error) {
	if shape, isRead := e.shapes[name]; isRead {
		return shape, nil
	}
	shape, err := catalog.Read(ctx, e.db, name)
	if err == nil {
		e.shapes[name] = shape
	}
	return shape, err
}

// checkRules refuses a misspelt mask, filter or mapping as a stream's start does, so that no value which was to be hidden
// is ever read into a report. It returns the hidden columns of each table.
func (e *ends) checkRules(ctx context.Context, tables []replicant.ScanTable) (hidden map[string][]string, _ error) {
	checks := e.sink.Traits().Checks
	request := events.SinkCheck{AtStart: true, Source: e.source.Check(ctx, events.SourceCheck{AtStart: true})}
	var typos []error
	for _, f := range checks.Names(ctx, request) {
		if f.AtStart == events.BlocksStart {
			typos = append(typos, f.Err())
		}
	}
	if len(typos) > 0 {
		return nil, fault.Usage(errors.Join(typos...))
	}
	request.Source.Tables = nil // a check at the start has only the first ones
	for _, t := range tables {
		request.Source.Tables = append(request.Source.Tables, events.CapturedTable{Table: t.Definition, Copied: t.Copied})
	}
	hidden = map[string][]string{}
	for _, rules := range checks.Rules(ctx, request) {
		hidden[rules.Table] = slices.Concat(hidden[rules.Table], rules.LeftOut, rules.Masked)
	}
	return hidden, nil
}
