package plan

import (
	"fmt"
	"time"

	"github.com/replicant-cdc/replicant/apply/internal/postgres"
	"github.com/replicant-cdc/replicant/apply/internal/postgres/catalog"
	"github.com/replicant-cdc/replicant/apply/internal/survey"
	"github.com/replicant-cdc/replicant/internal/base/human"
)

// A plan may not write, so it cannot time the target. These say how long the target's work takes, in readings of the same rows.
const (
	// copyCost is the ratio of a copy to stdout and one to PostgreSQL in docs/benchmarks.md.
	copyCost  = 2.6
	indexCost = 1.0
)

// estimator works out the time of a first copy from that of the scan.
type estimator struct {
	dialect *postgres.Dialect
	// limit is source.copy.rows_per_second.
	limit int

	rows    int64
	reading time.Duration
	time    Time
}

func newEstimator(dialect *postgres.Dialect, limit int) *estimator {
	return &estimator{dialect: dialect, limit: limit}
}

// add counts in a table that gets that many indexes, or has those of existing, and returns its seconds. A nil result was not read.
func (e *estimator) add(result *survey.Result, indexes int, existing *catalog.Table) float64 {
	if result == nil {
		return 0
	}
	reading := result.Reading.Seconds()
	copying, building := copyCost*reading, indexCost*reading*float64(indexes)
	if existing != nil { // its indexes are kept up during the copy
		copying += indexCost * reading * float64(max(len(existing.Indexes)-1, 0))
	}
	if e.limit > 0 {
		copying = max(copying, float64(result.Rows)/float64(e.limit))
	}
	e.rows, e.reading = e.rows+result.Rows, e.reading+result.Reading
	e.time.CopySeconds += copying
	e.time.IndexSeconds += building
	return copying + building
}

func (e *estimator) total() Time {
	t := e.time
	t.ReadSeconds = e.reading.Seconds()
	t.Method = fmt.Sprintf("The scan read %s in %s, without its pauses. A copy into PostgreSQL is taken to last %.1f times as long, "+
		"and each secondary index as long as one reading of its table.", human.Counted(e.rows, "row"), human.Duration(e.reading), copyCost)
	if e.limit > 0 {
		t.Method += fmt.Sprintf(" source.copy.rows_per_second holds it to %s a second.", human.Counted(int64(e.limit), "row"))
	}
	t.Method += " The target's own speed was not measured."
	if e.dialect.Name != postgres.PostgreSQL.Name {
		t.AtLeast = true
		t.Method += " A distributed target takes longer over each write, so this is a lower bound."
	}
	return t
}
