package emit

import (
	"context"

	"github.com/replicant-cdc/replicant/events"
	"github.com/replicant-cdc/replicant/internal/finding"
	"github.com/replicant-cdc/replicant/internal/format"
	"github.com/replicant-cdc/replicant/internal/format/debezium"
	"github.com/replicant-cdc/replicant/internal/state"
	"github.com/replicant-cdc/replicant/offsets"
)

// CheckSpelling finds the masks and exclusions of a closed sink that name a table and a column that it never had.
// list visits the source's present tables until visit returns false, and is called only if the checkpoint leaves a doubt.
// The sink remembers the columns that were found, so it accepts their rules also for rows from before they were added.
func CheckSpelling(ctx context.Context, sink events.Sink, list func(visit func(*events.Table) bool) error) (found []finding.Finding) {
	var encoder format.Encoder
	var peek func(context.Context) (offsets.Checkpoint, error)
	switch sink := sink.(type) {
	case *Kafka:
		encoder, peek = sink.encoder, sink.Peek
	case *Lines:
		encoder, peek = sink.encoder, sink.Peek
	case *HTTP:
		encoder, peek = sink.encoder, sink.Peek
	}
	records, ok := encoder.(*debezium.Encoder)
	if !ok || records.Spelling().IsSettled() {
		return nil
	}
	// A checkpoint or a server that cannot be read is for other checks to report. The sink still refuses a typo at the table's first row.
	checkpoint, err := peek(ctx)
	if err != nil || records.Restore(checkpoint) != nil {
		return nil
	}
	spelling := records.Spelling()
	if learnStoredTables(spelling, checkpoint) != nil || spelling.IsSettled() {
		return nil
	}
	var names []events.TableName
	err = list(func(t *events.Table) bool {
		names = append(names, t.TableName)
		spelling.Learn(t)
		return !spelling.IsSettled()
	})
	for _, typo := range spelling.Typos(names, err == nil) {
		found = append(found, finding.Of("sink.columns", typo).With(finding.Blocks))
	}
	return found
}

func learnStoredTables(spelling *debezium.Spelling, checkpoint offsets.Checkpoint) error {
	if spelling.IsSettled() {
		return nil
	}
	stored, err := state.Load(checkpoint)
	if err != nil {
		return err
	}
	for _, t := range stored.Tables {
		spelling.Learn(t)
	}
	return nil
}
