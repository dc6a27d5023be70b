package plan

import (
	"context"
	"slices"

	"github.com/replicant-cdc/replicant/apply/internal/advice"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/survey"
	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/replicant"
)

// study is one run. The advice depends on the rows, and what becomes of a row depends on the advice. So the rows are judged
// under a draft made from the definitions, and each finding is then reviewed under the advice that the rows have led to.
type study struct {
	options *Options
	ends    *ends

	unreadable []replicant.ScanTable
	advice     advice.Advice
	// layout and source are those of the advice.
	layout  *survey.Layout
	source  replicant.Options
	results map[events.TableName]*survey.Result
}

func (s *study) run(ctx context.Context) (*Report, error) {
	read, unreadable, err := s.ends.read(ctx)
	if err != nil {
		return nil, err
	}
	s.unreadable = unreadable
	advisor, err := s.newAdvisor(ctx, read)
	if err != nil {
		return nil, err
	}
	if err := s.survey(ctx, read, advisor); err != nil {
		return nil, err
	}
	return s.report(ctx)
}

func (s *study) newAdvisor(ctx context.Context, read survey.Ends) (*advice.Advisor, error) {
	given, err := read.Lay(ctx, s.options.Target)
	if err != nil {
		return nil, err
	}
	input := advice.Input{
		Given: s.options.Target, Dialect: read.Dialect, ServerZone: read.Zone, InvalidText: s.options.Source.InvalidText,
	}
	for _, t := range given.Tables {
		input.Tables = append(input.Tables, t.Shape.Table)
	}
	input.Target, err = advice.ReadTarget(ctx, s.ends.db, input.Tables, s.options.Target)
	if err != nil {
		return nil, err
	}
	source, err := openSource(ctx, s.options.Source.URL)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	input.JSONColumns, err = advice.ReadJSONColumns(ctx, source, input.Tables)
	if err != nil {
		return nil, err
	}
	return advice.New(input), nil
}

// follow makes some advice the study's.
func (s *study) follow(ctx context.Context, read survey.Ends, a advice.Advice) (err error) {
	read.Tables = slices.DeleteFunc(slices.Clone(read.Tables), func(t replicant.ScanTable) bool { return slices.Contains(a.LeftOut, t.Name) })
	s.advice, s.source = a, s.options.Source
	for _, r := range a.Recommendations {
		switch r.Setting {
		case "source.exclude":
			s.source.Exclude = append(slices.Clip(s.source.Exclude), r.Value)
		case "source.invalid_text":
			s.source.InvalidText = r.Value
		}
	}
	s.layout, err = read.Lay(ctx, a.Settings)
	return err
}

func (s *study) survey(ctx context.Context, read survey.Ends, advisor *advice.Advisor) error {
	scan := survey.Survey{
		Source: s.ends.scanner, Target: s.ends.db, OnProgress: s.options.OnProgress,
		Pace:     survey.Pace{RowsPerSecond: s.options.RowsPerSecond, Unlimited: s.options.FullSpeed},
		Observer: func(t *events.Table) survey.Observer { return advisor.Observer(t) },
	}
	s.results = map[events.TableName]*survey.Result{}
	draft := advisor.Advice()
	if err := s.follow(ctx, read, draft); err != nil {
		return err
	}
	if err := scan.Scan(ctx, s.layout, func(*survey.Table) bool { return true }, s.results); err != nil {
		return err
	}
	if err := s.follow(ctx, read, advisor.Advice()); err != nil {
		return err
	}
	// What was found in a column says nothing once it has another conversion.
	converted := s.advice.Rejudge(draft)
	scan.Observer = nil
	if err := scan.Scan(ctx, s.layout, func(t *survey.Table) bool { return slices.Contains(converted, t.Source.Name) }, s.results); err != nil {
		return err
	}
	for _, t := range s.layout.Tables {
		if result := s.results[t.Source.Name]; result != nil {
			if err := scan.Review(ctx, s.layout, t, result.Findings, s.source.InvalidText == "replace"); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *study) report(ctx context.Context) (*Report, error) {
	db := s.ends.db
	ddl, err := s.layout.DDL(ctx, func(ctx context.Context, schema string) (bool, error) { return catalog.HasSchema(ctx, db, schema) })
	if err != nil {
		return nil, err
	}
	r := &Report{
		Version: reportVersion, Source: s.ends.scanner.Release(), Target: db.Dialect.Release(),
		Route: string(s.advice.Route), Framework: s.advice.Framework, Recommendations: s.advice.Recommendations, Notes: s.advice.Notes,
		DDL: DDL{Tables: ddl.Tables, Indexes: ddl.Indexes},
	}
	estimate := newEstimator(&db.Dialect, s.source.Copy.RowsPerSecond)
	for _, t := range s.layout.Tables {
		result := s.results[t.Source.Name]
		r.addTable(t, result, estimate.add(result, ddl.IndexCounts[t.Target], t.Existing))
		if result != nil {
			r.addFindings(t, result.Findings, s.advice)
		}
	}
	for _, t := range s.unreadable {
		r.Tables = append(r.Tables, Table{Table: t.Name.String(), Bytes: t.Bytes, Problem: t.Err.Error()})
	}
	r.Time = estimate.total()
	s.previewCutover(ctx, r)
	if err := s.check(ctx, r); err != nil {
		return nil, err
	}
	r.conclude()
	return r, nil
}
