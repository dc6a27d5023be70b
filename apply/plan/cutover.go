package plan

import (
	"context"
	"errors"
	"fmt"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/switchover"
	"github.com/replicant-cdc/replicant/apply/internal/switchover/change"
	"github.com/replicant-cdc/replicant/apply/internal/watch"
	"github.com/replicant-cdc/replicant/internal/conn/mysqlconn"
	"github.com/replicant-cdc/replicant/internal/core/finding"
)

// previewCutover adds what a cutover would run, what it would not carry over, and what it would refuse.
func (s *study) previewCutover(ctx context.Context, r *Report) {
	preview, err := s.preview(ctx)
	if err != nil { // the scan may have taken hours, and its findings are still worth having
		r.Checks = append(r.Checks, finding.Of("cutover", fmt.Errorf("the cutover cannot be planned: %w", postgres.Explain(err))))
		return
	}
	s.loseNotNull(preview)
	r.DDL.Cutover = preview.Statements()
	for _, l := range preview.Losses {
		r.ByHand = append(r.ByHand, Loss{Kind: string(l.Kind), Table: l.Table, Name: l.Name, Reason: l.Reason, Detail: l.Detail, Source: l.Source})
	}
	for _, obstacle := range preview.Obstacles {
		r.Checks = append(r.Checks, finding.Of("cutover", errors.New(obstacle)))
	}
}

// preview passes over the tables that were dropped during the scan, as the working tables of an online schema change are.
func (s *study) preview(ctx context.Context) (*change.Plan, error) {
	present, err := s.ends.scanner.Tables(ctx)
	if err != nil {
		return nil, err
	}
	source, err := openSource(ctx, s.source.URL)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	definitions := switchover.Definitions{Mapper: s.layout.Mapper, Settings: s.advice.Settings, MySQL: source, Catalog: s.ends.db}
	for _, now := range present {
		if t := s.layout.Table(now.Name); t != nil {
			definitions.Deliveries = append(definitions.Deliveries, t.Delivery)
		}
	}
	return switchover.Preview(ctx, definitions)
}

// loseNotNull takes NOT NULL from the columns in which some values become NULL, and lists them. A preview knows no rows.
func (s *study) loseNotNull(preview *change.Plan) {
	for _, t := range s.layout.Tables {
		result, table := s.results[t.Source.Name], t.Source.Name.String()
		if result == nil || t.Existing != nil {
			continue
		}
		if t.Merge != nil {
			table = t.Target.Schema + "." + t.Target.Name
		}
		for _, f := range result.Findings {
			name := f.Columns[0]
			if writesNull(f) {
				preview.Drop("some of its values become NULL", func(c *change.Change) bool {
					return c.Kind == change.NotNull && c.Table == table && c.Name == name
				})
			}
		}
	}
}

func openSource(ctx context.Context, url string) (*watch.Source, error) {
	address, err := mysqlconn.ParseURL(url)
	if err != nil {
		return nil, err
	}
	return mysqlconn.FirstHost(address, func(host string) (*watch.Source, error) {
		server, conn, err := address.Open(ctx, host)
		if err != nil {
			return nil, err
		}
		conn.Quit()
		return watch.NewSource(server, 1), nil
	})
}
